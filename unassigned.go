package keepup

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// On the classic protocol a static member that restarts is given its old partitions, with no rebalance. If it has
// gained a route, or partitions were added while the group's leader was down, then no member would ever read those.

// claimUnassigned asks for a rebalance if a static member finds that some of its topics' partitions have no owner.
// It reports false if it cannot tell yet. One look is enough, as the leader notices any later change.
func (c *Consumer) claimUnassigned(ctx context.Context) (settled bool) {
	if c.config.InstanceID == "" {
		return true
	}
	c.mu.Lock()
	joined := c.joined
	c.mu.Unlock()
	if !joined {
		return false
	}
	if c.session.usesConsumerProtocol() {
		return true
	}

	ctx, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{c.config.Group}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil || len(response.Groups) != 1 {
		return false
	}
	group := response.Groups[0]
	if group.ErrorCode != 0 || group.State != "Stable" {
		return false
	}
	if !c.allAssigned(group.Members) {
		c.client.ForceRebalance()
	}
	return true
}

// allAssigned reports whether every partition of the routes' topics has an owner among the members.
func (c *Consumer) allAssigned(members []kmsg.DescribeGroupsResponseGroupMember) bool {
	assigned := map[TopicPartition]bool{}
	for _, member := range members {
		var assignment kmsg.ConsumerMemberAssignment
		if assignment.ReadFrom(member.MemberAssignment) != nil {
			continue // a member with no partitions can have an empty assignment
		}
		for _, topic := range assignment.Topics {
			for _, index := range topic.Partitions {
				assigned[TopicPartition{topic.Topic, index}] = true
			}
		}
	}
	for _, r := range c.routes {
		for name := range r.startingPartitions() {
			if !assigned[name] {
				return false
			}
		}
	}
	return true
}
