package history

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"
)

// The bounds of a SparklineQuery.
const (
	// SparklineReach is how far back sparklines go. Older times are gaps.
	SparklineReach         = 6 * time.Hour
	DefaultSparklinePoints = 61 // an hour by the minute, both ends included
	MaxSparklinePoints     = 121
	MaxSparklines          = 10_000
)

// SparklineQuery asks for the recent lag of every group of a cluster.
type SparklineQuery struct {
	Cluster  string
	From, To time.Time // both are needed, and both are included
	Points   int       // at most so many; 0 means DefaultSparklinePoints
}

// Sparklines has a line for each group that was seen in the range, in the order of their names.
type Sparklines struct {
	Cluster     string      `json:"cluster"`
	StepSeconds float64     `json:"step_seconds"`
	Times       []time.Time `json:"times"`
	Groups      []Sparkline `json:"groups"`
	// Truncated says that there were over MaxSparklines groups. Those seen last are kept.
	Truncated bool `json:"truncated"`
}

// Sparkline has the columns of the same names in Series.
type Sparkline struct {
	Group      string     `json:"group"`
	LagSeconds []*float64 `json:"lag_seconds"`
	Complete   []bool     `json:"complete"`
}

type spark struct {
	lag   stat
	whole int64 // sweeps at which the group was complete
}

// Sparklines reads one row a sweep, however many groups there are.
func (s *Store) Sparklines(ctx context.Context, q SparklineQuery) (*Sparklines, error) {
	points, badPoints := bounded("points", q.Points, DefaultSparklinePoints, MaxSparklinePoints)
	if err := cmp.Or(checkRange(q.From, q.To), badPoints); err != nil {
		return nil, err
	}
	from, to := q.From.UnixMilli(), q.To.UnixMilli()
	result := &Sparklines{Cluster: q.Cluster, Groups: []Sparkline{}}
	err := s.read(ctx, func(t *txn) error {
		const sweeps = " FROM sweeps WHERE cluster = ? AND time BETWEEN ? AND ?"
		var at, interval int64
		if err := t.one("SELECT ifnull(min(interval), 0)"+sweeps, []any{q.Cluster, from, to}, &interval); err != nil {
			return err
		}
		g := newGrid(from, to, points, interval)
		spans, lines := make([]span, g.size), map[int64][]spark{}
		var lags []byte
		if err := t.each("SELECT time, interval, lags"+sweeps+" ORDER BY time DESC",
			[]any{q.Cluster, g.start, to}, []any{&at, &interval, &lags}, func() error {
				i, _ := g.bucket(at)
				spans[i].merge(span{first: at, last: at, interval: interval, sweeps: 1})
				decodeLags(lags, func(group int64, seen spark) {
					line := lines[group]
					if line == nil {
						if len(lines) == MaxSparklines {
							result.Truncated = true
							return
						}
						line = make([]spark, g.size)
						lines[group] = line
					}
					line[i].lag.merge(seen.lag, highest)
					line[i].whole += seen.whole
				})
				return nil
			}); err != nil {
			return err
		}
		byName := make(map[string][]spark, len(lines))
		for id, line := range lines {
			var name string
			if err := t.each("SELECT name FROM groups WHERE id = ?", []any{id}, []any{&name}, func() error {
				byName[name] = line
				return nil
			}); err != nil {
				return err
			}
		}
		result.fill(g, spans, byName)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (s *Sparklines) fill(g grid, spans []span, lines map[string][]spark) {
	s.StepSeconds, s.Times = float64(g.step)/milli, g.times()
	slots := g.slots(spans)
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		sparks := lines[name]
		line := Sparkline{Group: name, LagSeconds: make([]*float64, g.size), Complete: make([]bool, g.size)}
		for i, slot := range slots {
			line.LagSeconds[i] = sparks[slot.bucket].lag.number(milli)
			line.Complete[i] = slot.whole && sparks[slot.bucket].whole == spans[slot.bucket].sweeps
		}
		s.Groups = append(s.Groups, line)
	}
}

// encodeLags packs the lag of every group at one sweep. The samples are in the order of their ids.
func encodeLags(samples []sample) []byte {
	var e encoder
	var previous int64
	for _, s := range samples {
		id, lag := uint64(s.group-previous)<<1, uint64(0)
		if s.whole {
			id |= 1
		}
		if s.lag.known > 0 {
			lag = 1 + zigzag(int64(math.Round(s.lag.value)))
		}
		e.put(id, lag)
		previous = s.group
	}
	return seal(e.data)
}

// decodeLags visits nothing of a damaged row, which leaves every group unknown at that sweep.
func decodeLags(lags []byte, visit func(group int64, seen spark)) {
	var group int64
	for c := unseal(lags); len(c.data) > 0; {
		id, lag := c.uvarint(), c.uvarint()
		group += int64(id >> 1)
		seen := spark{whole: int64(id & 1)}
		if lag > 0 {
			seen.lag = stat{value: float64(unzigzag(lag - 1)), known: 1}
		}
		if !c.bad {
			visit(group, seen)
		}
	}
}
