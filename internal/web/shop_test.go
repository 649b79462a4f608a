package web

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/notify"
	"github.com/keepup-kafka/keepup/internal/wire"
)

var swept = time.Now().Truncate(10 * time.Second).UTC()

const oddName = "../a/b?c=d&\"e\"\n<f>\u202e"

// shop is a monitor with something of everything in its view. It notes what it is asked to write.
type shop struct {
	mu      sync.Mutex
	view    *monitor.View
	store   *history.Store
	writes  []any
	failure error // of every write
}

func newShop() *shop { return &shop{view: shopView()} }

func (s *shop) edit(change func(*monitor.View)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = shopView()
	change(s.view)
}

func (s *shop) View() *monitor.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

func (s *shop) History() (*history.Store, error) {
	if s.store == nil {
		return nil, fmt.Errorf("%w: no history is kept", monitor.ErrUnavailable)
	}
	return s.store, nil
}

func (s *shop) write(what any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes = append(s.writes, what)
	return s.failure
}

func (s *shop) written() []any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

func (s *shop) Mark(_ context.Context, m monitor.Mark) ([]monitor.Marked, error) {
	return []monitor.Marked{{Cluster: "prod", Event: diagnose.Event{Group: "shipping", Kind: diagnose.Deployed, Time: swept, Text: m.Text}}}, s.write(m)
}

func (s *shop) AddMute(_ context.Context, m alert.Mute) (alert.Mute, error) {
	m.ID = "m2"
	return m, s.write(m)
}

func (s *shop) RemoveMute(_ context.Context, id string) error { return s.write(id) }

func measured(topic string, number int32, commit, end int64, seconds float64) lag.Partition {
	return lag.Partition{
		Topic: topic, Partition: number, Committed: &commit, Start: new(int64(0)), End: &end,
		LagOffsets: new(max(0, end-commit)), LostOffsets: new(int64(0)), LagSeconds: &seconds, Precision: lag.Exact,
	}
}

func group(name string, status diagnose.Status, partitions ...lag.Partition) monitor.GroupView {
	g := &lag.Group{Name: name, Type: lag.Classic, State: "Stable", Partitions: partitions}
	g.Summarize()
	report := &diagnose.Report{
		Group: name, Time: swept, Status: status, LagSeconds: g.LagSeconds, LimitSeconds: 120, Complete: g.Complete, Trend: diagnose.TrendUnknown,
	}
	if status == diagnose.OK {
		g.Members = new(1)
		report.Trend, report.CatchUpSeconds, report.InputRate, report.ConsumeRate, report.Members = diagnose.KeepingUp, new(0.0), new(1.5), new(1.5), g.Members
	}
	for _, p := range partitions {
		if !p.Abandoned {
			report.Partitions = append(report.Partitions,
				diagnose.Flow{Partition: diagnose.Partition{Topic: p.Topic, Number: p.Partition}, LagSeconds: p.LagSeconds, LagOffsets: p.LagOffsets})
		}
	}
	return monitor.GroupView{Group: g, Report: report}
}

func finding(cause diagnose.Cause, severity diagnose.Severity) diagnose.Finding {
	return diagnose.Finding{
		Cause: cause, Severity: severity, Confidence: diagnose.Likely, Partitions: []diagnose.Partition{{Topic: "orders"}},
		Summary: "In brief.", Explanation: "At length.", Evidence: diagnose.Evidence{"offset": 100}, Advice: "Look.",
	}
}

