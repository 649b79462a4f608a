package collect

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// readingLifetime is how long a read record is trusted to be there still: compaction removes records without a sign.
	readingLifetime = 10 * time.Minute
	// forgetAfter lets what was learnt outlast a coordinator's outage, or a group's members being away.
	forgetAfter = 15 * time.Minute
	// denialLifetime is how long a denied request is not sent again. Brokers log each denial.
	denialLifetime = 10 * time.Minute
)

// logID tells a topic from a later one of the same name.
type logID struct {
	topicPartition
	topicID [16]byte
}

// logMemory is what earlier sweeps learned about one partition.
type logMemory struct {
	usedAt    time.Time
	bounds    *lag.Bounds // at the last sweep that got them
	waiting   []int64     // the offsets that groups stood at then, in order
	timeline  lag.Timeline
	batchSize int
	// justAdded holds from when a partition is seen to be added to its topic until its bounds are first known.
	justAdded bool
	checkedAt time.Time // when a record was last picked to be read

	// localStart is where the log begins on the broker's disk. What lies before it is in the remote tier.
	localStart    int64
	tierCheckedAt time.Time
	pace          [methods]paceMemory

	unreadable      error
	unreadableUntil time.Time

	readings    map[int64]rememberedReading // by the offset looked from
	searches    map[int64]*lag.Search       // likewise, finished or not
	uncommitted map[string]watchedFrom      // by group

	recentEnds  []int64 // of the last few sweeps
	keys        *lag.KeySample
	keysDue     time.Time
	transaction openTransaction
}

type rememberedReading struct {
	lag.Reading
	readAt time.Time
	bounds lag.Bounds
	epoch  int32
	stable bool // false for a record in a transaction, which may yet abort
}

// watchedFrom is where a log ended when a group was first seen to have no commit in it.
type watchedFrom struct {
	offset int64
	usedAt time.Time
}

func (l *partitionLog) id() logID { return logID{l.topicPartition, l.topicID} }

func (s *sweep) recall(l *partitionLog) *logMemory {
	memory := s.memories[l.id()]
	if memory == nil {
		memory = &logMemory{justAdded: s.justAdded(l)}
		s.memories[l.id()] = memory
	}
	memory.usedAt = s.time
	return memory
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{} // most logs never need one
	}
	(*m)[key] = value
}

// hasID is false before Kafka 2.8. Records are then not remembered, as a recreated topic would inherit them.
func (l *partitionLog) hasID() bool { return l.topicID != [16]byte{} }

// learn records what a fetch showed.
func (l *partitionLog) learn(from int64, reading lag.Reading, stable bool) {
	put(&l.readings, from, &reading)
	if reading.Found {
		l.memory.timeline.Compare(reading.Offset, reading.Timestamp)
	}
	if l.hasID() {
		put(&l.memory.readings, from, rememberedReading{reading, time.Now(), *l.bounds, l.epoch, stable})
	}
}

// giveUp is for records that were fetched in vain. Fetched again at each sweep, they would take the whole budget.
func (l *partitionLog) giveUp(err error) {
	l.unread, l.memory.unreadable, l.memory.unreadableUntil = err, err, time.Now().Add(readingLifetime)
}

// recalled returns an earlier reading that the log's bounds do not put in doubt.
func (l *partitionLog) recalled(from int64) (rememberedReading, bool) {
	r, ok := l.memory.readings[from]
	return r, ok && (r.Found || r.bounds.End == l.bounds.End) && (r.stable || r.bounds.LastStable == l.bounds.LastStable)
}

// answerFromMemory reuses readings that still hold, so that a stuck consumer costs no fetch.
func (l *partitionLog) answerFromMemory(now time.Time) {
	if len(l.memory.readings) == 0 {
		return
	}
	for _, from := range l.unanswered() {
		if r, ok := l.recalled(from); ok && r.epoch == l.epoch && (!r.Found || now.Sub(r.readAt) < readingLifetime) {
			put(&l.readings, from, new(r.Reading))
		}
	}
}

