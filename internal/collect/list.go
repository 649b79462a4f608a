package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const offsetsTopic = "__consumer_offsets"

var errUnlisted = errors.New("no broker lists the group; its coordinator may be down")

// listing is the selected groups that the brokers own up to.
type listing struct {
	groups   map[string]*group
	gaps     []lag.Error // why groups may be missing
	answered []int32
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

// accountForUnlisted makes sure that no group which was named, or seen before, goes missing in silence.
func (s *sweep) accountForUnlisted(ctx context.Context, l listing, loaded map[string]*group) {
	named := filter(s.options.Groups.Names(), func(name string) bool { return loaded[name] == nil })
	if s.options.Groups.Open() || len(named) > 0 {
		s.errors = append(s.errors, l.gaps...)
	}
	missing := slices.Clone(named)
	for name := range s.groups {
		if loaded[name] == nil && !slices.Contains(named, name) {
			missing = append(missing, name)
		}
	}
	for _, g := range loaded {
		g.listedDenied = errors.Is(g.err(), kerr.GroupAuthorizationFailed)
	}
	absences := s.whyAbsent(ctx, l.answered, missing)
	for _, name := range missing {
		g, why, before := &group{name: name, commitsErr: errUnlisted}, absences[name], s.groups[name]
		isNamed := slices.Contains(named, name)
		if before != nil {
			g.kind, g.coordinator, g.listedDenied = before.kind, before.coordinator, before.listedDenied
		}
		gone := errors.Is(why.err, kerr.GroupIDNotFound) || before == nil && l.noOffsetsTopic
		switch {
		case !isNamed && l.confirmsGone(g, why):
		case errors.Is(why.err, kerr.GroupAuthorizationFailed):
			g.commitsErr = kerr.GroupAuthorizationFailed
			loaded[name] = g
		case len(l.gaps) > 0 || !gone:
			loaded[name] = g
		case isNamed:
			s.errors = append(s.errors, lag.Error{Group: name, Message: "no such group: run keepup lag with no name to list them"})
		}
	}
}

// confirmsGone keeps short-lived groups from piling up while they are denied, or while another broker is down.
func (l listing) confirmsGone(g *group, a absence) bool {
	listedAll := slices.Contains(l.answered, g.coordinator) &&
		!slices.ContainsFunc(l.gaps, func(gap lag.Error) bool { return gap.Broker != nil && *gap.Broker == g.coordinator })
	if errors.Is(a.err, kerr.GroupAuthorizationFailed) {
		return g.listedDenied && (listedAll || len(l.gaps) == 0)
	}
	// A new coordinator's word is not enough: it says the same of a live group that is not classic.
	return errors.Is(a.err, kerr.GroupIDNotFound) && a.broker == g.coordinator && listedAll
}

// absence is why a broker says that a group is not listed.
type absence struct {
	err    error
	broker int32
}

// whyAbsent tells which unlisted groups are denied and which do not exist. Only a group's coordinator
// can say the latter, so every broker is asked; a group that none answers for has no coordinator just now.
func (s *sweep) whyAbsent(ctx context.Context, brokers []int32, names []string) map[string]absence {
	if len(names) == 0 {
		return nil
	}
	absences := map[string]absence{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, broker := range brokers {
		asking.Go(func() {
			request := kmsg.NewPtrDescribeGroupsRequest()
			request.Groups = names
			response, err := ask[*kmsg.DescribeGroupsResponse](ctx, s, broker, request)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for _, d := range response.Groups {
				if code := classicErrorCode(d); code == kerr.GroupAuthorizationFailed.Code || code == kerr.GroupIDNotFound.Code {
					absences[d.Group] = absence{kerr.ErrorForCode(code), broker}
				}
			}
		})
	}
	asking.Wait()
	return absences
}
