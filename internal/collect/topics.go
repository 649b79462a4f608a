package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

var errNoLeader = errors.New("the partition has no leader")

// topicID tells a topic from a later one of the same name.
type topicID struct {
	name string
	id   [16]byte
}

// topic is one topic's metadata.
type topic struct {
	id         [16]byte // zero before Kafka 2.8
	idText     string
	partitions map[int32]leadership
	err        error
}

type leadership struct{ leader, epoch int32 }

// mentionedTopics returns the topics that a group commits to or subscribes to.
func (g *group) mentionedTopics() []string {
	topics := map[string]bool{}
	if g.subscription != nil {
		maps.Copy(topics, g.subscription.topics)
	}
	for tp := range g.commits {
		topics[tp.topic] = true
	}
	for tp := range g.owners {
		topics[tp.topic] = true
	}
	return slices.Sorted(maps.Keys(topics))
}

func (s *sweep) topicsOf(groups []*group) []string {
	var topics []string
	for _, g := range groups {
		topics = append(topics, filter(g.mentionedTopics(), s.options.Topics.Matches)...)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func (s *sweep) loadTopics(ctx context.Context, names []string) {
	if len(names) == 0 {
		return
	}
	response, err := s.askAny(ctx, metadataFor(names...))
	for _, name := range names {
		s.topics[name] = &topic{err: cmp.Or(err, errOmitted)}
	}
	if err != nil {
		return
	}
	for _, t := range response.Topics {
		loaded := &topic{id: t.TopicID, idText: idText(t.TopicID), err: kerr.ErrorForCode(t.ErrorCode), partitions: make(map[int32]leadership, len(t.Partitions))}
		for _, p := range t.Partitions {
			loaded.partitions[p.Partition] = leadership{p.Leader, p.LeaderEpoch}
		}
		s.topics[*cmp.Or(t.Topic, new(""))] = loaded
	}
}

// choosePartitions lists what the group has committed and what it ought to, and queues those logs for measuring.
func (s *sweep) choosePartitions(g *group) {
	chosen := make(map[topicPartition]bool, len(g.commits))
	for tp := range g.commits {
		chosen[tp] = true
	}
	for tp := range g.owners {
		// A Streams task can have a number that one of its topics lacks.
		if t := s.topics[tp.topic]; t != nil && (t.err != nil || int(tp.partition) < len(t.partitions)) {
			chosen[tp] = true
		}
	}
	if g.subscription != nil {
		for _, name := range filter(slices.Sorted(maps.Keys(g.subscription.topics)), s.options.Topics.Matches) {
			t := s.topics[name]
			for partition := range t.partitions {
				chosen[topicPartition{name, partition}] = true
			}
			if t.err != nil && !errors.Is(t.err, kerr.UnknownTopicOrPartition) {
				g.hide(name, t.err)
			}
		}
	}
	g.partitions = make([]topicPartition, 0, len(chosen))
	for tp := range chosen {
		if !s.options.Topics.Matches(tp.topic) {
			continue
		}
		g.partitions = append(g.partitions, tp)
		l := s.logs[tp]
		if l == nil {
			l = &partitionLog{topicPartition: tp}
			s.logs[tp] = l
		}
		if c := g.commitOf(tp); c.err == nil {
			l.readers = append(l.readers, reader{g.name, c.position})
		}
	}
}

func (g *group) commitOf(tp topicPartition) commit {
	if c, ok := g.commits[tp]; ok {
		return c
	}
	return commit{position: lag.Position{Commit: -1}, err: g.commitsErr}
}
