package plan

import (
	"math"
	"slices"
)

// Option is what some number of members would do.
type Option struct {
	Members int `json:"members"`
	// PeakLoad is the busiest member's input at the peak, as a share of its capacity.
	PeakLoad float64 `json:"peak_load"`
	// CatchUpSeconds is for the backlog, at the present input. It is nil if some member never clears its part.
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
}

// mostMembers is how many can have a partition. The range assignor deals out each topic from the first member.
func (f *Facts) mostMembers() (most int) {
	const mostSharing = 1000
	switch {
	case f.shared:
		return mostSharing
	case f.assignor != "range":
		return len(f.loads)
	}
	for _, loads := range f.byTopic() {
		most = max(most, len(loads))
	}
	return most
}

func (f *Facts) byTopic() (topics [][]load) {
	for rest := f.loads; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(l load) bool { return l.topic != rest[0].topic })
		if n < 0 {
			n = len(rest)
		}
		topics, rest = append(topics, rest[:n]), rest[n:]
	}
	return topics
}

type burden struct{ share, backlog float64 }

// deal gives members whole partitions, by count and not by load, as Kafka's assignors do.
func (f *Facts) deal(members int) []burden {
	if f.shared {
		return []burden{{1 / float64(members), float64(f.BacklogOffsets) / float64(members)}}
	}
	burdens, dealt := make([]burden, members), 0
	for _, loads := range f.byTopic() {
		each, extra := len(loads)/members, len(loads)%members
		for i, l := range loads {
			member := dealt % members
			if dealt++; f.assignor == "range" && i < extra*(each+1) {
				member = i / (each + 1)
			} else if f.assignor == "range" {
				member = (i - extra) / each
			}
			burdens[member].share += f.shareOf(l)
			burdens[member].backlog += l.backlog
		}
	}
	return burdens
}

// option lets a member's partitions share its time, so that it is done when the last of them is.
func (f *Facts) option(members int) Option {
	o, longest := Option{Members: members}, 0.0
	for _, b := range f.deal(members) {
		o.PeakLoad = max(o.PeakLoad, round(b.share*f.PeakInputRate / *f.MemberCapacity))
		if b.backlog > 0 {
			longest = max(longest, b.backlog/max(0, *f.MemberCapacity-b.share*f.InputRate))
		}
	}
	if !math.IsInf(longest, 0) {
		o.CatchUpSeconds = new(round(longest))
	}
	return o
}

// holdsPeak asks for time to spare, unless the capacity is only what has been done already.
func (f *Facts) holdsPeak(o Option) bool {
	doneAlready := o.PeakLoad == 1 || f.keepingUp && o.Members == f.Members && f.PeakInputRate <= f.InputRate
	return o.PeakLoad < 1 || f.CapacitySource == LowerBound && doneAlready
}

func (f *Facts) clearsInTime(o Option) bool {
	return o.CatchUpSeconds != nil && *o.CatchUpSeconds <= f.LimitSeconds
}

func round(x float64) float64 { return math.Round(x*100) / 100 }
