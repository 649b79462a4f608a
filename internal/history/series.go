package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// The bounds of a SeriesQuery.
const (
	DefaultPoints     = 721 // a day by two minutes, both ends included
	MaxPoints         = 10_000
	DefaultPartitions = 100
	MaxPartitions     = 2000
	// MaxCells bounds points times partitions. Partitions give way.
	MaxCells = 250_000
)

// SeriesQuery asks for one group's lag and rates.
type SeriesQuery struct {
	Cluster, Group string
	From, To       time.Time // both are needed, and both are included
	Points         int       // at most so many; 0 means DefaultPoints
	Partitions     int       // at most so many, the worst by peak lag; 0 means DefaultPartitions
}

// Series is one group over time, in columns as long as Times. A nil is unknown, or a gap.
// Each point holds the peak of a lag, the mean of a rate, and the lowest limit and member count.
type Series struct {
	Cluster     string  `json:"cluster"`
	Group       string  `json:"group"`
	StepSeconds float64 `json:"step_seconds"`
	// Times are when each point's step begins.
	Times      []time.Time `json:"times"`
	LagSeconds []*float64  `json:"lag_seconds"`
	// Complete is false where a sweep is missing or a partition was unknown: the true peak may be higher.
	Complete     []bool            `json:"complete"`
	LimitSeconds []*float64        `json:"limit_seconds"`
	InputRate    []*float64        `json:"input_rate"`
	ConsumeRate  []*float64        `json:"consume_rate"`
	Members      []*float64        `json:"members"`
	Partitions   []PartitionSeries `json:"partitions"`
	// PartitionsOmitted counts those past the query's bound.
	PartitionsOmitted int `json:"partitions_omitted"`
	// DamagedBlocks counts stored blocks that could not be read. They show as gaps.
	DamagedBlocks int `json:"damaged_blocks"`
	// Found is false when the history holds nothing of this group, in this range or any other.
	Found bool `json:"-"`
}

// PartitionSeries is one partition's columns.
type PartitionSeries struct {
	diagnose.Partition
	LagSeconds []*float64 `json:"lag_seconds"`
	// Complete is false where the lag was unknown for some or all of the step.
	Complete    []bool     `json:"complete"`
	LagOffsets  []*float64 `json:"lag_offsets"`
	InputRate   []*float64 `json:"input_rate"`
	ConsumeRate []*float64 `json:"consume_rate"`
}

// Series returns a group's history at the finest step that the query and the stored data allow.
func (s *Store) Series(ctx context.Context, q SeriesQuery) (*Series, error) {
	points, badPoints := bounded("points", q.Points, DefaultPoints, MaxPoints)
	room, badPartitions := bounded("partitions", q.Partitions, DefaultPartitions, MaxPartitions)
	if err := cmp.Or(checkRange(q.From, q.To), badPoints, badPartitions); err != nil {
		return nil, err
	}
	from, to := q.From.UnixMilli(), q.To.UnixMilli()
	series := &Series{Cluster: q.Cluster, Group: q.Group}
	err := s.read(ctx, func(t *txn) error {
		group, err := t.groupID(q.Cluster, q.Group)
		if err != nil {
			return err
		}
		series.Found = group != 0

		// The first pass picks the step and the partitions, so that the second holds only what is returned.
		seen := survey{peaks: map[diagnose.Partition]float64{}}
		if _, err := t.eachPoint(q.Cluster, group, newGrid(from, to, points, 0).start, to, seen.add); err != nil {
			return err
		}
		g := newGrid(from, to, points, max(seen.width, seen.interval))
		partitions := seen.worst(min(room, MaxCells/g.size))
		series.PartitionsOmitted = len(seen.peaks) - len(partitions)

		buckets := make([]point, g.size)
		series.DamagedBlocks, err = t.eachPoint(q.Cluster, group, g.start, to, func(p *point, _ int64) {
			if i, ok := g.bucket(p.first); ok {
				buckets[i].merge(p.over(partitions))
			}
		})
		series.fill(g, buckets, partitions)
		return err
	})
	if err != nil {
		return nil, err
	}
	return series, nil
}

