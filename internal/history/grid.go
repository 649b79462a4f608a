package history

import (
	"errors"
	"fmt"
	"time"
)

// In milliseconds.
const (
	second    int64 = 1000
	minute          = 60 * second
	hour            = 60 * minute
	endOfTime int64 = 253402300799999 // the year 9999, the last that JSON can hold
)

// ErrQuery is the asker's mistake. Its text is fit to show them.
var ErrQuery = errors.New("bad query")

// steps are the widths that a query's buckets may have. From each roll-up's width on, they are multiples of it.
var steps = []int64{
	100, 200, 500, second, 2 * second, 5 * second, 10 * second, 20 * second, 30 * second,
	minute, 2 * minute, 3 * minute, 5 * minute, 10 * minute, 20 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, 24 * hour,
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// bounded returns a count that was asked for, or its default.
func bounded(name string, asked, usual, most int) (int, error) {
	switch {
	case asked == 0:
		return usual, nil
	case asked < 0 || asked > most:
		return 0, fmt.Errorf("%w: %s is %d, and must be from 1 to %d", ErrQuery, name, asked, most)
	}
	return asked, nil
}

// grid cuts a range into buckets. They start at multiples of the step, so a graph holds still as its range slides.
type grid struct {
	start, to, step int64
	size            int
}

func checkRange(from, to time.Time) error {
	if from.Before(instant(0)) || to.After(instant(endOfTime)) {
		return fmt.Errorf("%w: from and to must both be given, in the years 1970 to 9999", ErrQuery)
	}
	if to.Before(from) {
		return fmt.Errorf("%w: from is after to", ErrQuery)
	}
	return nil
}

// newGrid returns the finest grid with at most so many points that is no finer than the data.
func newGrid(from, to int64, points int, resolution int64) grid {
	var step int64
	for i := 0; step < max(resolution, 1) || to/step-from/step >= int64(points); i++ {
		if step *= 2; i < len(steps) {
			step = steps[i]
		}
	}
	return grid{start: from / step * step, to: to, step: step, size: int(to/step-from/step) + 1}
}

// bucket returns the index of the bucket that holds a time, if one does.
func (g grid) bucket(at int64) (int, bool) {
	return int((at - g.start) / g.step), at >= g.start && at <= g.to
}

func (g grid) times() []time.Time {
	times := make([]time.Time, g.size)
	for i := range times {
		times[i] = instant(g.start + int64(i)*g.step)
	}
	return times
}

// slot is what one point of a result shows.
type slot struct {
	bucket int  // whose values: its own, unless it lies between two sweeps that are not apart
	whole  bool // it has sweeps, and none is missing
}

// slots finds the gaps, given the span of the sweeps in each bucket.
func (g grid) slots(spans []span) []slot {
	slots := make([]slot, len(spans))
	for i, s := range spans {
		slots[i] = slot{bucket: i, whole: s.sweeps > 0 && !s.broken}
	}
	missed := func(due int64) {
		if i, ok := g.bucket(due); ok {
			slots[i].whole = false
		}
	}
	var before span
	previous := -1
	for i, s := range spans {
		switch {
		case s.sweeps == 0:
			continue
		case previous < 0:
			missed(s.first - s.interval)
		case before.apart(s):
			missed(before.last + before.interval)
			missed(s.first - s.interval)
		default:
			for skipped := previous + 1; skipped < i; skipped++ {
				slots[skipped] = slots[previous]
			}
		}
		before, previous = s, i
	}
	if previous >= 0 && overdue(g.to-before.last, before.interval) {
		missed(before.last + before.interval)
	}
	return slots
}
