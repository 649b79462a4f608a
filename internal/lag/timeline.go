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

	// What the records that were read say of the producers' timestamps.
	stray      time.Duration // the furthest that a believable one has lain outside its window
	misstamped bool          // the latest was not believable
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
	i := t.stepPast(offset)
	if i > 0 {
		after = time.UnixMilli(t.steps[i-1].stillAt)
	}
	if i < len(t.steps) {
		by = time.UnixMilli(t.steps[i].reachedBy)
	}
	return after, by
}

func (t *Timeline) stepPast(offset int64) int {
	return sort.Search(len(t.steps), func(i int) bool { return t.steps[i].end > offset })
}

// Estimate takes the offsets of one window to have arrived evenly. The true time is within the margin.
func (t *Timeline) Estimate(offset int64) (arrived time.Time, margin time.Duration, bracketed bool) {
	after, by := t.Arrival(offset)
	if after.IsZero() || by.IsZero() {
		return arrived, 0, false
	}
	i := t.stepPast(offset)
	first, end := t.steps[i-1].end, t.steps[i].end
	share := (float64(offset-first) + 0.5) / float64(end-first)
	arrived = after.Add(time.Duration(share * float64(by.Sub(after)))).Truncate(time.Millisecond)
	return arrived, max(arrived.Sub(after), by.Sub(arrived)), true
}

// MovesSince counts the times that the end has moved since the sweep that first saw an offset, less those forgotten.
func (t *Timeline) MovesSince(offset int64) int { return max(0, len(t.steps)-1-t.stepPast(offset)) }

// Compare learns from a record that was read how well timestamps and arrivals agree here.
func (t *Timeline) Compare(offset, timestampMillis int64) {
	after, by := t.Arrival(offset)
	if after.IsZero() || by.IsZero() {
		return
	}
	stamped := time.UnixMilli(timestampMillis)
	outside := max(after.Sub(stamped), stamped.Sub(by))
	if t.misstamped = outside > ClockSlack; !t.misstamped {
		t.stray = max(t.stray, outside)
	}
}
