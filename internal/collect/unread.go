package collect

import (
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// memberSubscription is what one member asks to read.
type memberSubscription struct {
	topics  []string
	pattern func(topic string) bool // nil without one
}

// followReaders brings a group's readership up to date, once its members and commits are known.
func (s *sweep) followReaders(g *group) {
	if s.options.IgnoreUnread != nil {
		g.ignoreUnread = s.options.IgnoreUnread(g.name)
	}
	g.readership = s.earlierFootprint(g).Readership
	if len(g.memberSubscriptions) == 0 || g.err() != nil {
		return
	}
	committed := map[string]bool{}
	for tp := range g.commits {
		committed[tp.topic] = true
	}
	membership := lag.Membership{Now: s.time, JoinedUnseen: !s.hasSwept && len(g.readership.Subscriptions) == 0}
	// A topic that is assigned counts before its first commit, or that commit would look like the arrival of a new reader.
	known := maps.Clone(committed)
	maps.Copy(known, g.subscription.topics)
	for _, member := range g.memberSubscriptions {
		membership.Subscriptions = append(membership.Subscriptions, member.resolve(known))
	}
	g.readership = g.readership.Observe(membership).NoteCommits(func(topic string) bool { return committed[topic] })
}

// resolve returns the member's topics, sorted. A pattern stands for the known topics that it matches.
func (m memberSubscription) resolve(known map[string]bool) []string {
	var matched []string
	if m.pattern != nil {
		for topic := range known {
			if m.pattern(topic) {
				matched = append(matched, topic)
			}
		}
	}
	return union(m.topics, matched)
}

// forgetRetiredTopics stops expecting a reader for a topic that was deleted, or whose commits were.
func (s *sweep) forgetRetiredTopics(g *group) {
	if g.err() != nil || !slices.ContainsFunc(g.readership.Subscriptions, func(sub lag.Subscription) bool { return !sub.Left.IsZero() }) {
		return
	}
	known := union(g.mentionedTopics(), g.unseen)
	g.readership = g.readership.Keep(func(name string) bool {
		if t := s.topics[name]; t != nil && errors.Is(t.err, kerr.UnknownTopicOrPartition) {
			return false
		}
		return slices.Contains(known, name)
	})
}

func (g *group) memberless() bool { return g.members != nil && *g.members == 0 }

// awaitedTopics returns those that have lost their reader before its first commit, so that only the readership knows of them.
func (g *group) awaitedTopics() []string {
	if len(g.commits) == 0 && g.memberless() {
		return nil // Kafka is about to delete the group.
	}
	return filter(g.readership.Uncommitted, func(topic string) bool { return g.memberless() || g.lostReader(topic) })
}

// lostReader reports whether a topic's last reader was seen to leave, and nothing took its place.
func (g *group) lostReader(topic string) bool { return !g.readership.ReaderLeft(topic).IsZero() }

// leavesOut reports whether a partition is listed and yet no part of the group's lag.
func (g *group) leavesOut(tp topicPartition) bool {
	return g.abandons(tp.topic) || g.ignores(tp)
}

// ignores reports whether nobody reads a partition, and the user has said that this is intended.
// The setting never hides a partition that is being read.
func (g *group) ignores(tp topicPartition) bool {
	if !g.ignoreUnread.Has(tp.topic, tp.partition) {
		return false
	}
	if g.subscription != nil {
		return !g.subscribes(tp.topic)
	}
	if _, committed := g.commits[tp]; !committed {
		return g.memberless() && !g.readership.Subscribed(tp.topic)
	}
	return len(g.readership.Subscriptions) > 0 && !g.readership.Subscribed(tp.topic)
}

// assignsItself reports whether the group looks like a job that picks its own partitions of a topic, as Flink does.
func (g *group) assignsItself(topic string) bool {
	return g.memberless() && g.kind != lag.Share && !g.readership.Subscribed(topic) && !g.lostReader(topic)
}
