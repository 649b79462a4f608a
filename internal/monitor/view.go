package monitor

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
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
	Sweeps        int64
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
