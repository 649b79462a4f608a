package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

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

// mentionedTopics returns the topics that a group commits to, subscribes to, or is expected to read.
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
	for _, topic := range g.awaitedTopics() {
		topics[topic] = true
	}
	return slices.Sorted(maps.Keys(topics))
}

// wholeTopics returns the topics of which the group ought to read every partition, whether or not it has a commit there.
func (g *group) wholeTopics() []string {
	return filter(g.mentionedTopics(), func(topic string) bool {
		subscribed := g.subscription != nil && g.subscription.topics[topic]
		return subscribed || g.lostReader(topic) || g.memberless() && g.kind != lag.Share
	})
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
	for _, broker := range response.Brokers {
		s.addresses[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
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
	for _, name := range filter(g.wholeTopics(), s.options.Topics.Matches) {
		t := s.topics[name]
		for partition := range t.partitions {
			chosen[topicPartition{name, partition}] = true
		}
		if t.err != nil && !errors.Is(t.err, kerr.UnknownTopicOrPartition) {
			g.hide(name, t.err)
		}
	}
	urgent := s.isUrgent(g)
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
			l.readers = append(l.readers, reader{g.name, c.position, urgent && !g.leavesOut(tp)})
		}
	}
}

// isUrgent reports whether a group can alert.
func (s *sweep) isUrgent(g *group) bool {
	return !g.memberless() || slices.Contains(s.options.Groups.Names(), g.name) || slices.Contains(s.options.Named, g.name) ||
		s.options.Urgent != nil && s.options.Urgent(g.name)
}

func (g *group) commitOf(tp topicPartition) commit {
	if c, ok := g.commits[tp]; ok {
		return c
	}
	return commit{position: lag.Position{Commit: -1}, err: g.commitsErr}
}
