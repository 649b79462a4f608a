package diagnose_test

import (
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestStuckPartitionWarnsAndThenIsCritical(t *testing.T) {
	m := newModel(t, 12, 3)
	m.run(60)
	m.logs[4].stuck = true
	r := m.run(60)
	f := m.expect(r, diagnose.StuckPartition)
	mentions(t, f, "orders/4 is stuck at offset 580", "3 other partitions are moving", "keepup peek shipping orders/4")
	if f.Severity != diagnose.Warning || f.Confidence != diagnose.Likely || r.Trend != diagnose.NotGaining || r.CatchUpSeconds != nil {
		t.Errorf("got %+v", r)
	}
	within(t, "time to the limit", r.LimitInSeconds, 235, 240)

	r = m.run(2 * 3600)
	if f = m.expect(r, diagnose.StuckPartition); f.Severity != diagnose.Critical || r.Status != diagnose.Behind || r.LimitInSeconds != nil {
		t.Errorf("got %+v", r)
	}
	mentions(t, f, "No commit for 2h1m")
}

func TestOnlyAFreshNoteMakesAFindingCertain(t *testing.T) {
	m := newModel(t, 4, 1)
	m.run(60)
	m.logs[1].stuck = true
	age, reason := 5*time.Second, wire.Retrying
	m.edit = func(g *lag.Group) {
		commit := m.logs[1].commit
		g.Partitions[1].Detail.Note = &wire.Note{
			WrittenAt: m.now().Add(-age), Offset: commit,
			Blocked: &wire.Blocked{Reason: reason, Offset: commit, Attempts: 7, Error: "no such address"},
		}
	}
	f := m.expect(m.run(40), diagnose.StuckPartition)
	mentions(t, f, "failed 7 times", "no such address")
	if f.Confidence != diagnose.Certain {
		t.Errorf("fresh: %+v", f)
	}
	reason = wire.OutputRefused
	mentions(t, m.expect(m.run(10), diagnose.StuckPartition), "refuses its output")
	age = 45 * time.Second
	if f = m.expect(m.run(10), diagnose.StuckPartition); f.Confidence != diagnose.Likely {
		t.Errorf("stale: %+v", f)
	}
}

func TestMembersNeededAllowsForWholePartitions(t *testing.T) {
	for _, c := range []struct {
		members  int
		capacity float64
		cause    diagnose.Cause
		needed   int
		advice   string
	}{
		{2, 35, diagnose.SlowConsumers, 4, "from 2 to 4 members"},
		{2, 27, diagnose.SlowConsumers, 6, "from 2 to 6 members"}, // with five, two would have three partitions
		{2, 6, diagnose.SlowConsumers, 12, "still too few"},
		{12, 6, diagnose.PartitionCeiling, 12, "would sit idle"},
	} {
		m := newModel(t, 12, c.members)
		m.setCapacity(c.capacity)
		r := m.run(120)
		f := m.expect(r, c.cause)
		mentions(t, f, c.advice)
		if _, given := f.Evidence["members_needed"]; given == (c.cause == diagnose.PartitionCeiling) {
			t.Errorf("the evidence of %s is %v", c.cause, f.Evidence)
		}
		within(t, "members needed", r.MembersNeeded, c.needed, c.needed)
		within(t, "input", r.InputRate, 119, 121)
		within(t, "consumption", r.ConsumeRate, 0.95*c.capacity*float64(c.members), 1.05*c.capacity*float64(c.members))
	}
}

func TestCatchUpTimeComesTrue(t *testing.T) {
	m := newModel(t, 6, 2)
	m.limit = time.Hour
	m.run(120)
	m.setInput(50)
	mentions(t, m.expect(m.run(60), diagnose.Burst), "from a usual 60/s")
	m.setInput(10)
	r := m.run(60)
	if f := m.expect(r); f.Cause != diagnose.Burst || r.Trend != diagnose.CatchingUp {
		t.Fatalf("got %+v", r)
	}
	within(t, "catch-up", r.CatchUpSeconds, 115, 130) // 10,800 built up, and 60 a second to spare
	if r = m.run(140); r.Trend != diagnose.KeepingUp || len(r.Findings) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestSlowedProcessingNamesTheDeploy(t *testing.T) {
	m := newModel(t, 6, 3)
	m.run(600)
	m.window.Mark(m.now(), "v42")
	m.setCapacity(10)
	mentions(t, m.expect(m.run(60), diagnose.ProcessingSlowed), `"v42"`, "50%")
	m.expect(m.run(1800), diagnose.ProcessingSlowed)
}

func TestFewerMembersAreNotSlowerMembers(t *testing.T) {
	m := newModel(t, 12, 6)
	m.run(300)
	for range 4 {
		m.leave(0)
	}
	mentions(t, m.expect(m.run(90), diagnose.SlowConsumers), "from 2 to 3 members")
}

func TestTwoIncidentsAreBothReported(t *testing.T) {
	m := newModel(t, 12, 4)
	m.run(60)
	m.logs[0].stuck, m.logs[5].input = true, 200
	m.edit = func(g *lag.Group) {
		g.Partitions[5].Detail.Keys = &lag.KeySample{Records: 1000, TopKey: "acme", TopRecords: 950}
	}
	r := m.run(60)
	m.expect(r, diagnose.StuckPartition, diagnose.HotPartition)
	mentions(t, r.Findings[1], `Key "acme" is 95%`, "More consumers will not help")
}

func TestAPoisonRecordThatKillsEachOwnerComesAboveTheLoop(t *testing.T) {
	m := newModel(t, 4, 2)
	m.run(60)
	m.logs[0].stuck = true
	for range 4 {
		m.run(20)
		i := 0
		if m.logs[0].owner != m.members[0] {
			i = 1
		}
		left := m.leave(i)
		m.run(10)
		m.join(left.ClientID, left.capacity)
	}
	m.expect(m.run(10), diagnose.StuckPartition, diagnose.RebalanceLoop)
}

func TestALoopAtJavasDefaultPollInterval(t *testing.T) {
	m := newModel(t, 2, 1)
	m.run(60)
	m.logs[0].stuck, m.logs[1].stuck = true, true
	for range 2 {
		m.run(300)
		m.leave(0)
		m.run(30)
		m.join("worker-0", 40)
	}
	mentions(t, m.expect(m.run(200), diagnose.RebalanceLoop), "every 5m30s", "max.poll.interval.ms", "crash loop")
}

func TestAdviceFitsTheProtocolAndAssignor(t *testing.T) {
	for _, c := range []struct{ kind, assignor, want, not string }{
		{lag.Classic, "range", "cooperative-sticky", "group.remote.assignor"},
		{lag.Classic, "cooperative-sticky", "same topics", "CooperativeStickyAssignor"},
		{lag.Consumer, "range", "group.remote.assignor=uniform", "CooperativeStickyAssignor"},
	} {
		m := newModel(t, 9, 3)
		m.kind, m.assignor = c.kind, c.assignor
		m.setCapacity(40)
		for _, l := range m.logs[3:] {
			l.owner = m.members[0]
		}
		f := m.expect(m.run(90), diagnose.UnevenAssignment)
		if mentions(t, f, c.want, "owns 7 partitions"); strings.Contains(f.Advice, c.not) {
			t.Errorf("%s, %s: %s", c.kind, c.assignor, f.Advice)
		}
	}
}

func TestARewindKeepsTheOffsetsToRestore(t *testing.T) {
	m := newModel(t, 2, 1)
	m.run(600)
	m.logs[1].commit, m.logs[1].done = 0, 0
	r := m.run(20)
	mentions(t, m.expect(r, diagnose.OffsetReset), "orders/1 at 5,980")
	within(t, "consumption, which leaves out the jump", r.ConsumeRate, 1, 41)
	if events := m.eventsOf(diagnose.OffsetsReset); len(events) != 1 || !strings.Contains(events[0].Text, "from 5980") {
		t.Errorf("got %+v", events)
	}
	m.expect(m.run(900))
}

func TestANewCoordinatorMayGiveTheCommitBeforeTheLast(t *testing.T) {
	for _, c := range []struct {
		coordinator int32
		back        int64
		resets      int
	}{{2, 50, 0}, {0, 50, 1}, {2, 3000, 1}} {
		m := newModel(t, 2, 1)
		m.sweepEvery = 1
		m.run(599)
		m.logs[1].commit -= c.back
		m.edit = func(g *lag.Group) { g.Detail.Coordinator = c.coordinator }
		if m.run(20); len(m.eventsOf(diagnose.OffsetsReset)) != c.resets {
			t.Errorf("%+v: got %+v", c, m.events)
		}
	}
}

func TestARecreatedTopicIsNoRewind(t *testing.T) {
	m := newModel(t, 2, 1)
	m.run(600)
	m.logs = []*modelLog{{input: 10}, {input: 10}}
	m.assign()
	m.edit = func(g *lag.Group) {
		g.Partitions[0].Detail.TopicID, g.Partitions[1].Detail.TopicID = "second", "second"
	}
	m.run(60)
	m.expectNeverAFault()
}

func TestRetentionIsForecastAndThenCounted(t *testing.T) {
	m := newModel(t, 1, 1)
	m.edit = func(g *lag.Group) { g.Partitions[0].Detail.RetentionSeconds = new(4 * 3600.0) }
	m.run(60)
	m.leave(0)
	m.expect(m.run(3600), diagnose.NoConsumers)
	r := m.run(2 * 3600)
	m.expect(r, diagnose.NoConsumers, diagnose.RetentionRisk)
	within(t, "time left", r.RetentionInSeconds, 3590, 3600)

	m.logs[0].start = m.logs[0].commit + 400
	r = m.run(20)
	m.expect(r, diagnose.NoConsumers, diagnose.RetentionLoss)
	mentions(t, r.Findings[1], "deleted 400 offsets")
	within(t, "time left", r.RetentionInSeconds, 0, 0)
}

func TestUnknownIsNeverHealthy(t *testing.T) {
	m := newModel(t, 3, 1)
	m.run(60)
	m.edit = func(g *lag.Group) {
		p := &g.Partitions[2]
		*p = lag.Partition{Topic: p.Topic, Partition: 2, Owner: p.Owner, Detail: &lag.PartitionDetail{Offline: true}}
		p.SetUnknown("the partition has no leader")
	}
	r := m.run(10)
	m.expect(r, diagnose.PartitionOffline)
	if r.Status != diagnose.Unknown || r.Trend != diagnose.TrendUnknown || r.CatchUpSeconds != nil || r.InputRate != nil || !strings.Contains(r.Reason, "orders/2") {
		t.Errorf("got %+v", r)
	}
}
