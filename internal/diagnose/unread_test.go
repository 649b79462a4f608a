package diagnose_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// withLastAsAudit moves the model's last partition to a topic of its own, which nobody reads.
func withLastAsAudit(m *model, change func(*lag.Partition)) {
	last := len(m.logs) - 1
	m.logs[last].stuck = true
	m.edit = func(g *lag.Group) {
		p := &g.Partitions[last]
		p.Topic = "audit"
		p.Partition = 0
		p.Owner = nil
		change(p)
	}
}

func TestATopicThatLostItsReader(t *testing.T) {
	m := newModel(t, 2, 2)
	m.run(120)
	m.leave(1)
	left := m.now()
	withLastAsAudit(m, func(p *lag.Partition) { p.ReaderLeft = left })
	m.expect(m.run(10))
	r := m.run(50)
	mentions(t, m.expect(r, diagnose.UnreadTopic), "No member reads audit any more", "left 1m ago", "ignore_unread: [audit]")
	within(t, "seconds to the limit", r.LimitInSeconds, 200, 260)
	r = m.run(300)
	if f := m.expect(r, diagnose.UnreadTopic); f.Severity != diagnose.Critical || r.Status != diagnose.Behind || r.Trend != diagnose.NotGaining {
		t.Errorf("got %+v", r)
	}
}

func TestAFormerTopicIsMentionedUnlessIgnored(t *testing.T) {
	for _, ignored := range []bool{false, true} {
		m := newModel(t, 2, 1)
		withLastAsAudit(m, func(p *lag.Partition) {
			p.Abandoned = true
			p.Ignored = ignored
		})
		r := m.run(600)
		m.expectNeverAFault()
		if !ignored {
			mentions(t, m.expect(r), "No member reads audit", "ignore_unread: [audit]")
		} else if len(r.Findings) > 0 {
			t.Errorf("got %+v", r.Findings)
		}
	}
}

func TestAJobThatNeverReadsNewPartitions(t *testing.T) {
	m := newModel(t, 2, 1)
	m.commitEvery = 60
	m.edit = func(g *lag.Group) {
		g.State = "Empty"
		g.Members = new(0)
		g.Detail.Members = nil
		for i := range g.Partitions {
			p := &g.Partitions[i]
			p.Owner = nil
			if i >= 2 {
				p.Committed = nil
				p.NeverRead = true
				p.LowerBound = true
			}
		}
	}
	m.run(300)
	m.logs = append(m.logs, &modelLog{input: 10}, &modelLog{input: 10})
	if r := m.run(70); len(faults(r)) > 0 || r.Status != diagnose.Unknown || r.Trend == diagnose.KeepingUp {
		t.Errorf("after one commit: got %+v", r)
	}
	mentions(t, m.expect(m.run(60), diagnose.UnreadPartitions), "orders/2 and orders/3", "ignore_unread: [orders/2-3]")
	if r := m.run(240); m.expect(r, diagnose.UnreadPartitions).Severity != diagnose.Critical {
		t.Errorf("past the limit: got %+v", r)
	}
	if events := m.eventsOf(diagnose.PartitionsAdded); len(events) != 1 || events[0].Text != "orders grew from 2 to 4 partitions." {
		t.Errorf("got %+v", events)
	}
}

func TestAnUnreadBacklogIsNeverKeepingUp(t *testing.T) {
	for _, seconds := range []float64{120, 1920} {
		m := newModel(t, 2, 1)
		m.edit = func(g *lag.Group) {
			p := &g.Partitions[0]
			p.MaybeMarker = true
			p.AwaitsRead = true
			p.LagSeconds = &seconds
		}
		m.run(120)
		for _, r := range m.reports {
			if r.Trend != diagnose.TrendUnknown || r.CatchUpSeconds != nil {
				t.Fatalf("%v s behind: got %+v", seconds, r)
			}
		}
	}
}
