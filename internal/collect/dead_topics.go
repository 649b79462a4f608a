package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Dead-letter topics are looked for after this long or this many sweeps, whichever is sooner.
const (
	lookEvery       = 18 * time.Second // just short of two sweeps at the usual interval
	lookEverySweeps = 10
)

// DeadLetterNames returns the usual names of a topic's dead-letter topic. The first is our library's and Spring's.
func DeadLetterNames(source string) []string {
	return []string{source + "-dlt", source + ".DLT", source + "-dlq", source + ".dlq", source + ".DLQ"}
}

// deadTopic is a name that a dead-letter topic has, or may come to have.
type deadTopic struct {
	name     string
	usedAt   time.Time
	due      time.Time // for its metadata
	unlooked int       // sweeps since then
	err      error     // of the metadata

	// watched: it has been seen to exist or not to, so whatever appears from now on is new.
	watched    bool
	id         [16]byte
	partitions map[int32]*deadPartition
	backlog    *backlog

	mu      sync.Mutex // brokers are read side by side
	tallies map[string]*tally
	trouble string // why this sweep's counts are short
}

func (t *deadTopic) isMissing() bool { return errors.Is(t.err, kerr.UnknownTopicOrPartition) }

// deadPartition is how far one partition has been counted.
type deadPartition struct {
	leader   int32
	epoch    int32
	begun    bool // next is known
	isNew    bool // it is to be counted from its start, and not from its end
	next     int64
	failures int // sweeps in a row that could not read it
}

// deadLetterNames returns the topics that may hold a group's dead letters, and those of them that a setting names.
func (s *sweep) deadLetterNames(g *group, reads []string, shareTopics map[string]string) (names, configured []string) {
	if s.options.DeadLetterTopics != nil {
		if names = s.options.DeadLetterTopics(g.name); len(names) > 0 {
			return slices.Compact(slices.Sorted(slices.Values(names))), names
		}
	}
	reads = filter(reads, s.options.Topics.Matches)
	for _, topic := range reads {
		names = append(names, DeadLetterNames(topic)...)
	}
	if g.kind != lag.Share {
		return names, nil
	}
	if topic, answered := shareTopics[g.name]; !answered {
		names = append(names, s.likelyShareTopics(g, reads)...)
	} else if topic != "" {
		configured = []string{topic}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(names, configured...)))), configured
}

func (g *group) topicsRead() []string {
	return slices.DeleteFunc(g.mentionedTopics(), g.abandons)
}

// findDeadTopics gives each group its dead-letter topics, and returns all that are being counted.
func (s *sweep) findDeadTopics(ctx context.Context, groups []*group) (found []*deadTopic) {
	reads, configured := make([][]string, len(groups)), make([][]string, len(groups))
	shareTopics := s.shareDeadTopics(ctx, groups)
	for i, g := range groups {
		var names []string
		reads[i] = g.topicsRead()
		names, configured[i] = s.deadLetterNames(g, reads[i], shareTopics)
		for _, name := range names {
			if s.deadTopics[name] == nil {
				s.deadTopics[name] = &deadTopic{name: name}
			}
			s.deadTopics[name].usedAt = s.time
			g.deadTopics = append(g.deadTopics, s.deadTopics[name])
		}
	}
	maps.DeleteFunc(s.deadTopics, func(_ string, t *deadTopic) bool { return s.time.Sub(t.usedAt) > forgetAfter })
	s.lookForDeadTopics(ctx)

	for i, g := range groups {
		// One that the config names is shown even while it is missing, with the reason. So is one that was found before, and is hidden.
		g.deadTopics = filter(g.deadTopics, func(t *deadTopic) bool {
			return slices.Contains(configured[i], t.name) || t.partitions != nil || !t.isMissing() && slices.Contains(s.earlierFootprint(g).DeadLetterTopics, t.name)
		})
		for _, t := range g.deadTopics {
			own := cmp.Or(t.tallies[g.name], &tally{})
			if own.usedAt = s.time; g.err() == nil {
				own.reads = reads[i]
			}
			put(&t.tallies, g.name, own)
		}
	}
	for _, t := range s.deadTopics {
		maps.DeleteFunc(t.tallies, func(_ string, own *tally) bool { return s.time.Sub(own.usedAt) > forgetAfter })
		if t.trouble = ""; len(t.partitions) > 0 {
			found = append(found, t)
		}
	}
	return found
}

func (s *sweep) lookForDeadTopics(ctx context.Context) {
	var names []string
	for name, t := range s.deadTopics {
		t.unlooked++
		if !s.time.Before(t.due) || t.unlooked >= lookEverySweeps && !errors.Is(t.err, kerr.TopicAuthorizationFailed) {
			names = append(names, name)
			t.due, t.unlooked = s.time.Add(lookEvery), 0
		}
	}
	if len(names) == 0 {
		return
	}
	response, err := askAside[*kmsg.MetadataResponse](ctx, s, new(metadataFor(names...)))
	for _, name := range names {
		s.deadTopics[name].err = cmp.Or(err, errOmitted)
	}
	if err != nil {
		return
	}
	for _, answer := range response.Topics {
		if t := s.deadTopics[*cmp.Or(answer.Topic, new(""))]; t != nil {
			t.update(answer, s.time)
		}
	}
}

func (t *deadTopic) update(answer kmsg.MetadataResponseTopic, now time.Time) {
	switch t.err = kerr.ErrorForCode(answer.ErrorCode); {
	case errors.Is(t.err, kerr.TopicAuthorizationFailed):
		t.due = now.Add(denialLifetime)
	case t.isMissing():
		t.watched, t.backlog = true, nil
		if t.id == [16]byte{} { // an id would show whether it returns as the same topic
			clear(t.partitions)
		}
	case t.err == nil:
		if t.id != answer.TopicID {
			clear(t.partitions)
		}
		for _, p := range answer.Partitions {
			partition := cmp.Or(t.partitions[p.Partition], &deadPartition{isNew: t.watched})
			partition.leader = p.Leader
			partition.epoch = p.LeaderEpoch
			put(&t.partitions, p.Partition, partition)
		}
		t.id, t.watched = answer.TopicID, true
	}
}
