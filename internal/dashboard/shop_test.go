package dashboard_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

// shop is a monitor whose view the test writes. Its history is a real store.
type shop struct {
	mu    sync.Mutex
	view  *monitor.View
	store *history.Store
}

func newShop(t testing.TB, groups ...monitor.GroupView) *shop {
	store, err := history.Open(t.TempDir(), history.Options{})
	check(t, err)
	t.Cleanup(func() { store.Close() })
	return &shop{store: store, view: &monitor.View{Clusters: []monitor.ClusterView{cluster("prod", groups...)}}}
}

func cluster(name string, groups ...monitor.GroupView) monitor.ClusterView {
	slices.SortFunc(groups, func(a, b monitor.GroupView) int { return strings.Compare(a.Group.Name, b.Group.Name) })
	return monitor.ClusterView{Name: name, Interval: time.Second, Fresh: true, LastSweep: time.Now(), Sweeps: 9, Groups: groups}
}

func (s *shop) edit(change func(*monitor.View)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	view := *s.view
	view.Clusters = slices.Clone(view.Clusters)
	change(&view)
	s.view = &view
}

func (s *shop) View() *monitor.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

func (s *shop) History() (*history.Store, error) { return s.store, nil }

func (s *shop) Mark(context.Context, monitor.Mark) ([]monitor.Marked, error) {
	return nil, monitor.ErrUnavailable
}

func (s *shop) AddMute(context.Context, alert.Mute) (alert.Mute, error) {
	return alert.Mute{}, fmt.Errorf("%w: there are 1000 mutes already", monitor.ErrInvalid)
}

func (s *shop) RemoveMute(context.Context, string) error { return monitor.ErrNotFound }

const (
	limit   = 120
	unknown = -1
)

// group has a partition of orders for each lag.
func group(name string, lags ...float64) monitor.GroupView {
	member := lag.Owner{MemberID: "m-1", ClientID: "worker-1", Host: "10.0.0.7"}
	g := &lag.Group{Name: name, Type: lag.Classic, State: "Stable", Members: new(1), Detail: &lag.GroupDetail{Members: []lag.Owner{member}}}
	r := &diagnose.Report{Group: name, LimitSeconds: limit, Members: g.Members, InputRate: new(40.0), ConsumeRate: new(30.0), Status: diagnose.OK, Trend: diagnose.KeepingUp}
	for i, seconds := range lags {
		p := lag.Partition{Topic: "orders", Partition: int32(i), Owner: &member, Committed: new(int64(81220))}
		if p.LagSeconds, p.LagOffsets, p.Precision = &seconds, new(int64(10*seconds)), lag.Exact; seconds == unknown {
			p.SetUnknown("the partition has no leader")
		}
		g.Partitions = append(g.Partitions, p)
		r.Partitions = append(r.Partitions, diagnose.Flow{
			Partition: diagnose.Partition{Topic: p.Topic, Number: p.Partition}, LagSeconds: p.LagSeconds, LagOffsets: p.LagOffsets, InputRate: new(10.0), ConsumeRate: new(7.5),
		})
	}
	g.Summarize()
	r.LagSeconds, r.Complete = g.LagSeconds, g.Complete
	if !r.Complete {
		r.Status, r.Trend, r.Reason = diagnose.Unknown, diagnose.TrendUnknown, "the partition has no leader"
	}
	if slices.Max(lags) > limit {
		r.Status, r.Trend = diagnose.Behind, diagnose.NotGaining
	}
	return monitor.GroupView{Group: g, Report: r}
}

// stuck blames orders/1.
func stuck(g monitor.GroupView) monitor.GroupView {
	g.Report.Findings = []diagnose.Finding{{
		Cause: diagnose.StuckPartition, Severity: diagnose.Warning, Confidence: diagnose.Likely, Partitions: []diagnose.Partition{{Topic: "orders", Number: 1}},
		Summary: "orders/1 is stuck at offset 81,220.", Explanation: "No commit for 10m.", Advice: "Look at the record (keepup peek shipping orders/1), then fix it.",
		Evidence: diagnose.Evidence{"offset": 81220, "frozen_seconds": 600, "input_rate": 10, "key_share": 0.62, "last_seconds_ago": 5},
	}}
	return g
}

// The incident is ten minutes of sweeps that end now. Each constant counts seconds from its start.
const (
	incidentLength               = 600
	deployedAt, rebalancedUntil  = 120, 180
	blindFrom, blindUntil        = 240, 300
	leaderlessFrom, leaderlessTo = 400, 450
)

type incident struct {
	*shop
	start time.Time
}

func (i incident) at(second int) time.Time { return i.start.Add(time.Duration(second) * time.Second) }

// whole is the parameters of the incident's range.
func (i incident) whole() []string {
	return []string{"from", i.at(0).Format(time.RFC3339), "to", i.at(incidentLength).Format(time.RFC3339)}
}

// newIncident has orders/1 fall behind by a second each second, while the other partitions stay at 2 s.
func newIncident(t testing.TB, name string, partitions int) incident {
	i := incident{newShop(t), time.Now().Truncate(10 * time.Second).Add(-incidentLength * time.Second).UTC()}
	var g monitor.GroupView
	for second := 0; second <= incidentLength; second += 10 {
		lags := slices.Repeat([]float64{2}, partitions)
		if lags[1] = float64(second); second >= leaderlessFrom && second < leaderlessTo {
			lags[2] = unknown
		}
		if g = stuck(group(name, lags...)); second < blindFrom || second >= blindUntil {
			check(t, i.store.Record(t.Context(), "prod", i.at(second), 10*time.Second, []*diagnose.Report{g.Report}, nil))
		}
	}
	check(t, i.store.SaveEvents(t.Context(), "prod", []diagnose.Event{
		{Group: name, Kind: diagnose.Deployed, Time: i.at(deployedAt), Text: name + " v2", Cost: &diagnose.Cost{PeakLagSeconds: new(600.0)}},
		{Group: name, Kind: diagnose.Rebalanced, Time: i.at(deployedAt), Until: new(i.at(rebalancedUntil)), Text: "The group rebalanced."},
	}))
	i.edit(func(v *monitor.View) { v.Clusters[0] = cluster("prod", g) })
	return i
}

func fleet(groups int) []monitor.GroupView {
	views := make([]monitor.GroupView, groups)
	for i := range views {
		views[i] = group(fmt.Sprintf("service-%04d", i), float64(i%100), 1)
	}
	return views
}

// firing is an alert of a group, or with no name of the whole cluster.
func firing(group string) alert.Alert {
	since := time.Now().Add(-time.Hour)
	return alert.Alert{
		ID: "of " + group, Cluster: "prod", Group: group, State: alert.Firing, Severity: diagnose.Critical,
		Rules: []alert.Rule{alert.OverLimit}, Summary: group + " is behind.", Findings: []diagnose.Finding{}, Since: since, FiredAt: since,
	}
}
