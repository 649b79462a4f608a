package collect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// describe loads members and assignments. Each type of group answers only its own request.
func (s *sweep) describe(ctx context.Context, broker int32, groups []*group) {
	describers := map[string]func(context.Context, int32, []string, map[string]*group) error{
		lag.Classic: s.describeClassic, lag.Consumer: s.describeConsumer,
		lag.Streams: s.describeStreams, lag.Share: s.describeShare,
	}
	named, namesByKind := byName(groups), map[string][]string{}
	for _, g := range groups {
		g.describeErr, g.owners = errOmitted, map[topicPartition]*lag.Owner{}
		namesByKind[g.kind] = append(namesByKind[g.kind], g.name)
	}
	for kind, names := range namesByKind {
		err := fmt.Errorf("this version of keepup cannot describe groups of type %q", kind)
		if describer := describers[kind]; describer != nil {
			err = describer(ctx, broker, names, named)
		}
		for _, name := range names {
			named[name].describeErr = cmp.Or(err, named[name].describeErr)
		}
	}
}

// described records the part that all four answers share, and reports whether there are members to read.
func (g *group) described(code int16, state string, epoch int32, assignor string, members int) bool {
	if g == nil {
		return false
	}
	if g.describeErr = kerr.ErrorForCode(code); g.describeErr != nil {
		return false
	}
	g.state, g.epoch, g.assignor, g.members = state, epoch, assignor, &members
	if members > 0 {
		g.subscription = &subscription{topics: map[string]bool{}}
	}
	return members > 0
}

func (g *group) assign(owner *lag.Owner, topic string, partitions []int32) {
	g.subscription.add(topic)
	for _, partition := range partitions {
		g.owners[topicPartition{topic, partition}] = owner
	}
}

func (g *group) addMember(memberID string, instanceID *string, clientID, host string) *lag.Owner {
	host = host[strings.LastIndex(host, "/")+1:] // Java's form is name/address
	if address, _, err := net.SplitHostPort(host); err == nil {
		host = address
	}
	member := &lag.Owner{MemberID: memberID, InstanceID: *cmp.Or(instanceID, new("")), ClientID: clientID, Host: host}
	g.roster = append(g.roster, member)
	return member
}

func classicErrorCode(d kmsg.DescribeGroupsResponseGroup) int16 {
	if d.State == "Dead" && d.ErrorCode == 0 {
		return kerr.GroupIDNotFound.Code // how brokers before 4.0 say it
	}
	return d.ErrorCode
}

func (s *sweep) describeClassic(ctx context.Context, broker int32, names []string, groups map[string]*group) error {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = names
	response, err := ask[*kmsg.DescribeGroupsResponse](ctx, s, broker, request)
	if err != nil {
		return err
	}
	for _, d := range response.Groups {
		g := groups[d.Group]
		if !g.described(classicErrorCode(d), d.State, -1, "", len(d.Members)) {
			continue
		}
		if d.State == "Stable" {
			g.assignor = d.Protocol
		}
		shown := true
		for _, m := range d.Members {
			owner := g.addMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			if d.ProtocolType != "consumer" {
				shown = false
				continue
			}
			var metadata kmsg.ConsumerMemberMetadata
			if metadata.ReadFrom(m.ProtocolMetadata) == nil {
				g.epoch = max(g.epoch, metadata.Generation) // the one before the member last joined
			} else {
				shown = false
			}
			g.subscription.add(metadata.Topics...)
			g.memberSubscriptions = append(g.memberSubscriptions, memberSubscription{topics: metadata.Topics})
			var assignment kmsg.ConsumerMemberAssignment
			if assignment.ReadFrom(m.MemberAssignment) == nil {
				for _, t := range assignment.Topics {
					g.assign(owner, t.Topic, t.Partitions)
				}
			}
		}
		// A rebalance hides the subscription. Without the last one, an abandoned topic would flare up as lag.
		if !shown {
			g.subscription = nil
			g.memberSubscriptions = nil
			if before := s.groups[g.name]; before != nil && d.State != "Stable" {
				g.subscription = before.subscription
			}
		}
	}
	return nil
}

func (s *sweep) describeStreams(ctx context.Context, broker int32, names []string, groups map[string]*group) error {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = names
	response, err := ask[*kmsg.StreamsGroupDescribeResponse](ctx, s, broker, request)
	if err != nil {
		return err
	}
	for _, d := range response.Groups {
		g := groups[d.Group]
		if !g.described(d.ErrorCode, d.State, d.Epoch, *cmp.Or(d.AssignorName, new("")), len(d.Members)) {
			continue
		}
		inputs := map[string][]string{}
		for _, sub := range cmp.Or(d.Topology, &kmsg.StreamsGroupDescribeResponseGroupTopology{}).Subtopologies {
			topics := slices.Clone(sub.SourceTopics)
			for _, repartition := range sub.RepartitionSourceTopics {
				topics = append(topics, repartition.Topic)
			}
			inputs[sub.SubtopologyID] = topics
			g.subscription.add(topics...)
		}
		if len(inputs) == 0 {
			g.subscription = nil
		} else {
			g.memberSubscriptions = []memberSubscription{{topics: slices.Collect(maps.Keys(g.subscription.topics))}}
		}
		for _, m := range d.Members {
			owner := g.addMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			for _, task := range m.Assignment.ActiveTasks {
				for _, topic := range inputs[task.SubtopologyID] {
					g.assign(owner, topic, task.Partitions)
				}
			}
		}
	}
	return nil
}

// Members of a share group read a partition together, so it has no one owner.
func (s *sweep) describeShare(ctx context.Context, broker int32, names []string, groups map[string]*group) error {
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = names
	response, err := ask[*kmsg.ShareGroupDescribeResponse](ctx, s, broker, request)
	if err != nil {
		return err
	}
	for _, d := range response.Groups {
		if g := groups[d.GroupID]; g.described(d.ErrorCode, d.GroupState, d.GroupEpoch, d.Assignor, len(d.Members)) {
			for _, m := range d.Members {
				g.addMember(m.MemberID, nil, m.ClientID, m.ClientHost)
				g.subscription.add(m.SubscribedTopicNames...)
				g.memberSubscriptions = append(g.memberSubscriptions, memberSubscription{topics: m.SubscribedTopicNames})
			}
		}
	}
	return nil
}
