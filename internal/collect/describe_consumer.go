package collect

import (
	"cmp"
	"context"
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// describeConsumer describes KIP-848 groups.
func (s *sweep) describeConsumer(ctx context.Context, broker int32, names []string, groups map[string]*group) error {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = names
	response, err := ask[*kmsg.ConsumerGroupDescribeResponse](ctx, s, broker, request)
	if err != nil {
		return err
	}
	if err := s.nameAssignedTopics(ctx, response); err != nil {
		return err
	}
	for _, d := range response.Groups {
		g := groups[d.Group]
		if !g.described(d.ErrorCode, d.State, d.Epoch, d.AssignorName, len(d.Members)) {
			continue
		}
		for _, m := range d.Members {
			g.subscription.add(m.SubscribedTopics...)
			member := memberSubscription{topics: m.SubscribedTopics}
			if expression := *cmp.Or(m.SubscribedTopicRegex, new("")); expression != "" {
				// The broker's dialect is RE2 too. Should one differ, no topic counts as abandoned.
				pattern, _ := regexp.Compile("^(?:" + expression + ")$")
				pattern = cmp.Or(pattern, anyTopic)
				g.subscription.patterns = append(g.subscription.patterns, pattern)
				member.pattern = pattern.MatchString
			}
			g.memberSubscriptions = append(g.memberSubscriptions, member)
			for _, t := range m.TargetAssignment.TopicPartitions {
				g.subscription.add(t.Topic)
			}
			owner := g.addMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			for _, t := range m.Assignment.TopicPartitions {
				g.assign(owner, t.Topic, t.Partitions)
			}
		}
	}
	return nil
}

var anyTopic = regexp.MustCompile("")

// nameAssignedTopics fills in the names that Apache Kafka gives and some other brokers, kfake among them, leave out.
func (s *sweep) nameAssignedTopics(ctx context.Context, response *kmsg.ConsumerGroupDescribeResponse) error {
	unnamed := map[[16]byte][]*string{}
	for _, g := range response.Groups {
		for _, m := range g.Members {
			for _, topics := range [][]kmsg.AssignmentTopicPartition{m.Assignment.TopicPartitions, m.TargetAssignment.TopicPartitions} {
				for i, t := range topics {
					if t.Topic == "" {
						unnamed[t.TopicID] = append(unnamed[t.TopicID], &topics[i].Topic)
					}
				}
			}
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	var ids []kmsg.MetadataRequestTopic
	for id := range unnamed {
		ids = append(ids, kmsg.MetadataRequestTopic{TopicID: id})
	}
	cluster, err := s.askAny(ctx, kmsg.MetadataRequest{Topics: ids})
	if err != nil {
		return err
	}
	for _, t := range cluster.Topics {
		if t.ErrorCode != 0 || t.Topic == nil {
			return cmp.Or(kerr.ErrorForCode(t.ErrorCode), errOmitted)
		}
		for _, name := range unnamed[t.TopicID] {
			*name = *t.Topic
		}
	}
	return nil
}
