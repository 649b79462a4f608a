package diagnose_test

import (
	"slices"
	"testing"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// idleModel is a group that has caught up with a topic that went quiet, on brokers that keep commits for an hour.
func idleModel(t *testing.T, kind string) *model {
	m := newModel(t, 2, 1)
	m.kind = kind
	m.edit = func(g *lag.Group) { g.Detail.CommitRetentionSeconds = new(3600.0) }
	m.run(60)
	m.setInput(0)
	m.run(1200)
	return m
}

func TestCommitsThatAreAboutToExpire(t *testing.T) {
	m := idleModel(t, lag.Classic)
	m.run(7200)
	m.leave(0)
	m.run(1700)
	m.expectNeverAFault()

	m.window = diagnose.Resume(m.window.Memory())
	mentions(t, m.expect(m.run(710), diagnose.RetentionRisk), "may delete the group's commits in 20m", "for 1h", "offsets.retention.minutes")
	mentions(t, m.expect(m.run(1300), diagnose.RetentionRisk), "at any moment")
	m.join("worker-0", 100)
	m.expect(m.run(10))
}

func TestTheNewerProtocolsCountFromTheLastCommit(t *testing.T) {
	m := idleModel(t, lag.Consumer)
	m.leave(0)
	m.expect(m.run(500))
	mentions(t, m.expect(m.run(200), diagnose.RetentionRisk), "commits in 28m")
}

func TestAnIdleJobIsOnlyToldThatItsCommitsMayExpire(t *testing.T) {
	m := newModel(t, 2, 0)
	m.setInput(0)
	m.sweepEvery = 3600
	told := func(r diagnose.Report) bool {
		return slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Cause == diagnose.RetentionRisk })
	}
	const day = 24 * 3600
	if r := m.run(5 * day); !told(r) {
		t.Errorf("after five days: got %+v", r)
	}
	if r := m.run(3 * day); told(r) {
		t.Errorf("commits that outlast the retention are being renewed: got %+v", r)
	}
	m.expectNeverAFault()
}