func shippingGroup() monitor.GroupView {
	members := []lag.Owner{{MemberID: "m-1", ClientID: "shipper", Host: "10.0.0.7"}, {MemberID: "m-2", InstanceID: "b", ClientID: "idle", Host: "10.0.0.8"}}
	stuck, abandoned := measured("orders", 0, 9_000_000_100, 9_000_000_220, 1204.2), measured("legacy", 0, 0, 500, 1e6)
	stuck.Owner, abandoned.Abandoned = &members[0], true
	stuck.Detail = &lag.PartitionDetail{Note: &wire.Note{}, Keys: &lag.KeySample{TopKey: "customer-7", TopRecords: 1}}
	g := group("shipping", diagnose.Behind, stuck, measured("orders", 1, 50, 50, 0), abandoned)
	g.Group.Members = new(2)
	g.Group.Detail = &lag.GroupDetail{Members: members, Assignor: "range", DeadLetters: []lag.DeadLetters{
		{Topic: "orders-dlt", Own: 3, Outstanding: &lag.Outstanding{Own: 5, Unattributed: 2, OldestSeconds: new(90.0)}},
		{Topic: "returns-dlt", OutstandingReason: "Read is denied"},
	}}
	r := g.Report
	r.Trend, r.InputRate, r.ConsumeRate, r.Members, r.MembersNeeded = diagnose.NotGaining, new(10.0), new(7.5), new(2), new(3)
	r.LimitInSeconds, r.RetentionInSeconds = new(0.0), new(3600.0)
	r.Findings = []diagnose.Finding{finding(diagnose.StuckPartition, diagnose.Critical), finding(diagnose.IdleMembers, diagnose.Info)}
	return g
}

func auditGroup() monitor.GroupView {
	offline, fresh, pastEnd := lag.Partition{Topic: "clicks", Partition: 1, Committed: new(int64(7))}, measured("clicks", 2, 0, 50, 0), measured("clicks", 3, 99, 9, 0)
	fresh.Committed, pastEnd.PastEnd = nil, true
	offline.SetUnknown("the partition has no leader")
	fresh.SetUnknown("the group has never committed here")
	pastEnd.SetUnknown("the commit is past the end")
	return group("audit", diagnose.Unknown, measured("clicks", 0, 5, 10, 3), offline, fresh, pastEnd)
}

func shopView() *monitor.View {
	orders := func(seconds float64) lag.Partition { return measured("orders", 1, 49, 50, seconds) }
	retired, warned, shipping := group("retired", diagnose.Behind, orders(1e7)), group("warned", diagnose.OK, orders(1)), shippingGroup()
	retired.Report.Inactive, warned.Report.Findings = true, []diagnose.Finding{finding(diagnose.DeadLetters, diagnose.Warning)}
	incident := func(cluster, group string, rule alert.Rule, state alert.State) alert.Alert {
		return alert.Alert{
			ID: cluster + group, Cluster: cluster, Group: group, Rules: []alert.Rule{rule}, State: state, Severity: diagnose.Critical,
			Findings: shipping.Report.Findings, Muted: cluster == "dr", Since: swept,
		}
	}
	return &monitor.View{
		Clusters: []monitor.ClusterView{
			{Name: "dr", Interval: time.Minute, Error: "no broker answers", Sweeps: 3, FailedSweeps: 3, Groups: []monitor.GroupView{group("billing", diagnose.Unknown)}},
			{
				Name: "prod", Interval: 10 * time.Second, Fresh: true, LastSweep: swept, SweepDuration: 250 * time.Millisecond, Sweeps: 40,
				Errors: []lag.Error{{Group: "connect", Message: "it consumes nothing"}},
				Groups: []monitor.GroupView{
					group(oddName, diagnose.OK, orders(2)), auditGroup(), group("billing", diagnose.OK, orders(60)), retired, shipping, warned,
					group("x\xfe", diagnose.OK, orders(0.2)), group("x\xff", diagnose.OK, orders(0.1)),
				},
			},
		},
		Alerts: []alert.Alert{
			incident("dr", "", alert.Blind, alert.Firing), incident("prod", "audit", alert.Blind, alert.Pending), incident("prod", "shipping", alert.OverLimit, alert.Firing),
		},
		Mutes:       []alert.Mute{{ID: "m1", Cluster: "dr", Reason: "being rebuilt", FromConfig: true}},
		ConfigError: "line 3: unknown key",
		Receivers:   []monitor.ReceiverView{{Name: "pager", Sent: 5, Failed: 2, Waiting: 1, Error: "status 502"}},
		Config: &config.Config{
			Defaults: config.Settings{Limit: 2 * time.Minute},
			Notify:   notify.Config{Receivers: []notify.Receiver{{Name: "pager", Groups: []string{"ship*"}, URL: notify.NewSecret("https://pager.example.com/secret")}}},
		},
	}
}

func groupNamed(view *monitor.View, name string) monitor.GroupView {
	g, _ := findGroup(view.Clusters[1].Groups, name)
	return g
}
