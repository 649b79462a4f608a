package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

type statusBody struct {
	Version   string           `json:"version"`
	Time      time.Time        `json:"time"`
	Clusters  []clusterStatus  `json:"clusters"`
	History   health           `json:"history"`
	Config    health           `json:"config"`
	Receivers []receiverStatus `json:"receivers"`
	Warnings  []string         `json:"warnings"`
}

type health struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

func healthOf(problem string) health { return health{problem == "", problem} }

type receiverStatus struct {
	Name string `json:"receiver"`
	health
	Sent     int64 `json:"sent"`
	Failures int64 `json:"failures"`
	Waiting  int   `json:"waiting"`
}

func statusOfReceiver(r monitor.ReceiverView) receiverStatus {
	return receiverStatus{r.Name, healthOf(r.Error), r.Sent, r.Failed, r.Waiting}
}

// freshness says whether a cluster's figures can be believed.
type freshness struct {
	Cluster string `json:"cluster"`
	Fresh   bool   `json:"fresh"`
	Error   string `json:"error,omitempty"`
}

func freshnessOf(c *monitor.ClusterView) freshness { return freshness{c.Name, c.Fresh, c.Error} }

type clusterStatus struct {
	freshness
	LastSweep       *time.Time  `json:"last_sweep"`
	SweepSeconds    *float64    `json:"sweep_seconds"`
	IntervalSeconds float64     `json:"interval_seconds"`
	Sweeps          int64       `json:"sweeps"`
	SweepFailures   int64       `json:"sweep_failures"`
	Groups          int         `json:"groups"`
	Errors          []lag.Error `json:"errors"`
}

func statusOfCluster(c *monitor.ClusterView) clusterStatus {
	status := clusterStatus{
		freshness: freshnessOf(c), IntervalSeconds: c.Interval.Seconds(),
		Sweeps: c.Sweeps, SweepFailures: c.FailedSweeps, Groups: len(c.Groups), Errors: list(c.Errors),
	}
	if !c.LastSweep.IsZero() {
		status.LastSweep, status.SweepSeconds = new(c.LastSweep.UTC()), new(c.SweepDuration.Seconds())
	}
	return status
}

func (h *handler) status(*request) (any, error) {
	view := h.monitor.View()
	body := statusBody{
		Version: h.options.Version, Time: time.Now().UTC(), Clusters: []clusterStatus{},
		History: healthOf(view.HistoryError), Config: healthOf(view.ConfigError), Receivers: []receiverStatus{},
		Warnings: list(view.Warnings()),
	}
	for i := range view.Clusters {
		body.Clusters = append(body.Clusters, statusOfCluster(&view.Clusters[i]))
	}
	for _, r := range view.Receivers {
		body.Receivers = append(body.Receivers, statusOfReceiver(r))
	}
	return body, nil
}

func (h *handler) healthz(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, health{OK: true})
}

// readyz asks for one fresh cluster, not all: a dead one must not take the others out of service.
func (h *handler) readyz(w http.ResponseWriter, _ *http.Request) {
	var body struct {
		health
		Clusters []freshness `json:"clusters"`
	}
	view := h.monitor.View()
	for i := range view.Clusters {
		body.Clusters = append(body.Clusters, freshnessOf(&view.Clusters[i]))
	}
	status := http.StatusOK
	if body.OK = slices.ContainsFunc(body.Clusters, func(c freshness) bool { return c.Fresh }); !body.OK {
		status, body.Error = http.StatusServiceUnavailable, "no cluster is being measured: see each one's error"
	}
	writeJSON(w, status, body)
}
