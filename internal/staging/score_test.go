package staging

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// watcher is one way to have watched a run.
type watcher struct {
	name   string
	stride int           // in sweeps
	span   time.Duration // if set, it sees only this long before the deadline, and reports once
}

var (
	everySweep = watcher{name: "every 2 s", stride: 1}
	likeServe  = watcher{name: "every 10 s", stride: 5}
	likeWhy    = watcher{name: "cold 30 s", stride: 1, span: 30 * time.Second}
	watchers   = []watcher{everySweep, likeServe, likeWhy}
)

// moment is what Keepup made of one sweep.
type moment struct {
	sweep
	events []diagnose.Event
	report diagnose.Report
	alerts []alert.Alert
}

func (w watcher) replay(r *recording) (moments []moment) {
	sweeps := r.Sweeps
	if w.span > 0 {
		sweeps = r.between(r.Deadline.Add(-w.span-sweepInterval), r.Deadline)
	}
	var window diagnose.Window
	var engine alert.Engine
	for i := 0; i < len(sweeps); i += w.stride {
		m := moment{sweep: sweeps[i]}
		m.events = window.Observe(m.Time, m.Group)
		m.report = window.Diagnose(r.limit())
		m.alerts = engine.Observe(alert.Sweep{
			Cluster: "stage", Now: m.Time, Policy: alert.DefaultPolicy(),
			Groups: []alert.Group{{Report: &m.report, Measured: m.Group, Policy: alert.DefaultPolicy()}},
		}).Alerts
		moments = append(moments, m)
	}
	return moments
}

// outcome is how one run was diagnosed.
type outcome struct {
	moment       // the one that decided it
	right, paged bool
}

// judge takes an incident at the last sweep before its deadline, and a healthy run at its first false alarm.
func (w watcher) judge(r *recording) (o outcome) {
	moments := w.replay(r)
	if w.span > 0 {
		moments = moments[len(moments)-1:]
	}
	if r.healthy() {
		o.paged = slices.ContainsFunc(moments, moment.pages)
		first := slices.IndexFunc(moments, func(m moment) bool { return len(m.alarms()) > 0 || m.pages() })
		if o.right = first < 0; !o.right {
			o.moment = moments[first]
		}
		return o
	}
	for _, m := range moments {
		if !m.Time.After(r.Deadline) {
			o.moment = m
		}
	}
	o.right = slices.Equal(o.named(r), r.Causes)
	return o
}

func (m moment) pages() bool {
	return slices.ContainsFunc(m.alerts, func(a alert.Alert) bool { return a.State == alert.Firing })
}

func (m moment) alarms() []diagnose.Finding {
	return slices.DeleteFunc(slices.Clone(m.report.Findings), func(f diagnose.Finding) bool { return f.Severity == diagnose.Info })
}

// named returns as many of the first causes as were staged, or the first for a healthy run.
// Mere information ends the list, unless the cause is harmless.
func (m moment) named(r *recording) (causes []diagnose.Cause) {
	for _, f := range m.report.Findings {
		if len(causes) == max(1, len(r.Causes)) || f.Severity == diagnose.Info && !r.Harmless {
			break
		}
		causes = append(causes, f.Cause)
	}
	return causes
}

// misattributions lists what the right findings got wrong about the partitions and the key.
func (m moment) misattributions(r *recording) (wrong []string) {
	for _, f := range m.report.Findings {
		culprits := r.Culprits[f.Cause]
		innocent := func(p diagnose.Partition) bool { return !slices.Contains(culprits, p) }
		if len(culprits) > 0 && (len(f.Partitions) == 0 || slices.ContainsFunc(f.Partitions, innocent)) {
			wrong = append(wrong, fmt.Sprintf("%s blames %v, not %v", f.Cause, f.Partitions, culprits))
		}
		if f.Cause == diagnose.HotPartition && !strings.Contains(fmt.Sprint(f.Evidence), r.HotKey) {
			wrong = append(wrong, "the hot key is not in the evidence")
		}
	}
	return wrong
}

func (m moment) describe(r *recording) string {
	text := fmt.Sprintf("%+.0fs %s", m.Time.Sub(r.Onset).Seconds(), m.report.Status)
	for _, f := range m.report.Findings {
		text += fmt.Sprintf("\n    %s (%s, %s): %s", f.Cause, f.Severity, f.Confidence, f.Summary)
	}
	for _, a := range m.alerts {
		text += fmt.Sprintf("\n    alert %s %v: %s", a.State, a.Rules, a.Summary)
	}
	return text
}

func (r *recording) describe() string {
	return fmt.Sprintf("%s stages %v, limit %s, deadline %+.0fs, %v",
		r.name(), r.Causes, r.limit(), r.Deadline.Sub(r.Onset).Seconds(), r.Parameters)
}
