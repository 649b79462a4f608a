package diagnose

import (
	"slices"
	"sort"
)

// Times in this package are Unix seconds, and durations are seconds.
const (
	minute = 60
	hour   = 60 * minute

	// remembered is how far back a window reaches. Rates are kept from that long before a backlog, up to farthestReach.
	remembered    = hour
	farthestReach = 6 * hour
	// sharpness bounds a series: a sample may go once its neighbours are closer than its age over this.
	sharpness = 12
)

// sample is a partition's running totals at one sweep. They leave out jumps, so a difference is work or arrivals.
type sample struct {
	at                float64
	arrived, consumed int64
	// committedAt is the first sweep that showed this much consumed.
	committedAt float64
	lag         float64
}

// series holds samples in order of time: all the recent ones, and fewer the older they are.
type series []sample

func (s series) add(latest sample, reach float64) series {
	return append(thin(s, latest.at, reach, func(s *sample) float64 { return s.at }, nil), latest)
}

// thin drops what is too old, and one item that its neighbours can stand for. The next one absorbs it.
func thin[T any](items []T, now, reach float64, at func(*T) float64, absorb func(into, dropped *T)) []T {
	for len(items) > 1 && now-at(&items[0]) > reach {
		items = slices.Delete(items, 0, 1)
	}
	for i := len(items) - 2; i > 0; i-- {
		if next := at(&items[i+1]); (next-at(&items[i-1]))*sharpness < now-next {
			if absorb != nil {
				absorb(&items[i+1], &items[i])
			}
			return slices.Delete(items, i, i+1)
		}
	}
	return items
}

// by returns the last sample at or before a time, or else the first.
func (s series) by(at float64) sample {
	const jitter = 0.5 // sweeps are not evenly spaced
	return s[max(0, sort.Search(len(s), func(i int) bool { return s[i].at > at+jitter })-1)]
}

func (s series) last() sample { return s[len(s)-1] }

// inputRate is 0 over no time.
func (s series) inputRate(from, to float64) float64 {
	a, b := s.by(from), s.by(to)
	return perSecond(b.arrived-a.arrived, b.at-a.at)
}

func (s series) consumeRate(from, to float64) float64 {
	a, b := s.by(from), s.by(to)
	return perSecond(b.consumed-a.consumed, b.at-a.at)
}

// lagGrowth is the seconds of lag added each second, from commit to commit.
func (s series) lagGrowth(from float64) float64 {
	a, b := s.by(s.by(from).committedAt), s.by(s.last().committedAt)
	if b.at <= a.at {
		return 0
	}
	return (b.lag - a.lag) / (b.at - a.at)
}

func perSecond(count int64, seconds float64) float64 {
	if seconds <= 0 {
		return 0
	}
	return float64(count) / seconds
}

// median takes the upper of two middles, and is 0 of nothing. It sorts the values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func each[T, V any](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func sum[T any](items []T, value func(T) float64) (total float64) {
	for _, item := range items {
		total += value(item)
	}
	return total
}
