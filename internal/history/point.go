package history

import (
	"cmp"
	"math"
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// point is what one or more sweeps saw of one group. Roll-ups and queries both merge points.
type point struct {
	span
	partitions []diagnose.Partition // in order; shared between points, so never changed
	// stats has the group's columns, then those of each partition.
	stats []stat
}

// The columns, in their stored order.
const (
	groupLag = iota
	groupLimit
	groupInput
	groupConsume
	groupMembers
	groupComplete // holds no value: it is known when the group is complete
	groupColumns
)

const (
	partitionLag = iota
	partitionOffsets
	partitionInput
	partitionConsume
	partitionColumns
)

// milli scales seconds and rates to the whole numbers that are stored.
const milli = 1000

// span is the time that a point stands for, in milliseconds.
type span struct {
	first, last int64 // of its sweeps
	interval    int64 // the longest
	sweeps      int64
	broken      bool // a sweep is missing between first and last
}

// overdue reports whether a wait between sweeps is more than jitter explains.
func overdue(wait, interval int64) bool { return wait > interval+interval/2 }

// apart reports whether a sweep is missing between two spans, whichever comes first.
func (s span) apart(other span) bool {
	return overdue(max(other.first-s.last, s.first-other.last), max(s.interval, other.interval))
}

func (s *span) merge(other span) {
	if s.sweeps == 0 {
		*s = other
		return
	}
	*s = span{
		first: min(s.first, other.first), last: max(s.last, other.last), interval: max(s.interval, other.interval),
		sweeps: s.sweeps + other.sweeps, broken: s.broken || other.broken || s.apart(other),
	}
}

// stat sums up one number over the sweeps in which it was known. The zero value is unknown.
type stat struct {
	value float64
	known int64
}

// maxValue is the largest number up to which a float64 holds every whole one.
const maxValue = 1 << 53

func measured[T int | int64 | float64](value *T, scale float64) stat {
	if value == nil || math.IsNaN(float64(*value)) || math.IsInf(float64(*value), 0) {
		return stat{}
	}
	return stat{value: min(max(float64(*value)*scale, -maxValue), maxValue), known: 1}
}

func (s stat) number(scale float64) *float64 {
	if s.known == 0 {
		return nil
	}
	return new(math.Round(s.value) / scale)
}

// rule is how a column's values are merged.
type rule int

const (
	highest rule = iota
	lowest
	mean
)

var (
	groupRules     = [groupColumns]rule{groupLimit: lowest, groupInput: mean, groupConsume: mean, groupMembers: lowest}
	partitionRules = [partitionColumns]rule{partitionInput: mean, partitionConsume: mean}
)

func (s *stat) merge(other stat, by rule) {
	switch {
	case other.known == 0:
	case s.known == 0:
		s.value = other.value
	case by == highest:
		s.value = max(s.value, other.value)
	case by == lowest:
		s.value = min(s.value, other.value)
	default:
		s.value += (other.value - s.value) * float64(other.known) / float64(s.known+other.known)
	}
	s.known += other.known
}

func statCount(partitions int) int { return groupColumns + partitions*partitionColumns }

// partition returns the columns of the i-th partition.
func (p *point) partition(i int) []stat { return p.stats[statCount(i):statCount(i+1)] }

func comparePartitions(a, b diagnose.Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
}

func newPoint(sweep span, r *diagnose.Report) *point {
	flows := slices.Clone(r.Partitions)
	slices.SortFunc(flows, func(a, b diagnose.Flow) int { return comparePartitions(a.Partition, b.Partition) })
	flows = slices.CompactFunc(flows, func(a, b diagnose.Flow) bool { return a.Partition == b.Partition })

	p := &point{span: sweep, partitions: make([]diagnose.Partition, len(flows)), stats: make([]stat, statCount(len(flows)))}
	p.stats[groupLag] = measured(r.LagSeconds, milli)
	p.stats[groupLimit] = measured(&r.LimitSeconds, milli)
	p.stats[groupInput] = measured(r.InputRate, milli)
	p.stats[groupConsume] = measured(r.ConsumeRate, milli)
	p.stats[groupMembers] = measured(r.Members, 1)
	if r.Complete {
		p.stats[groupComplete].known = p.stats[groupLag].known
	}
	for i, flow := range flows {
		p.partitions[i] = flow.Partition
		stats := p.partition(i)
		stats[partitionLag] = measured(flow.LagSeconds, milli)
		stats[partitionOffsets] = measured(flow.LagOffsets, 1)
		stats[partitionInput] = measured(flow.InputRate, milli)
		stats[partitionConsume] = measured(flow.ConsumeRate, milli)
	}
	return p
}

// merge adds another point's sweeps. A partition that only one of them has was unknown in the other.
func (p *point) merge(other *point) {
	if p.sweeps == 0 {
		*p = point{span: other.span, partitions: other.partitions, stats: append(p.stats[:0], other.stats...)}
		return
	}
	if !slices.Equal(p.partitions, other.partitions) {
		both := slices.Concat(p.partitions, other.partitions)
		slices.SortFunc(both, comparePartitions)
		both = slices.Compact(both)
		*p, other = *p.over(both), other.over(both)
	}
	p.span.merge(other.span)
	for i, by := range groupRules {
		p.stats[i].merge(other.stats[i], by)
	}
	for i := groupColumns; i < len(p.stats); i++ {
		p.stats[i].merge(other.stats[i], partitionRules[(i-groupColumns)%partitionColumns])
	}
}

// over returns the point with just these partitions, which are in order.
func (p *point) over(partitions []diagnose.Partition) *point {
	if slices.Equal(p.partitions, partitions) {
		return p
	}
	result := &point{span: p.span, partitions: partitions, stats: make([]stat, statCount(len(partitions)))}
	copy(result.stats, p.stats[:groupColumns])
	for i, partition := range partitions {
		if j, found := slices.BinarySearchFunc(p.partitions, partition, comparePartitions); found {
			copy(result.partition(i), p.partition(j))
		}
	}
	return result
}
