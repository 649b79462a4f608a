package monitor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// longestSweep is generous: the first sweep of a large cluster that is always cut off would never be followed by a cheap one.
	longestSweep    = 10 * time.Minute
	maxLoggedErrors = 10
)

// cluster is the loop that sweeps one cluster.
type cluster struct {
	name    string
	monitor *Monitor
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	wake    chan struct{}
	tracker tracker

	// Only the loop uses these.
	took      time.Duration // by the last good sweep
	lastError string        // of the last sweep, which says more than that the next is slow

	// The monitor's lock guards these.
	started    bool
	failing    bool
	view       ClusterView    // as of the last sweep, with the groups of the last good one
	sweptUnder *config.Config // nil before the first good sweep
	staleAt    time.Time
	alerts     []alert.Alert
}

func (m *Monitor) newCluster(name string) *cluster {
	c := &cluster{name: name, monitor: m, log: m.log.With("cluster", name), wake: make(chan struct{}, 1)}
	c.ctx, c.stop = context.WithCancel(m.ctx)
	c.view = ClusterView{Name: name, Error: "the first sweep has not ended yet", Errors: []lag.Error{}}
	return c
}

// plan is one cluster's part of one config.
type plan struct {
	config *config.Config
	config.Cluster
	// expected returns, once, the groups that an earlier run saw.
	expected func() map[string]lag.Footprint
	// active reports whether a group has been seen to have members or to commit, in this run or an earlier one.
	active func(group string) bool
}

func (p plan) timeout() time.Duration { return cmp.Or(p.config.Timeout, collect.DefaultTimeout) }

// grace is how long a sweep may be overdue. It leaves room for one that waits for a stalled broker,
// and for a cluster that is always slow, which would otherwise flicker between fresh and blind.
func (c *cluster) grace(p plan) time.Duration {
	return max(2*p.config.Interval, 3*p.timeout(), 2*c.took)
}

func (c *cluster) plan() (p plan, watched bool) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	if c.ctx.Err() != nil {
		return p, false
	}
	p.config = c.monitor.config
	p.expected = c.tracker.takeUntold
	p.active = c.tracker.active
	p.Cluster = p.config.Clusters[slices.Index(p.config.ClusterNames(), c.name)]
	return p, true
}

func (c *cluster) run() {
	source := c.monitor.newSource(c.log)
	defer source.close()
	for p, watched := c.plan(); watched; p, watched = c.plan() {
		next := time.After(p.config.Interval)
		c.sweep(p, source)
		select {
		case <-next:
		case <-c.wake:
		case <-c.ctx.Done():
		}
	}
}

// sweep reports a sweep that is overdue as a failure at each interval, so that a hang pages as an outage does.
func (c *cluster) sweep(p plan, source source) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(c.ctx, max(longestSweep, c.grace(p)))
	defer cancel()
	var snapshot *lag.Snapshot
	ended := make(chan error)
	go func() {
		var err error
		snapshot, err = source.sweep(ctx, p)
		ended <- err
	}()
	for overdue := time.After(c.grace(p)); ; overdue = time.After(p.config.Interval) {
		select {
		case <-overdue:
			c.failed(p, cmp.Or(c.lastError, "a sweep has been running for "+show.Seconds(time.Since(started).Seconds())), 0)
		case err := <-ended:
			if err != nil {
				c.lastError = err.Error()
				c.failed(p, c.lastError, 1)
			} else {
				c.lastError = ""
				c.succeeded(p, snapshot, started)
			}
			return
		}
	}
}

func (c *cluster) failed(p plan, reason string, sweeps int64) {
	m := c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.ctx.Err() != nil { // being stopped is not being blind
		return
	}
	if !c.failing {
		c.failing = true
		c.log.Error("cannot measure the cluster, and will keep trying", "error", reason)
	}
	c.view.Fresh, c.view.Error, c.view.Errors = false, reason, []lag.Error{}
	c.view.Sweeps += sweeps
	c.view.FailedSweeps += sweeps
	c.judge(p, alert.Sweep{Failure: reason}, nil)
}

