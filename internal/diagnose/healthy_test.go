package diagnose_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestAGroupThatKeepsUpHasNoFault(t *testing.T) {
	testbed.Property(t, func(r *rapid.T) {
		m := newModel(t, rapid.IntRange(1, 12).Draw(r, "partitions"), rapid.IntRange(1, 6).Draw(r, "members"))
		m.sweepEvery = rapid.SampledFrom([]int{1, 2, 10, 30}).Draw(r, "sweep")
		m.commitEvery = rapid.SampledFrom([]int{1, 5, 15, 30, 60, 120}).Draw(r, "commit")
		m.setCapacity(1e6)
		for _, l := range m.logs {
			l.input = rapid.SampledFrom([]float64{0, 0.01, 0.1, 1, 10, 500}).Draw(r, "input")
		}
		if rapid.Bool().Draw(r, "job") {
			m.edit = withoutMembers
		}
		m.run(600)
		m.expectNeverAFault()
	})
}

func withoutMembers(g *lag.Group) {
	g.State, g.Members, g.Detail.Members = "Empty", new(0), nil
	for i := range g.Partitions {
		g.Partitions[i].Owner = nil
	}
}

func TestAScheduledJobThatJoinsAndLeavesIsNoLoop(t *testing.T) {
	m := newModel(t, 4, 0)
	for range 6 {
		m.run(100)
		m.join("job", 1000)
		m.run(20)
		m.leave(0)
	}
	m.expectNeverAFault()
	m.expect(m.run(400), diagnose.NoConsumers)
}

func TestACooperativeDeployHasNoFault(t *testing.T) {
	m := newModel(t, 12, 4)
	m.assignor = "cooperative-sticky"
	for range 2 { // and its rollback
		m.run(120)
		for range 4 {
			left := m.leave(0)
			m.run(10)
			m.join(left.ClientID, left.capacity)
			m.run(10)
		}
	}
	m.run(120)
	m.expectNeverAFault()
}

func TestABacklogThatDrainsWithinTheLimitHasNoFault(t *testing.T) {
	m := newModel(t, 6, 0)
	m.sweepEvery = 1e6
	m.run(200)
	m.sweepEvery = 2
	m.join("a", 40)
	m.join("b", 40)
	if r := m.run(60); r.Trend != diagnose.CatchingUp {
		t.Errorf("got %+v", r)
	}
	m.run(600)
	m.expectNeverAFault()
}

func TestAMarkerDeletedByRetentionIsNoLoss(t *testing.T) {
	m := newModel(t, 1, 1)
	m.setInput(0)
	m.logs[0].written, m.logs[0].start, m.logs[0].commit, m.logs[0].stuck = 11, 11, 10, true
	m.run(60)
	m.expectNeverAFault()
}

func TestRareRecordsUnderALongCommitIntervalAreNotStuck(t *testing.T) {
	m, random := newModel(t, 1, 1), rand.New(rand.NewPCG(1, 2))
	m.commitEvery = 60
	for range 12 * 3600 {
		m.drawInput(random, 1.0/120)
		m.run(1)
	}
	m.expectNeverAFault()
}

func TestADelayOnPurposeIsNoOverload(t *testing.T) {
	const delay = 30
	m, random := newModel(t, 3, 3), rand.New(rand.NewPCG(1, 2))
	for range 3600 {
		m.drawInput(random, 1)
		for _, l := range m.logs {
			if l.stuck = true; len(l.ends) > delay && m.second%5 == 0 {
				l.commit = l.ends[len(l.ends)-delay]
			}
		}
		if m.run(1); m.second == 2*delay { // until then the lag does grow
			m.reports = nil
		}
	}
	m.expectNeverAFault()
}

func TestStaticMembersRestartWithNoRebalance(t *testing.T) {
	m := newModel(t, 6, 3)
	for _, member := range m.members {
		member.InstanceID = member.ClientID
	}
	m.run(300)
	m.roll()
	m.expectNeverAFault()
	if rebalances, joins := m.eventsOf(diagnose.Rebalanced), m.eventsOf(diagnose.MemberJoined); len(rebalances) > 0 || len(joins) != 3 {
		t.Errorf("got %+v", m.events)
	}
}

func TestAnUnreadMarkerIsNoSignOfAnything(t *testing.T) {
	m := newModel(t, 6, 3)
	m.assignor, m.logs[5].input = "cooperative-sticky", 0
	m.edit = func(g *lag.Group) {
		p := &g.Partitions[5]
		p.End, p.LagOffsets, p.LagSeconds, p.MaybeMarker = new(int64(1)), new(int64(1)), new(90000.0+float64(m.second)), true
	}
	for range 2 {
		m.run(600)
		m.roll()
	}
	m.run(600)
	m.expectNeverAFault()
}

