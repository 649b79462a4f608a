package collect

import (
	"maps"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// readingLifetime is how long a read record is trusted to be there still: compaction removes records without a sign.
const readingLifetime = 10 * time.Minute

// logID tells a topic from a later one of the same name.
type logID struct {
	topicPartition
	topicID [16]byte
}

// logMemory is what earlier sweeps learned about one partition.
type logMemory struct {
	timeline  lag.Timeline
	batchSize int
	readings  map[int64]rememberedReading // by the offset looked from
}

type rememberedReading struct {
	lag.Reading
	readAt time.Time
	bounds lag.Bounds
	epoch  int32
	stable bool // false for a record in a transaction, which may yet abort
}

func (l *partitionLog) id() logID { return logID{l.topicPartition, l.topicID} }

func (s *sweep) recall(l *partitionLog) *logMemory {
	if memory := s.memories[l.id()]; memory != nil {
		return memory
	}
	return &logMemory{}
}

// learn records what a fetch showed.
func (l *partitionLog) learn(from int64, reading lag.Reading, stable bool) {
	l.readings[from] = reading
	if l.topicID == [16]byte{} {
		return // without an id, a recreated topic would inherit it
	}
	if l.memory.readings == nil {
		l.memory.readings = map[int64]rememberedReading{}
	}
	l.memory.readings[from] = rememberedReading{reading, time.Now(), *l.bounds, l.epoch, stable}
}

// answerFromMemory reuses readings that still hold, so that a stuck consumer costs no fetch.
func (l *partitionLog) answerFromMemory(now time.Time) {
	for _, from := range l.unanswered() {
		r, ok := l.memory.readings[from]
		if ok && r.epoch == l.epoch && now.Sub(r.readAt) < readingLifetime &&
			(r.Found || r.bounds.End == l.bounds.End) &&
			(r.stable || r.bounds.LastStable == l.bounds.LastStable) {
			l.readings[from] = r.Reading
		}
	}
}

// remember keeps what this sweep used and nothing else, so memory follows the cluster's size.
func (s *sweep) remember(groups []*group) {
	s.groups = map[string]*group{}
	for _, g := range groups {
		if g.consumes() && (len(g.partitions) > 0 || g.err() != nil) {
			s.groups[g.name] = &group{kind: g.kind, subscription: g.subscription}
		}
	}
	s.memories = make(map[logID]*logMemory, len(s.logs))
	for _, l := range s.logs {
		maps.DeleteFunc(l.memory.readings, func(from int64, _ rememberedReading) bool {
			_, used := l.readings[from]
			return !used
		})
		s.memories[l.id()] = l.memory
	}
}
