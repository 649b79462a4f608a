//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/collect"
)

// oracle holds every view against the truth, for as long as the test runs.
type oracle struct {
	*shop
	incidents map[string]string // of the stuck groups: their ids
	slowest   time.Duration     // sweep

	mu       sync.Mutex
	caughtUp time.Time // when the stuck groups were let go
	views    int
	told     map[string]bool // faults in the monitor, each reported once
	shown    map[string]bool // departures from the usual, since they were last taken
}

func startOracle(s *shop) *oracle {
	o := &oracle{shop: s, incidents: map[string]string{}, told: map[string]bool{}, shown: map[string]bool{}}
	for id, a := range s.hook.open() {
		o.incidents[a.Group] = id
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; s.t.Context().Err() == nil; time.Sleep(interval / 2) {
			o.judge(s.server.look(stuckLive, stuckAlone, healthy))
		}
	})
	s.t.Cleanup(watching.Wait)
	return o
}

func (o *oracle) judge(v *view, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.judgePages()
	if errors.Is(err, errNotRunning) {
		return
	}
	if o.require(err == nil, "the monitor answers", err); err != nil {
		return
	}
	o.views++
	o.slowest = max(o.slowest, seconds(v.cluster("sweep_duration_seconds")))
	o.judgeFreshness(v)
	o.judgeOffsets(v)
	o.require(v.group(healthy).Status != "behind" && v.metrics[ofGroup("group_status", healthy, `,status="behind"`)] == 0,
		"the healthy group is not behind", v.group(healthy))
	if o.caughtUp.IsZero() {
		for _, group := range stuck {
			o.judgeStuck(v, group)
		}
		o.note(v)
	}
}

func (o *oracle) require(holds bool, rule string, evidence ...any) {
	if !holds && !o.told[rule] {
		o.told[rule] = true
		o.t.Errorf("%s: it should hold that %s: %+v", time.Now().Format(time.TimeOnly), rule, evidence)
	}
}

// recent allows for what docs/serve.md does: a sweep, the interval, and the time before the next counts as hung.
func (o *oracle) recent(v *view, at time.Time) bool {
	const scheduling = 5 * time.Second
	return v.asked.Sub(at) <= o.slowest+interval+max(3*collect.DefaultTimeout, 2*o.slowest)+scheduling
}

func (o *oracle) judgeFreshness(v *view) {
	if v.cluster("fresh") == 1 {
		o.require(o.recent(v, v.sweptAt()), "fresh metrics are recent", v.sweptAt())
	} else {
		for name := range v.metrics {
			o.require(!strings.HasPrefix(name, "keepup_partition_") && !strings.HasPrefix(name, "keepup_group_lag"), "stale metrics have no lag", name)
		}
	}
	cluster := v.list.Clusters[0]
	o.require(!cluster.Fresh || o.recent(v, cluster.LastSweep), "a fresh list is recent", cluster)
	for _, g := range v.list.Groups {
		o.require(cluster.Fresh || g.Status == "unknown" && g.LagSeconds == nil, "a stale list has no lag", g)
	}
}

// judgeOffsets catches an old answer under a new time.
func (o *oracle) judgeOffsets(v *view) {
	for group, d := range v.details {
		o.require(len(d.Partitions) == 0 || o.recent(v, d.Time), "partitions are shown only while fresh", group, d.Time)
		for _, p := range d.Partitions {
			reached, previous := o.traffic.reached(d.Time, p.Topic, p.Partition)
			if p.End != nil {
				o.require(*p.End >= reached, "an end is no older than its sweep", p.Topic, p.Partition, *p.End, reached)
			}
			if group == healthy && p.Committed != nil {
				// A new coordinator answers from its high watermark, which may not yet cover the last commit.
				o.require(*p.Committed >= previous, "a commit is no older than its sweep", p.Topic, p.Partition, *p.Committed, previous)
			}
			if group != healthy && p.Topic == orders && p.Committed != nil && p.LagSeconds != nil && o.caughtUp.IsZero() {
				o.require(o.waitedUntil(*p.LagSeconds).Sub(d.Time).Abs() < searchError, "a stuck partition has its true lag", group, *p.LagSeconds, d.Time)
			}
		}
	}
}

// searchError covers a search by time, which is good to 0.1% of the age.
const searchError = backlogAge / 500

// waitedUntil is the time at which a stuck group had this lag.
func (o *oracle) waitedUntil(lagSeconds float64) time.Time {
	return o.stuckSince.Add(seconds(lagSeconds))
}

func (o *oracle) judgeStuck(v *view, group string) {
	g := v.group(group)
	o.require(g.Status == "behind" || g.Status == "unknown" && g.Reason != "", group+" is listed as behind, or unknown with a reason", g)
	ok, served := v.metrics[ofGroup("group_status", group, `,status="ok"`)]
	o.require(served && ok == 0, group+" has metrics, and they are not ok", served, ok)
	o.require(v.metrics[ofGroup("alert_firing", group, `,rule="over_limit"`)] == 1, group+" is firing in the metrics")
	if lagSeconds, served := v.metrics[ofGroup("group_lag_seconds", group, "")]; served && v.metrics[ofGroup("group_complete", group, "")] == 1 {
		o.require(o.waitedUntil(lagSeconds).Sub(v.sweptAt()).Abs() < searchError, group+" has its true lag in the metrics", lagSeconds)
	}

	i := slices.IndexFunc(v.open.Alerts, func(a alert.Alert) bool { return a.ID == o.incidents[group] && a.State == alert.Firing })
	if o.require(i >= 0, group+" keeps its incident", v.open.Alerts); i < 0 {
		return
	}
	// A lesser lag is that of the partitions which can be seen.
	if a := v.open.Alerts[i]; a.LagSeconds != nil && seconds(*a.LagSeconds) > limit {
		o.require(o.recent(v, o.waitedUntil(*a.LagSeconds).Add(searchError)), group+" has a recent lag in its alert", a)
	}
}

func (o *oracle) judgePages() {
	for _, a := range o.hook.all() {
		switch a.Group {
		case healthy:
			o.require(slices.Equal(a.Rules, []alert.Rule{alert.Blind}), "the healthy group is paged only as blind", a)
		case stuckLive, stuckAlone:
			o.require(a.ID == o.incidents[a.Group], a.Group+" is paged for one incident", a)
			o.require(a.State != alert.Resolved || !o.caughtUp.IsZero() && a.ResolvedAt.After(o.caughtUp) && a.Ending == alert.Recovered,
				a.Group+" resolves only by catching up", a)
		}
	}
}

func (o *oracle) note(v *view) {
	departures := map[string]bool{
		"cluster not fresh": v.cluster("fresh") == 0, "cluster errors": v.cluster("errors") > 0, "history not kept": v.metrics["keepup_history_ok"] == 0,
	}
	for _, group := range []string{stuckLive, stuckAlone, healthy} {
		g := v.group(group)
		departures[fmt.Sprint(group, " incomplete and ", g.Status)] = !g.Complete && v.list.Clusters[0].Fresh
	}
	for _, a := range v.open.Alerts {
		if a.Group == "" && a.State == alert.Firing {
			departures[fmt.Sprint("cluster alert ", a.Rules)] = true
		}
	}
	for what, seen := range departures {
		if seen {
			o.shown[what] = true
		}
	}
}

func (o *oracle) takeShown() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer clear(o.shown)
	return slices.Sorted(maps.Keys(o.shown))
}

// release ends the rule that the stuck groups must not look well, and returns how many views were judged.
func (o *oracle) release() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.caughtUp = time.Now()
	return o.views
}
