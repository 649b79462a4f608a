package diagnose_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func (m *model) lastCost() diagnose.Cost {
	deploys := m.eventsOf(diagnose.Deployed)
	return *deploys[len(deploys)-1].Cost
}

func (m *model) restartMonitor() {
	stored, err := json.Marshal(m.window.Memory())
	var memory diagnose.Memory
	if err != nil || json.Unmarshal(stored, &memory) != nil {
		m.t.Fatalf("%v: %s", err, stored)
	}
	m.window = diagnose.Resume(memory)
}

func TestAnEagerDeployAndItsCost(t *testing.T) {
	m := newModel(t, 6, 2)
	m.run(120)
	m.events = append(m.events, m.window.Mark(m.now(), "v42"))
	m.run(60) // the image is pulled
	within(t, "time to recover, before any harm", m.lastCost().RecoverSeconds, 0, 0)

	left := m.leave(0)
	m.state = "PreparingRebalance"
	m.run(20)
	m.join(left.ClientID, left.capacity)
	mentions(t, m.expect(m.run(20), diagnose.DeployRebalance), "CooperativeStickyAssignor", "group.protocol=consumer", "group.instance.id")
	if cost := m.lastCost(); cost.RecoverSeconds != nil {
		t.Errorf("recovered in %v while it is behind", *cost.RecoverSeconds)
	}
	m.state = "Stable"
	m.run(10)
	rebalances := m.eventsOf(diagnose.Rebalanced)
	if len(rebalances) != 2 || rebalances[0].Until != nil || rebalances[1].Time != rebalances[0].Time || rebalances[1].Until.Sub(rebalances[1].Time) != 40*time.Second {
		t.Errorf("got %+v", rebalances)
	}
	if left, joined := m.eventsOf(diagnose.MemberLeft), m.eventsOf(diagnose.MemberJoined); len(left) != 1 || len(joined) != 1 || joined[0].Text != "worker-0 on 10.0.0.7 joined." {
		t.Errorf("got %+v and %+v", left, joined)
	}

	m.restartMonitor()
	m.expect(m.run(120))
	within(t, "peak", m.lastCost().PeakLagSeconds, 42, 42)
	within(t, "time to recover", m.lastCost().RecoverSeconds, 140, 150)
}

func TestANewVersionInTheNotesIsOneDeploy(t *testing.T) {
	m := newModel(t, 2, 2)
	versions := []string{"1.0", "1.0"}
	m.edit = func(g *lag.Group) {
		for i, version := range versions {
			g.Partitions[i].Detail.Note = &wire.Note{WrittenAt: m.now(), AppVersion: version}
		}
	}
	for _, next := range [][]string{{"1.0", "1.0"}, {"1.1", "1.0"}, {"1.1", "1.1"}, {"1.0", "1.1"}, {"1.1", "1.1"}} {
		versions = next
		m.run(20)
	}
	m.run(300)
	m.restartMonitor()
	versions = []string{"1.0", "1.0"}
	m.run(20)
	deploys := map[time.Time]string{}
	for _, e := range m.eventsOf(diagnose.Deployed) {
		deploys[e.Time] = e.Text
	}
	if len(deploys) != 2 || deploys[epoch.Add(30*time.Second)] != "version 1.1" || deploys[epoch.Add(410*time.Second)] != "version 1.0" {
		t.Errorf("got %v", deploys)
	}
}

func TestAddedPartitionsAreAnEventAndUnownedUntilARebalance(t *testing.T) {
	m := newModel(t, 2, 1)
	m.run(60)
	m.logs = append(m.logs, &modelLog{input: 10})
	mentions(t, m.expect(m.run(40), diagnose.UnownedPartition), "orders/2")
	if events := m.eventsOf(diagnose.PartitionsAdded); len(events) != 1 || events[0].Text != "orders grew from 2 to 3 partitions." {
		t.Errorf("got %+v", events)
	}
}

func TestAGroupThatStoppedIsNotInactiveAfterARestart(t *testing.T) {
	m := newModel(t, 2, 0)
	if r := m.run(600); !r.Inactive {
		t.Errorf("never seen to commit: %+v", r)
	}
	m.join("worker", 1000)
	m.run(60)
	m.leave(0)
	m.restartMonitor()
	r := m.run(600)
	if mentions(t, m.expect(r, diagnose.NoConsumers), "last seen to commit 10m ago"); r.Inactive {
		t.Errorf("got %+v", r)
	}
}

func TestOutstandingDeadLettersAreFoundUntilTheyAreDealtWith(t *testing.T) {
	m := newModel(t, 2, 1)
	letters := lag.DeadLetters{Topic: "orders-dlt", Outstanding: &lag.Outstanding{Own: 1200, Unread: 5, OldestSeconds: new(7200.0)}}
	m.edit = func(g *lag.Group) { g.Detail.DeadLetters = []lag.DeadLetters{letters} }
	mentions(t, m.expect(m.run(600), diagnose.DeadLetters), "At least 1,200 dead letters are outstanding in orders-dlt", "waited 2h", "keepup dlt show --group")

	letters.Own, letters.Outstanding = 3, &lag.Outstanding{Unattributed: 1}
	mentions(t, m.expect(m.run(10), diagnose.DeadLetters), "1 dead letter is outstanding", "3 dead letters reached", "(keepup dlt show --group shipping --or-no-group orders-dlt)")
	letters.Outstanding = &lag.Outstanding{}
	m.expect(m.run(10))
	letters.Outstanding, letters.OutstandingReason = nil, "Read is denied"
	mentions(t, m.expect(m.run(10), diagnose.DeadLetters), "outstanding is unknown: Read is denied")
}

func TestDeadLettersAreARunThatEnds(t *testing.T) {
	m := newModel(t, 2, 1)
	letters := lag.DeadLetters{Topic: "orders-dlt", Own: 50}
	m.edit = func(g *lag.Group) { g.Detail.DeadLetters = []lag.DeadLetters{letters} }
	m.expect(m.run(60))
	letters.Own, letters.TopError = 53, "no address for order #"
	mentions(t, m.expect(m.run(10), diagnose.DeadLetters), "3 dead letters reached orders-dlt", "no address")
	m.expect(m.run(310))
}
