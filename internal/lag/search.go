package lag

import (
	"math"
	"time"
)

// A search stops when it is within the larger of these.
const (
	searchToleranceMillis = 200
	searchToleranceOfAge  = 0.001
)

// searchStride is how many times further back each question goes, until one has passed the offset.
const searchStride = 4

// Search finds the time of an offset by asking, as ListOffsets allows, for the
// first record stamped at or after a time. That shows only records which raise
// the partition's running maximum, so it finds the latest timestamp at or before
// the offset: the record's own when timestamps are in order.
//
// It works back from the present, because a question about an old time opens
// an old segment, which may have to be fetched from a remote tier.
type Search struct {
	offset int64
	now    int64
	passed bool  // a question has reached back to the offset, or to the beginning of time
	lo, hi int64 // Unix milliseconds; the answer lies between, and lo is a real timestamp
}

// NewSearch starts a search for an offset that existed by now.
func NewSearch(offset int64, now time.Time) *Search {
	// Looking past the slack lets a timestamp from the future show itself.
	horizon := now.Add(2 * ClockSlack).UnixMilli()
	return &Search{offset: offset, now: now.UnixMilli(), lo: -1, hi: horizon}
}

// Next returns the time to ask about, or false when the search is over.
func (s *Search) Next() (millis int64, more bool) {
	origin := s.now + 3*ClockSlack.Milliseconds()
	if !s.passed {
		return max(0, origin-searchStride*(origin-s.hi)), true
	}
	if s.lo < 0 || float64(s.hi-s.lo) <= max(searchToleranceMillis, float64(s.now-s.hi)*searchToleranceOfAge) {
		return 0, false
	}
	// Halving the logarithm of the age reaches seconds and months in equally few steps.
	age := math.Sqrt(float64(origin-s.lo) * float64(origin-s.hi))
	return min(max(origin-int64(age), s.lo+1), s.hi), true
}

// Finished reports whether the search has no more questions.
func (s *Search) Finished() bool {
	_, more := s.Next()
	return !more
}

// Learn takes the answer to any question about this partition, including
// another search's. A negative offset says that no record is that late.
func (s *Search) Learn(asked, offset, timestamp int64) {
	first := asked == 0
	s.passed = s.passed || first
	switch {
	case offset == s.offset, first && offset > s.offset: // the latter: compaction removed the log's head
		s.lo, s.hi, s.passed = timestamp, timestamp, true
	case offset < 0 || offset > s.offset:
		s.hi = min(s.hi, asked-1)
	case first:
		s.lo = max(s.lo, timestamp)
	default: // an answer stamped earlier than was asked must still narrow the search, or it would never end
		s.lo, s.passed = max(s.lo, timestamp, asked), true
	}
}

// Timestamp returns the estimate in Unix milliseconds, negative when no record has a timestamp.
// It errs on the old side, so that a wait is not understated.
func (s *Search) Timestamp() int64 { return s.lo }
