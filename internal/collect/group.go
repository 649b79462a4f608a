package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// group is what its coordinator says about one group.
type group struct {
	name, kind, state string
	protocol          string // "consumer" or empty for consumers; Connect workers and others have their own
	coordinator       int32

	members      *int
	roster       []*lag.Owner
	assignor     string
	epoch        int32 // negative when it is not shown
	owners       map[topicPartition]*lag.Owner
	subscription *subscription // nil with no members, or when they do not show it
	describeErr  error

	// memberSubscriptions is empty when the members do not show them.
	memberSubscriptions []memberSubscription
	readership          lag.Readership
	ignoreUnread        lag.PartitionSet

	commits    map[topicPartition]commit
	commitsErr error

	partitions  []topicPartition // the ones to report
	hiddenTopic string           // why the partitions of a topic that it reads cannot be listed
	unseen      []string         // topics that it read before, and may still
	deadTopics  []*deadTopic
	footprint   lag.Footprint
}

type commit struct {
	position lag.Position
	err      error
}

// subscription is what a group's members read between them.
type subscription struct {
	topics   map[string]bool
	patterns []*regexp.Regexp
}

func (s *subscription) add(topics ...string) {
	for _, topic := range topics {
		s.topics[topic] = true
	}
}

// subscribes reports whether a member asks for a topic. The group's subscription must be known.
func (g *group) subscribes(topic string) bool {
	return g.subscription.topics[topic] ||
		slices.ContainsFunc(g.subscription.patterns, func(p *regexp.Regexp) bool { return p.MatchString(topic) })
}

// abandons reports whether the group is taken to have moved away from a topic.
func (g *group) abandons(topic string) bool {
	return g.subscription != nil && !g.subscribes(topic) && !g.lostReader(topic)
}

// consumes is false for the likes of Connect workers, which use a group only to share out work.
func (g *group) consumes() bool {
	return g.kind != lag.Classic || g.protocol == "consumer" || g.protocol == "" || len(g.commits) > 0
}

func (g *group) err() error { return cmp.Or(g.commitsErr, g.describeErr) }

func coordinatorOf(g *group) int32 { return g.coordinator }

// loadGroups finds the selected groups with their members and commits, and sets the snapshot's time.
func (s *sweep) loadGroups(ctx context.Context) ([]*group, error) {
	cluster, err := s.askAny(ctx, metadataFor(offsetsTopic))
	if err != nil {
		return nil, err
	}
	listing := s.list(ctx, cluster)
	s.brokers, s.others = listing.answered, listing.others
	loaded := maps.Clone(listing.groups)
	pending := slices.Collect(maps.Values(loaded))
	for attempt := 1; ; attempt++ {
		eachBroker(pending, coordinatorOf, func(broker int32, groups []*group) { s.describe(ctx, broker, groups) })
		if attempt == 1 {
			s.time = time.Now().UTC().Truncate(time.Millisecond)
		}
		eachBroker(pending, coordinatorOf, func(broker int32, groups []*group) { s.loadCommits(ctx, broker, groups) })

		pending = filter(pending, func(g *group) bool { return worthRetrying(g.commitsErr) || worthRetrying(g.describeErr) })
		if len(pending) == 0 || !pause(ctx, attempt) {
			break
		}
		pending = s.relocate(ctx, pending, s.list(ctx, cluster), loaded)
	}
	s.accountForUnlisted(ctx, cluster, listing, loaded)
	for _, g := range loaded {
		s.followReaders(g)
	}
	eachBroker(filter(slices.Collect(maps.Values(loaded)), s.lostTopic), coordinatorOf, func(broker int32, groups []*group) {
		s.accountForLostTopics(ctx, broker, groups)
	})
	return slices.SortedFunc(maps.Values(loaded), func(a, b *group) int { return cmp.Compare(a.name, b.name) }), nil
}

// relocate looks again at groups that may have moved, changed type or been deleted, and returns those to ask about.
func (s *sweep) relocate(ctx context.Context, failed []*group, listing listing, loaded map[string]*group) (again []*group) {
	request := kmsg.NewPtrFindCoordinatorRequest()
	for _, g := range failed {
		relisted := listing.groups[g.name]
		switch {
		case relisted != nil:
			loaded[g.name] = relisted
			again = append(again, relisted)
			if errors.Is(g.err(), kerr.NotCoordinator) {
				request.CoordinatorKeys = append(request.CoordinatorKeys, g.name)
			}
		case len(listing.gaps) == 0 && errors.Is(g.describeErr, kerr.GroupIDNotFound):
			delete(loaded, g.name)
		}
	}
	// The broker that lists a group is its coordinator, except behind some hosted services.
	// Asking only now also keeps a new cluster from creating its offsets topic for us.
	if len(request.CoordinatorKeys) > 0 {
		ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
		defer cancel()
		for _, shard := range s.client.RequestSharded(ctx, request) {
			if shard.Err != nil {
				continue // the lister stands, and its refusal is what gets reported
			}
			for _, found := range shard.Resp.(*kmsg.FindCoordinatorResponse).Coordinators {
				if g := loaded[found.Key]; g != nil && found.ErrorCode == 0 {
					g.coordinator = found.NodeID
				}
			}
		}
	}
	return again
}
