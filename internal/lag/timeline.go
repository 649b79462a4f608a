package lag

import (
	"math"
	"slices"
	"sort"
	"time"
)

const maxTimelineSteps = 48

// Timeline remembers when one partition's end offset moved, and so when each
// offset arrived. It has a fixed size: recent arrivals stay sharp, old ones blur.
type Timeline struct {
	steps []step // ends ascend
}

// step is a span of Unix milliseconds over which the end offset stood still.
type step struct {
	end       int64
	reachedBy int64 // offsets below end existed by then
	stillAt   int64 // offsets from end on did not exist yet
}

// Observe adds an end offset that was asked for at one time and answered at another.
func (t *Timeline) Observe(end int64, asked, answered time.Time) {
	if n := len(t.steps); n > 0 {
		last := &t.steps[n-1]
		if end == last.end {
			last.stillAt = asked.UnixMilli()
			return
		}
		if end < last.end { // the log was truncated: these offsets will be written again
			t.steps = t.steps[:0]
		}
	}
	t.steps = append(t.steps, step{end: end, reachedBy: answered.UnixMilli(), stillAt: asked.UnixMilli()})
	if len(t.steps) > maxTimelineSteps {
		t.thin(answered.UnixMilli())
	}
}

// thin drops the step whose loss widens a window least, relative to its age.
func (t *Timeline) thin(now int64) {
	drop, least := 1, math.Inf(1)
	for i := 1; i < len(t.steps)-1; i++ {
		next := t.steps[i+1].reachedBy
		if blur := float64(next-t.steps[i-1].stillAt) / float64(now-next+1); blur < least {
			drop, least = i, blur
		}
	}
	t.steps = slices.Delete(t.steps, drop, drop+1)
}

// Arrival returns the window in which an offset arrived. A side that was not seen is zero.
func (t *Timeline) Arrival(offset int64) (after, by time.Time) {
	if t == nil {
		return after, by
	}
	i := sort.Search(len(t.steps), func(i int) bool { return t.steps[i].end > offset })
	if i > 0 {
		after = time.UnixMilli(t.steps[i-1].stillAt)
	}
	if i < len(t.steps) {
		by = time.UnixMilli(t.steps[i].reachedBy)
	}
	return after, by
}
