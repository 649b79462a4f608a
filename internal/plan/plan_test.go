package plan_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/plan"
)

type situation struct {
	topics   map[string][]float64 // each partition's input
	backlog  int64                // of each partition; with none, the group keeps up
	members  int
	capacity float64 // zero when it was not seen
	assignor string
	kind     string
	edit     func(*diagnose.Report, *lag.Group)
	events   []diagnose.Event
}

func (s situation) facts(t *testing.T) *plan.Facts {
	r := &diagnose.Report{Group: "shipping", Members: &s.members, LimitSeconds: 100, InputRate: new(0.0), ConsumeRate: new(0.0), Trend: diagnose.KeepingUp, WatchedSeconds: 30}
	g := &lag.Group{Type: s.kind}
	for _, topic := range []string{"orders", "returns"} {
		for i, input := range s.topics[topic] {
			*r.InputRate, *r.ConsumeRate = *r.InputRate+input, *r.ConsumeRate+input
			r.Partitions = append(r.Partitions, diagnose.Flow{
				Partition: diagnose.Partition{Topic: topic, Number: int32(i)}, InputRate: &input, ConsumeRate: &input, LagOffsets: new(max(3, s.backlog)),
			})
			g.Partitions = append(g.Partitions, lag.Partition{Topic: topic, Partition: int32(i), Committed: new(int64), Owner: &lag.Owner{MemberID: fmt.Sprint(i % s.members)}})
		}
	}
	if s.backlog > 0 {
		r.Trend = diagnose.NotGaining
	}
	if s.capacity > 0 {
		r.MemberCapacity = &s.capacity
	}
	if s.edit != nil {
		s.edit(r, g)
	}
	facts, err := plan.Gather(r, g, s.assignor, s.events)
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

func orders(inputs ...float64) map[string][]float64 { return map[string][]float64{"orders": inputs} }

func text[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

func TestMembersNeeded(t *testing.T) {
	even := orders(slices.Repeat([]float64{10}, 12)...)
	two := map[string][]float64{"orders": {30, 30}, "returns": {30, 30}}
	for name, c := range map[string]struct {
		situation
		outage time.Duration
		want   string // members for the peak, for the backlog, and the time that those take
	}{
		"behind":                        {situation{topics: even, backlog: 1000, members: 2, capacity: 50}, 0, "3 6 66.67"},
		"five would gain nothing":       {situation{topics: even, members: 2, capacity: 25}, 0, "6 6 0"},
		"exactly full is not enough":    {situation{topics: even, backlog: 10, members: 2, capacity: 60}, 0, "3 3 2"},
		"a backlog that is too large":   {situation{topics: even, backlog: 9000, members: 2, capacity: 50}, 0, "3 - 225"},
		"a hot partition":               {situation{topics: orders(80, 5, 5), backlog: 100, members: 3, capacity: 50}, 0, "- - -"},
		"range keeps neighbours":        {situation{topics: orders(30, 30, 5, 5), backlog: 1, members: 1, capacity: 50, assignor: "range"}, 0, "4 4 0.15"},
		"others deal them out":          {situation{topics: orders(30, 30, 5, 5), backlog: 1, members: 1, capacity: 50}, 0, "2 2 0.4"},
		"range stops at the largest":    {situation{topics: two, backlog: 1, members: 1, capacity: 50, assignor: "range"}, 0, "- - -"},
		"a share group has no ceiling":  {situation{topics: orders(120), backlog: 8000, members: 1, capacity: 50, kind: lag.Share}, 0, "3 4 100"},
		"an outage":                     {situation{topics: even, members: 3, capacity: 50}, 100 * time.Second, "3 6 66.67"},
		"what it does is a lower bound": {situation{topics: even, members: 4}, 0, "4 4 0"},
		"an idle group":                 {situation{topics: orders(0, 0), members: 1}, 0, "- - -"},
	} {
		p := plan.Make(c.facts(t), plan.Assumptions{Outage: c.outage, Horizon: plan.Year})
		if got := text(p.MembersForPeak) + " " + text(p.MembersForBacklog) + " " + text(p.CatchUpSeconds); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestGrowthCompoundsAndSkewNeedsMorePartitions(t *testing.T) {
	facts := situation{topics: map[string][]float64{"orders": {10, 10, 10, 10}, "returns": {30, 0, 0}}, members: 2, capacity: 50}.facts(t)
	facts.PeakInputRate = 140
	p := plan.Make(facts, plan.Assumptions{Growth: 2, Horizon: 2 * plan.Year})
	if got := fmt.Sprint(*p.Future); got != "{6.3072e+07 4 560 12 [{orders 4 7 1} {returns 3 15 3}]}" || !strings.Contains(p.Notes[0], "keepup keys returns") {
		t.Errorf("got %s, %q", got, p.Notes)
	}
}

func TestWorkOfMembersThatLeftIsNoLowerBound(t *testing.T) {
	left := situation{topics: orders(10, 10, 10, 10), members: 1, events: []diagnose.Event{{Kind: diagnose.MemberLeft}}}
	facts := left.facts(t)
	if p := plan.Make(facts, plan.Assumptions{}); p.MemberCapacity != nil || !strings.Contains(p.Notes[0], "just rebalanced") {
		t.Errorf("got %+v", p)
	}
	facts.AddPast(&plan.Series{StepSeconds: 10, InputRate: column(40, 40, 40, 40, 40, 40), ConsumeRate: column(40, 40, 40, 30, 20, 10), Members: column(4, 4, 1, 1, 1, 1)})
	if *facts.MemberCapacity != 10 {
		t.Errorf("a member does at least %v", *facts.MemberCapacity)
	}
	left.events[0].Time = left.events[0].Time.Add(-time.Hour)
	if got := left.facts(t).MemberCapacity; text(got) != "40" {
		t.Errorf("an hour later, a member does at least %v", text(got))
	}
}

func TestFewRecordsDoNotDecideTheSkewOfThePeak(t *testing.T) {
	for first, want := range map[float64]string{0.07: "2", 2: "-"} {
		facts := situation{topics: orders(first, 0, 0, 0), members: 1, capacity: 60}.facts(t)
		facts.PeakInputRate = 100
		if p := plan.Make(facts, plan.Assumptions{}); text(p.MembersForPeak) != want || strings.Contains(p.Notes[0], "taken to be even") != (want == "2") {
			t.Errorf("at %v a second: %s members, %q", first, text(p.MembersForPeak), p.Notes)
		}
	}
}

func TestRoundedRatesStillShareOutTheWholePeak(t *testing.T) {
	facts := situation{topics: orders(0.01, 0.01), members: 1, capacity: 60, edit: func(r *diagnose.Report, _ *lag.Group) { *r.InputRate = 0.03 }}.facts(t)
	facts.PeakInputRate = 90
	if p := plan.Make(facts, plan.Assumptions{}); p.Options[0].PeakLoad != 1.5 {
		t.Errorf("got %+v", p.Options)
	}
}

func TestBacklogWithoutACommitIsAnUpperBound(t *testing.T) {
	s := situation{topics: orders(5, 5), backlog: 700, members: 1, edit: func(_ *diagnose.Report, g *lag.Group) {
		g.Partitions[0].UnfinishedOffsets, g.Partitions[1].Committed = new(int64(50)), nil
	}}
	if p := plan.Make(s.facts(t), plan.Assumptions{}); p.BacklogOffsets != 750 || !p.OnLibrary() || !strings.Contains(p.Notes[0], "upper bound: it counts 700 offsets") {
		t.Errorf("got %+v", p)
	}
}

func column(values ...float64) (all []*float64) {
	for _, value := range values {
		if all = append(all, &value); value < 0 {
			all[len(all)-1] = nil
		}
	}
	return all
}

func TestHistoryGivesThePeakAndTheCapacityOfATimeAtFullStretch(t *testing.T) {
	facts := situation{topics: orders(5, 5), members: 2}.facts(t)
	s := &plan.Series{
		StepSeconds: 60, InputRate: column(10, 300, -1, 90, 90, 90, 90, 90),
		ConsumeRate: column(10, 70, -1, 80, 84, 82, 160, 60), Members: column(2, 2, 2, 2, 2, 2, 2, 4),
	}
	if seconds := facts.AddPast(s); seconds != 360 || facts.PeakInputRate != 300 || *facts.MemberCapacity != 42 || facts.CapacitySource != plan.LowerBound {
		t.Errorf("after %v s: %+v", seconds, facts)
	}
	s.Partitions = slices.Grow(s.Partitions, 2)[:2]
	s.Partitions[0].LagSeconds, s.Partitions[1].LagSeconds = column(1, 60, -1, 60, 60, 60, 60, 60), column(1, 2, -1, 60, 60, 60, 60, 60)
	if facts.AddIncident(s); *facts.MemberCapacity != 41 || facts.CapacitySource != plan.History {
		t.Errorf("capacity %v from %s", *facts.MemberCapacity, facts.CapacitySource)
	}
}

func TestGrowthAndSpans(t *testing.T) {
	for given, want := range map[string]float64{"50%": 1.5, "+0%": 1, "2x": 2, "2.5x/year": 2.5, "5%/month": 1.7959, "2": 0, "0.5x": 0, "-5%": 0, "9x/week": 0, "": 0} {
		if got, err := plan.ParseGrowth(given); math.Abs(got-want) > 1e-4 || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", given, got, err)
		}
	}
	for given, want := range map[string]time.Duration{"2y": 2 * plan.Year, "18mo": plan.Year * 3 / 2, "1.5d": 36 * time.Hour, "12h": 12 * time.Hour, "2": 0, "0y": 0, "999y": 0} {
		if got, err := plan.ParseSpan(given); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", given, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("5%/month")
	f.Add(strings.Repeat("9", 400) + "y")
	f.Fuzz(func(t *testing.T, given string) {
		growth, growthErr := plan.ParseGrowth(given)
		span, spanErr := plan.ParseSpan(given)
		if growthErr == nil && !(growth >= 1 && growth <= 1000) || spanErr == nil && (span <= 0 || span > 20*plan.Year) {
			t.Errorf("took %v, %v", growth, span)
		}
	})
}