func TestAPurgeBetweenTwoReadingsIsNoLoss(t *testing.T) {
	m := newModel(t, 2, 1)
	m.run(290)
	m.edit = func(g *lag.Group) {
		p := &g.Partitions[0]
		p.Start, p.LostOffsets = new(*p.Committed+15), new(int64(15))
	}
	m.run(10)
	m.edit, m.logs[0].start = nil, m.logs[0].commit+15
	m.run(60)
	m.expectNeverAFault()
}

func TestAbortedRecordsDeletedByRetentionAreNoLoss(t *testing.T) {
	m := newModel(t, 1, 1)
	m.setInput(0)
	m.logs[0].written, m.logs[0].commit, m.logs[0].stuck = 50, 10, true
	m.edit = func(g *lag.Group) { g.Partitions[0].LagOffsets, g.Partitions[0].LagSeconds = new(int64(0)), new(0.0) }
	m.run(60)
	m.logs[0].start = 50
	m.run(60)
	m.expectNeverAFault()
}

// Whatever happens, a report encodes, has one finding of a cause, and promises no more than is known.
func TestAnyHistoryGivesASoundReport(t *testing.T) {
	testbed.Property(t, func(r *rapid.T) {
		m := newModel(t, rapid.IntRange(1, 6).Draw(r, "partitions"), 2)
		m.sweepEvery, m.limit = rapid.IntRange(1, 10).Draw(r, "sweep"), time.Minute
		m.kind = rapid.SampledFrom([]string{lag.Classic, lag.Consumer, lag.Streams}).Draw(r, "kind")
		log := func() *modelLog { return rapid.SampledFrom(m.logs).Draw(r, "log") }
		changes := []func(){
			func() { m.join("new", rapid.Float64Range(0, 100).Draw(r, "capacity")) },
			func() { m.members = m.members[min(1, len(m.members)):]; m.assign() },
			func() { l := log(); l.stuck = !l.stuck },
			func() { log().input = rapid.Float64Range(0, 300).Draw(r, "input") },
			func() { l := log(); l.done, l.commit = 0, 0 },
			func() { l := log(); l.done, l.commit = l.written, int64(l.written) },
			func() { l := log(); l.start = int64(l.written) },
			func() { m.state = rapid.SampledFrom([]string{"Stable", "PreparingRebalance"}).Draw(r, "state") },
			func() { m.edit = func(g *lag.Group) { *g = lag.Group{Name: g.Name, Reason: "no coordinator"} } },
			func() { m.edit = func(g *lag.Group) { g.Partitions[0] = lag.Partition{Topic: "orders"} } },
			func() { m.edit = func(g *lag.Group) { g.Partitions[0].Committed = nil } },
			func() { m.edit = withoutMembers },
			func() { m.edit = nil },
			func() { m.window.Mark(m.now(), "deploy") },
			func() { m.second -= min(m.second, 20) },
		}
		for range 12 {
			changes[rapid.IntRange(0, len(changes)-1).Draw(r, "change")]()
			m.run(rapid.IntRange(1, 60).Draw(r, "seconds"))
		}
		for _, report := range m.reports {
			seen := map[diagnose.Cause]bool{}
			for _, f := range report.Findings {
				if seen[f.Cause] || f.Summary == "" || f.Explanation == "" || f.Advice == "" || len(f.Evidence) == 0 {
					r.Fatalf("%+v", report.Findings)
				}
				seen[f.Cause] = true
			}
			_, err := json.Marshal(report)
			if err != nil || !report.Complete && (report.Status == diagnose.OK || report.CatchUpSeconds != nil) ||
				report.MembersNeeded != nil && *report.MembersNeeded > len(m.logs) {
				r.Fatalf("%v: %+v", err, report)
			}
		}
	})
}

func TestAFastStartAfterAStopIsNoResetAndNothingIsStuck(t *testing.T) {
	for _, capacity := range []float64{100, 1000, 3000, 10000} {
		m := newModel(t, 4, 1)
		m.sweepEvery, m.commitEvery = 2, 3
		m.run(120)
		m.leave(0)
		m.run(280)
		m.join("worker-0", capacity)
		m.reports = nil
		m.run(300)
		for _, r := range m.reports {
			if slices.ContainsFunc(faults(r), func(cause diagnose.Cause) bool { return cause != diagnose.SlowConsumers }) {
				t.Fatalf("capacity %v, at %s: %+v", capacity, r.Time.Sub(epoch), r.Findings)
			}
		}
	}
}

func TestAnOutageOfTheBrokersIsNotBlamedOnTheMembers(t *testing.T) {
	for _, sweepsHang := range []bool{false, true} {
		m := newModel(t, 4, 2)
		m.sweepEvery = 2
		m.run(120)
		m.state, m.edit = "Down", func(g *lag.Group) { *g = lag.Group{Name: g.Name, Reason: "no answer"} }
		if sweepsHang {
			m.sweepEvery = 1e6
		}
		m.run(59)
		m.state, m.edit, m.sweepEvery = "Stable", nil, 2
		m.setCapacity(1e4)
		m.run(60)
		m.expectNeverAFault()
	}
}
