// Package plan works out the members and partitions that a group needs. It has no I/O and no clock.
//
// The JSON names in this package are a public contract: add, never rename.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// RateSpan is the longest that a diagnosis usually takes its rates over.
const RateSpan = 2 * time.Minute

const leastRateSpan = 30 * time.Second

// Source says how far a figure can be trusted.
type Source string

// The sources.
const (
	Measured   Source = "measured"    // just now
	History    Source = "history"     // by a server, earlier
	LowerBound Source = "lower_bound" // from members that had time to spare
	Given      Source = "flag"
	Unknown    Source = "unknown"
)

// Facts are what a plan rests on. Rates are in offsets a second.
type Facts struct {
	Group      string  `json:"group"`
	Members    int     `json:"members"`
	Partitions int     `json:"partitions"`
	InputRate  float64 `json:"input_rate"`

	PeakInputRate float64 `json:"peak_input_rate"`
	PeakSource    Source  `json:"peak_source"`
	// MemberCapacity is nil if its source is Unknown.
	MemberCapacity *float64 `json:"member_capacity"`
	CapacitySource Source   `json:"capacity_source"`
	// BacklogOffsets is 0 while the group keeps up, whatever its commit interval leaves.
	BacklogOffsets int64   `json:"backlog_offsets"`
	LimitSeconds   float64 `json:"limit_seconds"`

	loads     []load  // in the order of topic and number
	allInput  float64 // of the loads, which differs from InputRate by their rounding
	assignor  string
	shared    bool // members share each partition
	keepingUp bool
	onLibrary bool
	doubts    []string
	findings  []diagnose.Finding
}

type load struct {
	topic          string
	input, backlog float64
}

// Gather takes the facts from a diagnosis and the sweep that it ended with. The events are those of the last RateSpan, or more.
func Gather(r *diagnose.Report, g *lag.Group, assignor string, events []diagnose.Event) (*Facts, error) {
	if r.InputRate == nil || r.Members == nil {
		return nil, errors.New("the group's rates are unknown: " + cmp.Or(r.Reason, "it has been measured only once"))
	}
	f := &Facts{
		Group: r.Group, Members: *r.Members, Partitions: len(r.Partitions), InputRate: *r.InputRate, LimitSeconds: r.LimitSeconds,
		PeakInputRate: *r.InputRate, PeakSource: Measured, CapacitySource: Unknown,
		assignor: assignor, shared: g.Type == lag.Share, findings: r.Findings,
		keepingUp: r.Trend == diagnose.KeepingUp && *r.ConsumeRate > 0,
	}
	measured := map[diagnose.Partition]lag.Partition{}
	for _, p := range g.Partitions {
		measured[diagnose.Partition{Topic: p.Topic, Number: p.Partition}] = p
	}
	done := map[string]float64{} // by member
	var uncommitted int64
	for _, flow := range r.Partitions {
		p, l := measured[flow.Partition], load{topic: flow.Topic, input: *flow.InputRate}
		if left := cmp.Or(p.UnfinishedOffsets, flow.LagOffsets); left == nil {
			return nil, errors.New("the backlog of " + flow.String() + " is unknown: " + p.Reason)
		} else if !f.keepingUp {
			l.backlog, f.BacklogOffsets = float64(*left), f.BacklogOffsets+*left
			if p.Committed == nil && !f.shared {
				uncommitted += *left
			}
		}
		f.onLibrary = f.onLibrary || p.UnfinishedOffsets != nil
		if f.loads, f.allInput = append(f.loads, l), f.allInput+l.input; p.Owner != nil {
			done[p.Owner.MemberID] += *flow.ConsumeRate
		}
	}
	if uncommitted > 0 {
		f.doubts = append(f.doubts, fmt.Sprintf("The backlog is an upper bound: it counts %s where the group has never committed, which it skips if it starts at the latest.",
			show.Count(uncommitted, "offset")))
	}
	if slices.ContainsFunc(events, func(e diagnose.Event) bool { return movesPartitions(e, r.Time) }) {
		f.doubts = append(f.doubts, "The group has just rebalanced, so its present rates may be the work of other members. Plan again in two minutes.")
	} else if f.Members > 0 {
		for _, rate := range done {
			f.SawAtLeast(rate)
		}
		f.SawAtLeast(*r.ConsumeRate / float64(f.Members))
	}
	f.evenOutChance(min(r.WatchedSeconds, leastRateSpan.Seconds()))
	if r.MemberCapacity != nil {
		f.SetCapacity(*r.MemberCapacity, Measured)
	}
	return f, nil
}

func movesPartitions(e diagnose.Event, now time.Time) bool {
	return (e.Kind == diagnose.Rebalanced || e.Kind == diagnose.MemberLeft || e.Kind == diagnose.MemberJoined) && now.Sub(*cmp.Or(e.Until, &e.Time)) < RateSpan
}

// evenOutChance keeps the few records of a quiet hour from passing for the skew of the peak.
func (f *Facts) evenOutChance(seconds float64) {
	const enoughEach = 30
	for _, loads := range f.byTopic() {
		var mean, most float64
		for _, l := range loads {
			mean, most = mean+l.input/float64(len(loads)), max(most, l.input)
		}
		if each := mean * seconds; each < enoughEach && most >= hotSkew*mean && most > 0 && most*seconds <= each+4*math.Sqrt(each)+3 {
			for i := range loads {
				loads[i].input = mean
			}
			f.doubts = append(f.doubts, fmt.Sprintf("Too few records arrived to show the skew of %s, so it is taken to be even: see keepup keys %s", loads[0].topic, show.Operand(loads[0].topic)))
		}
	}
}

// OnLibrary reports whether the group is on Keepup's library.
func (f *Facts) OnLibrary() bool { return f.onLibrary }

// SetCapacity says what one member gets done at full stretch.
func (f *Facts) SetCapacity(rate float64, source Source) {
	f.MemberCapacity, f.CapacitySource = new(round(rate)), source
}

// SawAtLeast raises a lower bound on the capacity, while nothing better is known.
func (f *Facts) SawAtLeast(rate float64) {
	if f.CapacitySource == Unknown && round(rate) > 0 || f.CapacitySource == LowerBound && rate > *f.MemberCapacity {
		f.SetCapacity(rate, LowerBound)
	}
}

// NeedsCapacity reports whether no member has been seen at full stretch.
func (f *Facts) NeedsCapacity() bool {
	return f.CapacitySource == Unknown || f.CapacitySource == LowerBound
}

// Topics returns those that the group reads, in order.
func (f *Facts) Topics() (topics []string) {
	for _, l := range f.loads {
		topics = append(topics, l.topic)
	}
	return slices.Compact(topics)
}

// shareOf is a partition's part of the input. With none to go by, the partitions are taken to be equal.
func (f *Facts) shareOf(l load) float64 {
	if f.allInput == 0 {
		return 1 / float64(len(f.loads))
	}
	return l.input / f.allInput
}