// eachPoint visits a group's points that touch a range, each with the width that it was rolled up to.
// They come in order of time, unless the clock has stepped back.
func (t *txn) eachPoint(cluster string, group, from, to int64, visit func(p *point, width int64)) (damaged int, err error) {
	var width int64
	var block []byte
	open := func() error {
		if decode(block, func(p *point) {
			if p.last >= from && p.first <= to {
				visit(p, width)
			}
		}) != nil {
			damaged++
		}
		return nil
	}
	if err := t.each("SELECT width, block FROM chunks WHERE group_id = ? AND hour > ? AND hour <= ? ORDER BY hour",
		[]any{group, from - hour, to}, []any{&width, &block}, open); err != nil {
		return 0, err
	}
	err = t.each(`SELECT 0, block FROM `+unfolded+` AND group_id = ? ORDER BY time`,
		[]any{cluster, from, to, group}, []any{&width, &block}, open)
	return damaged, err
}

type survey struct {
	width    int64 // the widest
	interval int64 // the shortest, so that one slow sweep does not blur the rest
	peaks    map[diagnose.Partition]float64
}

func (s *survey) add(p *point, width int64) {
	s.width, s.interval = max(s.width, width), min(cmp.Or(s.interval, p.interval), p.interval)
	for i, partition := range p.partitions {
		lag := p.partition(i)[partitionLag].value
		if peak, seen := s.peaks[partition]; !seen || lag > peak {
			s.peaks[partition] = lag
		}
	}
}

// worst returns the partitions with the highest peaks, in the order of their names.
func (s *survey) worst(count int) []diagnose.Partition {
	partitions := slices.SortedFunc(maps.Keys(s.peaks), func(a, b diagnose.Partition) int {
		return cmp.Or(cmp.Compare(s.peaks[b], s.peaks[a]), comparePartitions(a, b))
	})
	partitions = partitions[:min(count, len(partitions))]
	slices.SortFunc(partitions, comparePartitions)
	return partitions
}

func (s *Series) fill(g grid, buckets []point, partitions []diagnose.Partition) {
	spans := make([]span, len(buckets))
	for i := range buckets {
		spans[i] = buckets[i].span
	}
	slots := g.slots(spans)
	numbers := func(column int, scale float64) []*float64 {
		values := make([]*float64, len(slots))
		for i, slot := range slots {
			if p := &buckets[slot.bucket]; p.sweeps > 0 {
				values[i] = p.stats[column].number(scale)
			}
		}
		return values
	}
	alwaysKnown := func(column int) []bool {
		values := make([]bool, len(slots))
		for i, slot := range slots {
			p := &buckets[slot.bucket]
			values[i] = slot.whole && p.stats[column].known == p.sweeps
		}
		return values
	}

	s.StepSeconds, s.Times = float64(g.step)/milli, g.times()
	s.LagSeconds, s.Complete = numbers(groupLag, milli), alwaysKnown(groupComplete)
	s.LimitSeconds, s.Members = numbers(groupLimit, milli), numbers(groupMembers, 1)
	s.InputRate, s.ConsumeRate = numbers(groupInput, milli), numbers(groupConsume, milli)
	s.Partitions = make([]PartitionSeries, len(partitions))
	for i, partition := range partitions {
		base := statCount(i)
		s.Partitions[i] = PartitionSeries{
			Partition:   partition,
			LagSeconds:  numbers(base+partitionLag, milli),
			Complete:    alwaysKnown(base + partitionLag),
			LagOffsets:  numbers(base+partitionOffsets, 1),
			InputRate:   numbers(base+partitionInput, milli),
			ConsumeRate: numbers(base+partitionConsume, milli),
		}
	}
}
