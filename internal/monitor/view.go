package monitor

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// View is what the monitor knows at one moment. Nothing in it is changed once it is handed out.
type View struct {
	Clusters []ClusterView // in the order of their names
	Alerts   []alert.Alert // pending and firing
	Mutes    []alert.Mute
	// HistoryError says why history is not being kept just now.
	HistoryError string
	// ConfigError says why the last reload was refused.
	ConfigError string
	Receivers   []ReceiverView
	Config      *config.Config // holds secrets
}

// ClusterView is one cluster's last sweep.
type ClusterView struct {
	Name     string
	Interval time.Duration
	// Fresh is false before the first sweep, after a failed one, and when sweeps are overdue.
	// Every group is then unknown, with no partitions: an old value must not pass for a current one.
	Fresh bool
	// Error says why the view is not fresh.
	Error         string
	LastSweep     time.Time // the last that succeeded; zero before the first
	SweepDuration time.Duration
	Sweeps        int64 // failed ones too
	FailedSweeps  int64
	Errors        []lag.Error
	Groups        []GroupView // in the order of their names
}

// GroupView is one group as it was measured and diagnosed.
type GroupView struct {
	Group  *lag.Group
	Report *diagnose.Report
}

// ReceiverView is how notifications to one receiver are faring.
type ReceiverView struct {
	Name         string
	Sent, Failed int64 // attempts
	Waiting      int
	// Error is that of the last attempt, if it failed. It holds no secret.
	Error string
}

// View never waits for Kafka or the disk.
func (m *Monitor) View() *View {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	view := &View{Alerts: m.engine.Alerts(), Mutes: m.activeMutes(now), HistoryError: m.archive.health.problem(), ConfigError: m.configError, Config: m.config}
	for _, name := range m.config.ClusterNames() {
		view.Clusters = append(view.Clusters, m.clusters[name].viewAt(now))
	}
	for _, c := range view.Clusters {
		for i, a := range view.Alerts {
			if !c.Fresh && a.Cluster == c.Name { // as after a restart, when no sweep has told the engine yet
				view.Alerts[i] = a.Unmeasured(c.Error)
			}
		}
	}
	for _, status := range m.dispatcher.Status() {
		view.Receivers = append(view.Receivers, ReceiverView(status))
	}
	return view
}

func (c *cluster) viewAt(now time.Time) ClusterView {
	view := c.view
	view.Interval = c.monitor.config.Interval
	if view.Fresh && now.After(c.staleAt) {
		view.Fresh, view.Error = false, "there has been no sweep for "+show.Seconds(now.Sub(view.LastSweep).Seconds())
	}
	if !view.Fresh {
		view.Groups = make([]GroupView, len(c.view.Groups))
		for i, old := range c.view.Groups {
			view.Groups[i] = old.unknown(now, view.Error)
		}
	}
	return view
}

func namedOnly(group string, limit time.Duration) GroupView {
	return GroupView{&lag.Group{Name: group}, &diagnose.Report{LimitSeconds: limit.Seconds()}}
}

// unknown keeps only what does not age.
func (g GroupView) unknown(now time.Time, reason string) GroupView {
	return GroupView{
		Group: &lag.Group{Name: g.Group.Name, Type: g.Group.Type, Reason: reason, Partitions: []lag.Partition{}},
		Report: &diagnose.Report{
			Group: g.Group.Name, Time: now.UTC(), Status: diagnose.Unknown, LimitSeconds: g.Report.LimitSeconds, Reason: reason,
			Inactive: g.Report.Inactive, Trend: diagnose.TrendUnknown,
			Findings: []diagnose.Finding{}, TooShortToTell: []string{}, Partitions: []diagnose.Flow{},
		},
	}
}
