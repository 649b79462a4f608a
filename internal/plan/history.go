package plan

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// busyLag is more than a commit interval explains.
const busyLag = 15

// Series is the part of a server's history that a plan uses, as its API gives it.
type Series struct {
	StepSeconds float64    `json:"step_seconds"`
	InputRate   []*float64 `json:"input_rate"`
	ConsumeRate []*float64 `json:"consume_rate"`
	Members     []*float64 `json:"members"`
	Partitions  []struct {
		LagSeconds []*float64 `json:"lag_seconds"`
	} `json:"partitions"`
}

// ShortOfCapacity lists the causes during which members are at full stretch.
var ShortOfCapacity = []diagnose.Cause{diagnose.SlowConsumers, diagnose.PartitionCeiling, diagnose.Burst}

// AddPast takes the peak input, and the most that a member has done, from a long series. It returns the seconds that it has data for.
func (f *Facts) AddPast(s *Series) (seconds float64) {
	for i, input := range s.InputRate {
		if input == nil {
			continue
		}
		seconds += s.StepSeconds
		f.PeakInputRate, f.PeakSource = max(f.PeakInputRate, round(*input)), History
		if rate, ok := f.perMember(s, i); ok {
			f.SawAtLeast(rate)
		}
	}
	return max(0, seconds-s.StepSeconds) // the first and the last step are only partly covered
}

// AddIncident takes the capacity from the series of a time when the group was short of it.
func (f *Facts) AddIncident(s *Series) {
	var rates []float64
	for i := range s.InputRate {
		if rate, ok := f.perMember(s, i); ok && rate > 0 && s.allBusy(i) {
			rates = append(rates, rate)
		}
	}
	if slices.Sort(rates); len(rates) > 0 {
		f.SetCapacity(rates[len(rates)/2], History)
	}
}

// perMember passes over a change of members, as a point has the lowest count of its step.
func (f *Facts) perMember(s *Series, i int) (rate float64, ok bool) {
	if i >= min(len(s.Members), len(s.ConsumeRate)) || s.ConsumeRate[i] == nil || s.Members[i] == nil || *s.Members[i] == 0 {
		return 0, false
	}
	members := *s.Members[i]
	for _, near := range s.Members[max(0, i-1):min(len(s.Members), i+2)] {
		if near == nil || *near != members {
			return 0, false
		}
	}
	// A rate is a mean of the time before it, and so is partly the work of the members that there were.
	for back := i - 2; back >= 0 && float64(i-back-1)*s.StepSeconds < RateSpan.Seconds(); back-- {
		if earlier := s.Members[back]; earlier != nil && *earlier != members {
			return 0, false
		}
	}
	if !f.shared {
		members = min(members, float64(f.Partitions))
	}
	return *s.ConsumeRate[i] / members, true
}

func (s *Series) allBusy(i int) bool {
	for _, p := range s.Partitions {
		if i >= len(p.LagSeconds) || p.LagSeconds[i] == nil || *p.LagSeconds[i] < busyLag {
			return false
		}
	}
	return len(s.Partitions) > 0
}
