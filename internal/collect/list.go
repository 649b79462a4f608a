package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const offsetsTopic = "__consumer_offsets"

// listing is the selected groups that the brokers own up to.
type listing struct {
	groups   map[string]*group
	gaps     []lag.Error // why groups may be missing
	answered []int32
	others   []string // the groups that are not selected
	// A new cluster has no offsets topic, and so no coordinator to say that a group does not exist.
	noOffsetsTopic bool
}

func (s *sweep) list(ctx context.Context, cluster *kmsg.MetadataResponse) listing {
	l := listing{groups: map[string]*group{}, gaps: leaderlessOffsets(cluster)}
	l.noOffsetsTopic = slices.ContainsFunc(cluster.Topics, func(t kmsg.MetadataResponseTopic) bool {
		return t.ErrorCode == kerr.UnknownTopicOrPartition.Code
	})
	responses, errs := make([]*kmsg.ListGroupsResponse, len(cluster.Brokers)), make([]error, len(cluster.Brokers))
	var asking sync.WaitGroup
	for i, broker := range cluster.Brokers {
		asking.Go(func() { responses[i], errs[i] = s.listBroker(ctx, broker.NodeID) })
	}
	asking.Wait()

	for i, broker := range cluster.Brokers {
		if errs[i] != nil {
			l.gaps = append(l.gaps, lag.Error{Broker: &broker.NodeID,
				Message: fmt.Sprintf("groups that broker %d coordinates may be missing: %s", broker.NodeID, explain(errs[i]))})
		}
		if responses[i] == nil {
			continue
		}
		l.answered = append(l.answered, broker.NodeID)
		for _, listed := range responses[i].Groups {
			if s.options.Groups.Matches(listed.Group) {
				l.groups[listed.Group] = &group{
					name: listed.Group, kind: cmp.Or(strings.ToLower(listed.GroupType), lag.Classic),
					state: listed.GroupState, protocol: listed.ProtocolType, coordinator: broker.NodeID,
				}
			} else {
				l.others = append(l.others, listed.Group)
			}
		}
	}
	return l
}

// listBroker can return both: a coordinator that is still loading lists the groups it has.
func (s *sweep) listBroker(ctx context.Context, broker int32) (*kmsg.ListGroupsResponse, error) {
	for attempt := 1; ; attempt++ {
		response, err := ask[*kmsg.ListGroupsResponse](ctx, s, broker, kmsg.NewPtrListGroupsRequest())
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if !worthRetrying(err) || !pause(ctx, attempt) {
			return response, err
		}
	}
}

// leaderlessOffsets finds groups that no live broker holds, which would otherwise vanish without a word.
func leaderlessOffsets(cluster *kmsg.MetadataResponse) []lag.Error {
	for _, t := range cluster.Topics {
		offline := filter(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
		if len(offline) > 0 {
			return []lag.Error{{Message: fmt.Sprintf("groups may be missing: %d of the %d partitions of %s have no leader",
				len(offline), len(t.Partitions), offsetsTopic)}}
		}
	}
	return nil
}
