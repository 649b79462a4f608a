package alert

import (
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Engine tracks the incidents of every cluster. The zero value has none. It is stored with
// encoding/json. One goroutine may use it at a time; the alerts that it hands out are never changed.
type Engine struct {
	clusters map[string]*cluster
}

// Sweep is one attempt to measure one cluster.
type Sweep struct {
	Cluster string
	Now     time.Time
	// Failure says why there is no snapshot. It is empty when there is one.
	Failure string
	Errors  []lag.Error
	Groups  []Group
	// Policy gives the holds for the cluster's own incident, and for groups that are missing.
	Policy Policy
	// Selects reports whether the config still watches a group. Nil watches all.
	Selects func(group string) bool
	// SelectsTopic does the same for a topic.
	SelectsTopic func(topic string) bool
	// Mutes may include those that have expired, and those of other clusters.
	Mutes []Mute
}

// Group is one group of a sweep.
type Group struct {
	Report *diagnose.Report
	// Measured tells a partition that was never committed from one that could not be read.
	Measured *lag.Group
	Policy   Policy
}

// Result is where one cluster's incidents stand after a sweep.
type Result struct {
	Cluster string
	// Alerts are pending or firing: the cluster's own first, then by group.
	Alerts []Alert
	// Changed are those that have just fired or resolved, or that are firing and have
	// changed in severity, rules, groups or muting.
	Changed []Alert
	// Standings says what the sweep showed of each firing alert's trouble.
	Standings map[Subject]Standing `json:"-"`
}

// Observe takes the next sweep of a cluster, failed or not.
func (e *Engine) Observe(s Sweep) Result {
	if e.clusters == nil {
		e.clusters = map[string]*cluster{}
	}
	c := e.clusters[s.Cluster]
	if c == nil {
		c = &cluster{Incidents: incidents{}, Struck: map[string]span{}}
		e.clusters[s.Cluster] = c
	}
	if c.Letters == nil { // it is stored only when it has something
		c.Letters = incidents{}
	}
	s.Now = s.Now.UTC()
	r := &round{Sweep: s, cluster: c, mutes: NewMuteSet(s.Mutes)}
	r.run()
	return Result{Cluster: s.Cluster, Alerts: c.alerts(), Changed: sortedByGroup(r.changed), Standings: r.standings}
}

// KeepOnly ends the incidents of every cluster that is not named. Call it at the start and after each reload.
func (e *Engine) KeepOnly(now time.Time, clusters []string) []Result {
	var results []Result
	for _, name := range slices.Sorted(maps.Keys(e.clusters)) {
		if slices.Contains(clusters, name) {
			continue
		}
		result := Result{Cluster: name}
		for _, a := range e.clusters[name].alerts() {
			if a.State == Firing {
				result.Changed = append(result.Changed, a.End(now, Unwatched, clusterRemoved(&a)))
			}
		}
		results = append(results, result)
		delete(e.clusters, name)
	}
	return results
}

// Alerts returns the pending and firing alerts of every cluster, by cluster and then by group.
func (e *Engine) Alerts() []Alert {
	alerts := []Alert{}
	for _, name := range slices.Sorted(maps.Keys(e.clusters)) {
		alerts = append(alerts, e.clusters[name].alerts()...)
	}
	return alerts
}
