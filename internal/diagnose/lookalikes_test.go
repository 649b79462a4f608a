package diagnose_test

import (
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func TestAnOldDeployDoesNotExplainANewBacklog(t *testing.T) {
	m := newModel(t, 6, 3)
	m.limit = time.Minute
	m.run(300)
	m.roll()
	m.run(2400)
	m.setInput(100)
	m.run(60)
	m.setInput(10)
	m.expect(m.run(120), diagnose.Burst)
}

func TestAnOverloadedGroupThatIsOftenDeployedIsNoLoop(t *testing.T) {
	m := newModel(t, 12, 3)
	m.assignor = "cooperative-sticky"
	m.setCapacity(28)
	for range 3 {
		m.run(600)
		m.roll()
	}
	m.expect(m.run(600), diagnose.SlowConsumers)
}

func TestIdlePartitionsAreNoRoomForMembers(t *testing.T) {
	m := newModel(t, 40, 4)
	m.assignor = "cooperative-sticky"
	m.setCapacity(6)
	for _, l := range m.logs[4:] {
		l.input = 0
	}
	m.edit = func(g *lag.Group) {
		for i := 4; i < 40; i++ {
			g.Partitions[i].Topic = "quiet"
		}
	}
	r := m.run(300)
	m.expect(r, diagnose.PartitionCeiling)
	within(t, "members needed", r.MembersNeeded, 4, 4)
}

func TestAWatchBetweenTwoCommitsSaysSo(t *testing.T) {
	for cause, edit := range map[diagnose.Cause]func(*lag.Group){diagnose.StuckMember: nil, diagnose.NoConsumers: withoutMembers} {
		m := newModel(t, 6, 2)
		m.commitEvery, m.sweepEvery, m.edit = 60, 1e6, edit
		m.setCapacity(20)
		m.run(3600)
		m.sweepEvery = 2
		r := m.run(30)
		if mentions(t, m.expect(r, cause), "less often than every 28s"); len(r.TooShortToTell) == 0 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestTransactionsThatOutlastTheLimitAreTheProducersFault(t *testing.T) {
	m := newModel(t, 4, 2)
	m.commitEvery = 600
	m.edit = func(g *lag.Group) {
		for i := range g.Partitions {
			g.Partitions[i].OpenTransaction = *g.Partitions[i].LagOffsets > 0
		}
	}
	m.expect(m.run(3500), diagnose.OpenTransaction)
}

func TestCheckpointsFartherApartThanTheLimit(t *testing.T) {
	m := newModel(t, 4, 2)
	m.commitEvery, m.edit = 600, withoutMembers
	mentions(t, m.expect(m.run(1700), diagnose.SlowConsumers), "too seldom for its limit")
}

func TestAJobHasHotPartitionsAndAShareGroupHasNot(t *testing.T) {
	m := newModel(t, 24, 24)
	m.edit = withoutMembers
	m.run(300)
	m.logs[0].input = 80
	m.expect(m.run(1500), diagnose.HotPartition)

	m = newModel(t, 4, 1)
	m.kind, m.logs[0].input = lag.Share, 200
	m.edit = func(g *lag.Group) {
		for i := range g.Partitions {
			g.Partitions[i].Owner = nil
		}
	}
	mentions(t, m.expect(m.run(120), diagnose.SlowConsumers), "from 1 to 3 members")
}

func TestSlowedProcessingStaysSoForHours(t *testing.T) {
	m := newModel(t, 6, 3)
	m.run(3600)
	m.setCapacity(10)
	m.expect(m.run(3*3600), diagnose.ProcessingSlowed)
}

func TestOneLoopingMemberHidesNoOtherCause(t *testing.T) {
	m := newModel(t, 12, 4)
	m.assignor, m.limit = "cooperative-sticky", time.Minute
	m.run(60)
	m.logs[1].input = 300
	m.logs[3].stuck, m.logs[7].stuck, m.logs[11].stuck = true, true, true
	for range 4 {
		m.run(40)
		left := m.leave(3)
		m.join(left.ClientID, left.capacity)
	}
	m.expect(m.run(20), diagnose.RebalanceLoop, diagnose.HotPartition)
}

func TestAGroupThatDiesOnAQuietTopicIsNotInactive(t *testing.T) {
	m := newModel(t, 2, 1)
	m.setInput(0)
	m.run(600)
	m.leave(0)
	m.window = diagnose.Resume(m.window.Memory())
	m.setInput(1)
	r := m.run(900)
	if m.expect(r, diagnose.NoConsumers); r.Inactive {
		t.Errorf("got %+v", r)
	}
}

func TestStreamsIsNotToldToUseTheConsumerProtocol(t *testing.T) {
	m := newModel(t, 4, 2)
	m.assignor = "stream"
	m.run(60)
	m.state = "PreparingRebalance"
	mentions(t, m.expect(m.run(60), diagnose.DeployRebalance), "group.protocol=streams")
}

func TestAGroupNamedLikeAFlagGetsAWorkingCommand(t *testing.T) {
	m := newModel(t, 4, 1)
	m.edit = func(g *lag.Group) { g.Name = "-a b" }
	m.run(60)
	m.logs[1].stuck = true
	r := m.run(60)
	mentions(t, m.expect(r, diagnose.StuckPartition), "keepup peek -- '-a b' orders/1")
	if !slices.Equal(r.Findings[0].Partitions, []diagnose.Partition{{Topic: "orders", Number: 1}}) {
		t.Errorf("got %+v", r.Findings)
	}
}
