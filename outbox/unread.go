package outbox

import (
	"cmp"
	"math"
	"slices"
)

// span is a range of seqs, with both ends.
type span struct {
	Low  int64 `json:"low"`
	High int64 `json:"high"`
}

// unread is where in the table a row may be. Reading from the start would be right too, but
// on PostgreSQL it steps over every sent row that vacuum has not removed, and while any old
// snapshot is open none can be. Reading on from the last row would skip those that commit late.
// So the relay reads on from the last row, and in each gap before it until no writer can fill it.
type unread struct {
	spans   []span // in order and apart; the last has no end
	highest int64  // the highest seq read
	final   int64  // every row up to here has committed or never will

	// Once these writers have all ended, final can move up to pending.
	writers []string
	pending int64
}

// maxSpans bounds the cost of a read. Joining spans is always safe.
const maxSpans = 256

func newUnread() *unread {
	return &unread{spans: []span{{math.MinInt64, math.MaxInt64}}, highest: math.MinInt64, final: math.MinInt64, pending: math.MinInt64}
}

// advance takes out the seqs that a read returned, in order, and the final gaps that it passed.
// A full read stopped at its last row; any other saw all that there was.
func (u *unread) advance(seqs []int64, full bool) {
	passed := u.final
	if len(seqs) > 0 {
		last := seqs[len(seqs)-1]
		if u.highest = max(u.highest, last); full {
			passed = min(passed, last)
		}
	}
	var left []span
	keep := func(low, high int64) {
		if low = max(low, passed+1); low <= high {
			left = append(left, span{low, high})
		}
	}
	for _, s := range u.spans {
		for ; len(seqs) > 0 && seqs[0] <= s.High; seqs = seqs[1:] {
			keep(s.Low, seqs[0]-1)
			s.Low = max(s.Low, seqs[0]+1)
		}
		keep(s.Low, s.High)
	}
	u.spans = left
	u.compact()
}

// reopen adds seqs that are back in the table.
func (u *unread) reopen(seqs []int64) {
	for _, seq := range seqs {
		u.spans = append(u.spans, span{seq, seq})
	}
	slices.SortFunc(u.spans, func(a, b span) int { return cmp.Compare(a.Low, b.Low) })
	u.compact()
}

// compact joins spans that touch, and then ever more distant ones while there are too many.
func (u *unread) compact() {
	for distance := uint64(1); distance == 1 || len(u.spans) > maxSpans; distance *= 2 {
		joined := u.spans[:0]
		for _, s := range u.spans {
			if last := len(joined) - 1; last >= 0 && (s.Low <= joined[last].High || uint64(s.Low-joined[last].High) <= distance) {
				joined[last].High = max(joined[last].High, s.High)
			} else {
				joined = append(joined, s)
			}
		}
		u.spans = joined
	}
}

// sawWriters takes the transactions that hold the table's write lock now. A seq
// up to the highest read was drawn earlier, so only they can still commit one.
func (u *unread) sawWriters(writers []string) {
	if slices.ContainsFunc(writers, func(w string) bool { return w == preparedWriter || slices.Contains(u.writers, w) }) {
		return
	}
	u.final, u.pending, u.writers = u.pending, u.highest, writers
	if len(writers) == 0 {
		u.final = u.highest
	}
}

func (u *unread) hasGaps() bool { return len(u.spans) > 1 }

func (u *unread) covers(seq int64) bool {
	return slices.ContainsFunc(u.spans, func(s span) bool { return s.Low <= seq && seq <= s.High })
}
