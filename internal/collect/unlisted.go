package collect

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

var errUnlisted = errors.New("no broker lists the group; its coordinator may be down")

// accountForUnlisted makes sure that no group which was named, or seen before, goes missing in silence.
func (s *sweep) accountForUnlisted(ctx context.Context, cluster *kmsg.MetadataResponse, l listing, loaded map[string]*group) {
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
	// The config may name a group in any cluster, so it is no error if these do not exist.
	hopedFor := filter(s.options.Named, func(name string) bool {
		return loaded[name] == nil && s.options.Groups.Matches(name) && !slices.Contains(missing, name)
	})
	sought := slices.Concat(missing, hopedFor)
	absences := s.whyAbsent(ctx, l.answered, sought)
	relisted := sync.OnceValue(func() listing { return s.list(ctx, cluster) })
	listsDenied := sync.OnceValue(func() bool { return s.mayDescribeCluster(ctx, l.answered) })
	allowed := filter(sought, func(name string) bool { return !errors.Is(absences[name].err, kerr.GroupAuthorizationFailed) })
	for _, g := range s.findByCommits(ctx, l.answered, allowed) {
		s.describeUnlisted(ctx, g, relisted())
		loaded[g.name] = g
	}
	for _, name := range filter(missing, func(name string) bool { return loaded[name] == nil }) {
		g, why, before := &group{name: name, commitsErr: errUnlisted}, absences[name], s.groups[name]
		isNamed, notFound := slices.Contains(named, name), errors.Is(why.err, kerr.GroupIDNotFound)
		if before != nil {
			g.kind, g.coordinator = before.kind, before.coordinator
		}
		var gone bool
		switch {
		case errors.Is(why.err, kerr.GroupAuthorizationFailed):
			g.commitsErr = kerr.GroupAuthorizationFailed
			gone = !isNamed && listsDenied() && relisted().groups[name] == nil &&
				(len(relisted().gaps) == 0 || relisted().heardAllFrom(g.coordinator))
		case before == nil:
			gone = len(l.gaps) == 0 && (notFound || l.noOffsetsTopic)
		case notFound: // which is also said of a live group that is not classic, and has just moved or been allowed
			gone = relisted().groups[name] == nil && relisted().heardAllFrom(why.broker)
		}
		if !gone {
			loaded[name] = g
		} else if isNamed {
			s.errors = append(s.errors, lag.Error{Group: name, Message: "no such group: run keepup lag with no name to list them"})
		}
	}
}

// findByCommits returns the unlisted groups that have commits. Azure Event Hubs lists only groups
// with members, so there a group whose consumers have all died is unlisted when it matters most.
func (s *sweep) findByCommits(ctx context.Context, brokers []int32, names []string) map[string]*group {
	var candidates []*group
	for _, broker := range brokers {
		for _, name := range names {
			candidates = append(candidates, &group{name: name, kind: lag.Classic, coordinator: broker})
		}
	}
	eachBroker(candidates, coordinatorOf, func(broker int32, groups []*group) { s.loadCommits(ctx, broker, groups) })
	return byName(filter(candidates, func(g *group) bool { return g.commitsErr == nil && len(g.commits) > 0 }))
}

// describeUnlisted finds the members of a group that has commits and was not listed.
func (s *sweep) describeUnlisted(ctx context.Context, g *group, relisted listing) {
	listed := relisted.groups[g.name]
	if listed != nil { // It has just moved, or been allowed.
		g.kind = listed.kind
		g.protocol = listed.protocol
	}
	s.describe(ctx, g.coordinator, []*group{g})
	// A live group that is not classic is not found either, so it takes a whole listing to show that there are no members.
	if listed == nil && errors.Is(g.describeErr, kerr.GroupIDNotFound) && relisted.heardAllFrom(g.coordinator) {
		g.described(0, "Empty", -1, "", 0)
	}
}

// heardAllFrom keeps short-lived groups from piling up while another broker is down.
func (l listing) heardAllFrom(broker int32) bool {
	return slices.Contains(l.answered, broker) &&
		!slices.ContainsFunc(l.gaps, func(gap lag.Error) bool { return gap.Broker != nil && *gap.Broker == broker })
}

// mayDescribeCluster reports whether the brokers list denied groups too, so that one which they do not list is deleted.
func (s *sweep) mayDescribeCluster(ctx context.Context, brokers []int32) bool {
	return !slices.ContainsFunc(brokers, func(broker int32) bool {
		request := metadataFor()
		request.IncludeClusterAuthorizedOperations = true
		response, err := ask[*kmsg.MetadataResponse](ctx, s, broker, metadataWithClusterOperations{&request})
		return err != nil || response.AuthorizedOperations&(1<<kmsg.ACLOperationDescribe) == 0
	})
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
