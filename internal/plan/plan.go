package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	mostOptions = 12
	// hotSkew is how many times its topic's mean input makes a partition's key worth a look.
	hotSkew = 1.5
)

// Assumptions are what the user expects.
type Assumptions struct {
	// Growth is what the input is multiplied by in a year. Zero is none.
	Growth  float64
	Horizon time.Duration
	// Outage replaces the present backlog with what that long a stop at the peak would leave.
	Outage time.Duration
}

// Plan is the answer. Without a capacity it has only its facts.
type Plan struct {
	Facts
	OutageSeconds float64 `json:"outage_seconds,omitempty"`
	// MostMembers is how many can have a partition. It is nil for a share group.
	MostMembers *int `json:"most_members"`
	// MembersForPeak and MembersForBacklog are the fewest that will do, or nil if no number will.
	MembersForPeak    *int `json:"members_for_peak"`
	MembersForBacklog *int `json:"members_for_backlog"`
	// CatchUpSeconds is what MembersForBacklog take or, if that is nil, MostMembers.
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
	Options        []Option `json:"options"`
	Future         *Future  `json:"future"`
	Notes          []string `json:"notes"`
}

// Future is what the peak needs after growth.
type Future struct {
	HorizonSeconds float64      `json:"horizon_seconds"`
	GrowthFactor   float64      `json:"growth_factor"`
	PeakInputRate  float64      `json:"peak_input_rate"`
	Members        int          `json:"members"`
	Topics         []TopicNeeds `json:"topics"`
}

// TopicNeeds is the partitions that keep a topic's busiest within what one member does, at its present skew.
type TopicNeeds struct {
	Topic            string  `json:"topic"`
	Partitions       int     `json:"partitions"`
	PartitionsNeeded int     `json:"partitions_needed"`
	Skew             float64 `json:"skew"`
}

// Make works out a plan.
func Make(facts *Facts, a Assumptions) *Plan {
	p := &Plan{Facts: *facts, OutageSeconds: a.Outage.Seconds(), Options: []Option{}, Notes: append([]string{}, facts.doubts...)}
	if !p.shared {
		p.MostMembers = new(p.mostMembers())
	}
	if a.Outage > 0 {
		p.loads, p.BacklogOffsets = slices.Clone(p.loads), int64(p.PeakInputRate*p.OutageSeconds)
		for i, l := range p.loads {
			p.loads[i].backlog = p.shareOf(l) * p.PeakInputRate * p.OutageSeconds
		}
	}
	p.noteOtherCauses()
	if p.MemberCapacity != nil {
		p.chooseMembers()
		p.foresee(a)
	}
	return p
}

func (p *Plan) chooseMembers() {
	var all []Option
	for members := 1; members <= p.mostMembers(); members++ {
		o := p.option(members)
		if all = append(all, o); p.MembersForPeak == nil && p.holdsPeak(o) {
			p.MembersForPeak = &o.Members
		}
		if p.MembersForBacklog == nil {
			if p.CatchUpSeconds = o.CatchUpSeconds; p.clearsInTime(o) {
				p.MembersForBacklog = &o.Members
			}
		}
	}
	if p.BacklogOffsets == 0 {
		p.MembersForBacklog = p.MembersForPeak
	}
	named := []int{p.Members, *cmp.Or(p.MembersForPeak, new(len(all))), *cmp.Or(p.MembersForBacklog, new(len(all)))}
	// Beside those, only counts that do clearly better than the last are worth a row.
	const better = 0.85
	for _, o := range all {
		improves := len(p.Options) == 0 || o.PeakLoad < better*p.Options[len(p.Options)-1].PeakLoad
		if slices.Contains(named, o.Members) || improves && o.Members >= slices.Min(named) && len(p.Options) < mostOptions-len(named) {
			p.Options = append(p.Options, o)
		}
	}
}

func (p *Plan) foresee(a Assumptions) {
	factor := math.Pow(cmp.Or(a.Growth, 1), a.Horizon.Hours()/Year.Hours())
	peak := p.PeakInputRate * factor
	membersFor := func(rate float64) int {
		return int(min(max(1, math.Ceil(round(rate / *p.MemberCapacity))), math.MaxInt32))
	}
	p.Future = &Future{HorizonSeconds: a.Horizon.Seconds(), GrowthFactor: round(factor), PeakInputRate: round(peak), Members: membersFor(peak)}
	for _, loads := range p.byTopic() {
		var share, busiest float64
		for _, l := range loads {
			share, busiest = share+p.shareOf(l), max(busiest, p.shareOf(l))
		}
		needs := TopicNeeds{Topic: loads[0].topic, Partitions: len(loads), PartitionsNeeded: 1, Skew: 1}
		if share > 0 && !p.shared {
			needs.Skew = round(busiest / share * float64(len(loads)))
			needs.PartitionsNeeded = membersFor(peak * share * needs.Skew)
		}
		if p.Future.Topics = append(p.Future.Topics, needs); needs.Skew >= hotSkew && needs.PartitionsNeeded > needs.Partitions {
			p.note("The busiest partition of %s gets %.1f times the mean. If one key is the cause, no number of partitions will help: keepup keys %s",
				needs.Topic, needs.Skew, show.Operand(needs.Topic))
		}
	}
}

// noteOtherCauses keeps a plan from passing for the cure of a fault that is not about capacity.
func (p *Plan) noteOtherCauses() {
	for _, f := range p.findings {
		switch f.Cause {
		case diagnose.DeadLetters, diagnose.IdleMembers, diagnose.RetentionRisk, diagnose.RetentionLoss:
		default:
			if f.Severity != diagnose.Info && !slices.Contains(ShortOfCapacity, f.Cause) {
				p.note("The group has a fault that more members may not mend: %s See keepup why %s", f.Summary, show.Operand(p.Group))
			}
		}
	}
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}