// pastMarkers skips the offsets that an earlier read found to hold no record.
func (l *partitionLog) pastMarkers(from int64) int64 {
	if r, ok := l.memory.readings[from]; ok && !r.Found && r.epoch == l.epoch && r.bounds.End < l.bounds.End {
		return r.bounds.End
	}
	return from
}

// watchUncommitted notes the end for each group that has no commit here, so that later arrivals count against it.
// In a partition that was just added, every record is such an arrival.
func (l *partitionLog) watchUncommitted(now time.Time) {
	for _, r := range l.readers {
		if r.position.Commit >= 0 || r.position.Share {
			delete(l.memory.uncommitted, r.group)
			continue
		}
		from := l.bounds.End
		if l.memory.justAdded {
			from = l.bounds.Start
		}
		if before, ok := l.memory.uncommitted[r.group]; ok {
			from = min(from, before.offset)
		}
		put(&l.memory.uncommitted, r.group, watchedFrom{from, now})
	}
	l.memory.justAdded = false
}

func (m *logMemory) watchesFrom(offset int64) bool {
	for _, from := range m.uncommitted {
		if from.offset == offset {
			return true
		}
	}
	return false
}

// watched completes a group's position with what watchUncommitted knows.
func (l *partitionLog) watched(group string, position lag.Position) lag.Position {
	if from, ok := l.memory.uncommitted[group]; ok {
		position.Watched, position.WatchedFrom = true, from.offset
	}
	return position
}

// noteDenial remembers a denial of Read on a topic.
func (s *sweep) noteDenial(topic string, err error) {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		s.readDenied.LoadOrStore(topic, s.time.Add(denialLifetime))
	}
}

func (s *sweep) deniedRead(topic string) bool {
	_, denied := s.readDenied.Load(topic)
	return denied
}

// remember keeps what recent sweeps used and nothing else, so memory follows the cluster's size.
func (s *sweep) remember(groups []*group) {
	s.hasSwept = true
	s.rememberTopicSizes()
	s.groups = make(map[string]*group, len(groups))
	for _, g := range groups {
		if s.whyLeftOut(g) == "" {
			s.groups[g.name] = &group{kind: g.kind, subscription: g.subscription, coordinator: g.coordinator, footprint: g.footprint}
		}
	}
	for _, l := range s.sorted {
		if l.bounds != nil {
			l.remember(s.time)
		}
	}
	maps.DeleteFunc(s.memories, func(_ logID, m *logMemory) bool { return s.time.Sub(m.usedAt) > forgetAfter })
	s.readDenied.Range(func(topic, until any) bool {
		if s.time.After(until.(time.Time)) {
			s.readDenied.Delete(topic)
		}
		return true
	})
}

func (s *sweep) rememberTopicSizes() {
	s.topicSizes = make(map[topicID]int, len(s.topics))
	for name, t := range s.topics {
		s.topicSizes[topicID{name, t.id}] = len(t.partitions)
	}
}

// justAdded reports whether a partition was added to its topic since the sweep before.
func (s *sweep) justAdded(l *partitionLog) bool {
	before := s.topicSizes[topicID{l.topic, l.topicID}]
	return before > 0 && int(l.partition) >= before
}

func (l *partitionLog) remember(now time.Time) {
	m := l.memory
	m.bounds, m.waiting = l.bounds, slices.AppendSeq(m.waiting[:0], maps.Keys(l.readings))
	slices.Sort(m.waiting)
	unused := func(from int64) bool {
		_, used := l.readings[from]
		return !used && l.err == nil
	}
	maps.DeleteFunc(m.readings, func(from int64, _ rememberedReading) bool { return unused(from) })
	maps.DeleteFunc(m.searches, func(from int64, search *lag.Search) bool {
		// With no id, a topic that is created again would inherit the answer.
		return unused(from) || !l.hasID() && search.Finished()
	})
	maps.DeleteFunc(m.uncommitted, func(_ string, w watchedFrom) bool { return now.Sub(w.usedAt) > forgetAfter })
}
