package keepup

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// commitSizeMemory is how long a cut in size lasts. The refusals that led to it may have had another cause.
const commitSizeMemory = time.Minute

// commitSize is how much one commit may hold. The committer's turn guards it.
//
// The broker writes a commit as one batch on its offsets topic, and does not tell clients that topic's
// max.message.bytes. So the limit is learned from refusals.
type commitSize struct {
	metadataBytes int // the broker's offset.metadata.max.bytes, or less
	cut           sizeCut
}

// sizeCut is a limit for the sake of the offsets topic. Its zero value limits nothing.
type sizeCut struct {
	partitions   int
	noteHalvings int

	at         time.Time
	generation int32
}

// mayBeTooLarge reports whether a refusal is one that a batch too large for the offsets topic
// gets. Kafka 4 answers that with UNKNOWN_SERVER_ERROR, and earlier brokers with INVALID_COMMIT_OFFSET_SIZE.
func mayBeTooLarge(err error) bool {
	return isAny(err, kerr.UnknownServerError, kerr.InvalidCommitOffsetSize)
}

func newCommitSize() commitSize { return commitSize{metadataBytes: wire.MaxNoteSize} }

func (s *commitSize) noteBytes() int { return s.metadataBytes >> s.cut.noteHalvings }

// partitions returns how many of so many partitions may go in one request.
func (s *commitSize) partitions(wanted int) int {
	if s.cut.partitions == 0 {
		return wanted
	}
	return min(wanted, s.cut.partitions)
}

// shrink follows the refusal of a request with so many partitions, and reports whether a smaller one can be tried.
// Notes shrink last, because the work that a note leaves out may be repeated.
func (s *commitSize) shrink(refused int, generation int32) bool {
	switch {
	case refused > 1:
		s.cut.partitions = (refused + 1) / 2
	case s.noteBytes() > 0:
		s.cut.noteHalvings++
	default:
		s.cut = sizeCut{} // not even the smallest commit is taken, so size is not the cause
		return false
	}
	s.cut.at = time.Now()
	s.cut.generation = generation
	return true
}

// expire drops a cut that is old, or that a rebalance may have caused.
func (s *commitSize) expire(generation int32) {
	if generation != s.cut.generation || time.Since(s.cut.at) > commitSizeMemory {
		s.cut = sizeCut{}
	}
}
