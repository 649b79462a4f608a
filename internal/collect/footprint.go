package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Expect tells the collector, between two sweeps, of the groups that an earlier one saw.
// Each of them and of their topics is then unknown, and not absent, until Kafka shows it or says that it is gone.
func (c *Collector) Expect(groups map[string]lag.Footprint) {
	for name, footprint := range groups {
		if c.options.Groups.Matches(name) {
			g := cmp.Or(c.groups[name], &group{coordinator: -1})
			g.footprint = lag.Footprint{
				Topics:           union(g.footprint.Topics, footprint.Topics),
				DeadLetterTopics: union(g.footprint.DeadLetterTopics, footprint.DeadLetterTopics),
				Readership:       footprint.Readership,
			}
			put(&c.groups, name, g)
		}
	}
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *sweep) earlierFootprint(g *group) lag.Footprint {
	if before := s.groups[g.name]; before != nil {
		return before.footprint
	}
	return lag.Footprint{}
}

// lostTopics returns those that a group read before, and that its coordinator now says nothing of.
func (s *sweep) lostTopics(g *group) []string {
	before := s.earlierFootprint(g).Topics
	if len(before) == 0 {
		return nil
	}
	mentioned := g.mentionedTopics()
	return filter(before, func(topic string) bool {
		_, found := slices.BinarySearch(mentioned, topic)
		return !found && !g.abandons(topic) && s.options.Topics.Matches(topic)
	})
}

func (s *sweep) lostTopic(g *group) bool { return g.commitsErr == nil && len(s.lostTopics(g)) > 0 }

// accountForLostTopics tells commits that are hidden from those that are gone.
// It asks the coordinator, as brokers learn of an ACL at different times.
func (s *sweep) accountForLostTopics(ctx context.Context, broker int32, groups []*group) {
	var names []string
	for _, g := range groups {
		names = append(names, s.lostTopics(g)...)
	}
	answers := map[string]error{}
	response, err := ask[*kmsg.MetadataResponse](ctx, s, broker, new(metadataFor(union(names, nil)...)))
	if err == nil {
		for _, t := range response.Topics {
			answers[*cmp.Or(t.Topic, new(""))] = kerr.ErrorForCode(t.ErrorCode)
		}
	}
	var again []*group
	for _, g := range groups {
		visible := false
		for _, topic := range s.lostTopics(g) {
			why, answered := answers[topic]
			if !answered {
				why = cmp.Or(err, errOmitted)
			}
			if visible = visible || why == nil; why != nil && !errors.Is(why, kerr.UnknownTopicOrPartition) {
				g.unseen = append(g.unseen, topic)
				g.hide(topic, why)
			}
		}
		if visible { // it may have been allowed only since the commits were read
			again = append(again, g)
		}
	}
	s.loadCommits(ctx, broker, again)
}

func (g *group) hide(topic string, why error) {
	g.hiddenTopic = cmp.Or(g.hiddenTopic, fmt.Sprintf("topic %q: %s", topic, explain(why)))
}

// footprintOf keeps what was known of a group for as long as nothing shows it to be out of date.
func (s *sweep) footprintOf(g *group) lag.Footprint {
	before := s.earlierFootprint(g)
	if g.commitsErr != nil {
		g.unseen = before.Topics
	}
	now := lag.Footprint{Topics: filter(union(g.topicsRead(), g.unseen), s.options.Topics.Matches), Readership: g.readership}
	for _, t := range g.deadTopics {
		now.DeadLetterTopics = append(now.DeadLetterTopics, t.name)
	}
	if g.err() != nil || len(g.unseen) > 0 { // they are found by the names of the topics that it is seen to read
		now.DeadLetterTopics = union(now.DeadLetterTopics, before.DeadLetterTopics)
	}
	slices.Sort(now.DeadLetterTopics)
	return now
}