func (c *cluster) succeeded(p plan, snapshot *lag.Snapshot, started time.Time) {
	seen := c.tracker.observe(p, snapshot)
	groups, reports := make([]GroupView, len(seen.groups)), make([]*diagnose.Report, len(seen.groups))
	for i, g := range seen.groups {
		groups[i], reports[i] = GroupView{g.Measured, g.Report}, g.Report
	}
	for _, name := range seen.hidden {
		reason := snapshot.Errors[slices.IndexFunc(snapshot.Errors, lag.Error.MayHideGroups)].Message
		groups = append(groups, namedOnly(name, p.config.For(c.name, name).Limit).unknown(snapshot.Time, reason))
	}
	slices.SortFunc(groups, func(a, b GroupView) int { return cmp.Compare(a.Group.Name, b.Group.Name) })

	m := c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	c.logChanges(snapshot)
	c.took, c.failing = time.Since(started), false
	c.view = ClusterView{
		Name: c.name, Fresh: true, LastSweep: snapshot.Time, SweepDuration: c.took,
		Sweeps: c.view.Sweeps + 1, FailedSweeps: c.view.FailedSweeps, Errors: snapshot.Errors, Groups: groups,
	}
	c.sweptUnder, c.staleAt = p.config, time.Now().Add(p.config.Interval+c.grace(p))
	c.judge(p, alert.Sweep{Errors: snapshot.Errors, Groups: seen.groups}, snapshot.Elsewhere)
	m.dispatcher.Beat()
	m.archive.add(batch{
		sweeps: []sweepRecord{newSweepRecord(c.name, snapshot.Time, max(p.config.Interval, c.took), reports)},
		events: inCluster(c.name, seen.events), memories: seen.worthSaving,
	})
	m.warnOfIdleEntries()
}

// judge runs the alert rules. The caller holds the monitor's lock.
func (c *cluster) judge(p plan, sweep alert.Sweep, elsewhere map[string]bool) {
	m := c.monitor
	groups := p.WatchedGroups()
	sweep.Cluster, sweep.Policy, sweep.SelectsTopic = c.name, p.config.Defaults.Policy, p.WatchedTopics().Matches
	sweep.Selects = func(name string) bool { return groups.Matches(name) && !elsewhere[name] }
	sweep.Now = time.Now()
	sweep.Mutes = m.activeMutes(sweep.Now)
	result := m.engine.Observe(sweep)
	m.announce(result)
	if !slices.EqualFunc(c.alerts, result.Alerts, func(a, b alert.Alert) bool { return a.ID == b.ID }) {
		m.archive.add(batch{incidents: true}) // a restart must not begin a hold again
	}
	c.alerts = result.Alerts
}

// logChanges tells of each trouble when it begins, not at every sweep.
func (c *cluster) logChanges(snapshot *lag.Snapshot) {
	if !c.view.Fresh {
		c.log.Info("measuring the cluster", "groups", len(snapshot.Groups))
	}
	for _, e := range snapshot.Errors[:min(len(snapshot.Errors), maxLoggedErrors)] {
		if !slices.ContainsFunc(c.view.Errors, func(old lag.Error) bool { return old.Group == e.Group && old.Message == e.Message }) {
			if e.Group != "" {
				e.Message = fmt.Sprintf("group %s: %s", e.Group, e.Message)
			}
			c.log.Warn("part of the cluster cannot be measured", "error", e.Message)
		}
	}
}

// warnOfIdleEntries does so once for each config, when every cluster has been swept under it.
func (m *Monitor) warnOfIdleEntries() {
	if m.checkedEntries {
		return
	}
	names := map[string][]string{}
	for _, c := range m.clusters {
		if c.sweptUnder != m.config {
			return
		}
		for _, g := range c.view.Groups {
			names[c.name] = append(names[c.name], g.Group.Name)
		}
	}
	m.checkedEntries = true
	if idle := m.config.IdleEntries(names); len(idle) > 0 {
		m.log.Warn("group names or patterns in the config match no watched group just now: check their spelling, and exclude_groups", "entries", idle)
	}
}
