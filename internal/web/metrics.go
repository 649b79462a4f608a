package web

import (
	"bufio"
	"net/http"
	"runtime"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

func newProcessRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

func (h *handler) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	e, view := &exposition{out: bufio.NewWriterSize(w, 32<<10)}, h.monitor.View()

	e.gauge("keepup_build_info", "Always 1.")
	e.sample(known(1), "version", h.options.Version, "goversion", runtime.Version())
	writeHealth(e, view)
	writeClusters(e, view)
	writeAlerts(e, view)
	writeGroups(e, view)
	writeDeadLetters(e, view)
	writePartitions(e, view)
	for _, exporter := range slices.Compact(slices.Sorted(slices.Values(h.options.CompatMetrics))) {
		compatWriters[exporter](e, view)
	}

	families, err := h.process.Gather()
	if err != nil {
		h.options.Logger.Warn("some of the process's own metrics are missing", "error", err)
	}
	// Writing fails only when the scraper has gone.
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(e.out, family)
	}
	_ = e.out.Flush()
}

func writeHealth(e *exposition, view *monitor.View) {
	e.gauge("keepup_history_ok", "0 while history is not being kept.")
	e.sample(truth(view.HistoryError == ""))
	e.gauge("keepup_config_ok", "0 when the last reload was refused, and an older config is running.")
	e.sample(truth(view.ConfigError == ""))

	each := func(kind, name, help string, read func(monitor.ReceiverView) value) {
		e.declare(kind, name, help)
		for _, r := range view.Receivers {
			e.sample(read(r), "receiver", r.Name)
		}
	}
	each("gauge", "keepup_receiver_ok", "0 when the last attempt to notify failed.",
		func(r monitor.ReceiverView) value { return truth(r.Error == "") })
	each("gauge", "keepup_receiver_waiting", "Notifications not yet delivered.",
		func(r monitor.ReceiverView) value { return known(r.Waiting) })
	each("counter", "keepup_receiver_sent_total", "Attempts to notify that succeeded.",
		func(r monitor.ReceiverView) value { return known(r.Sent) })
	each("counter", "keepup_receiver_failures_total", "Attempts to notify that failed.",
		func(r monitor.ReceiverView) value { return known(r.Failed) })
}

func writeClusters(e *exposition, view *monitor.View) {
	type cluster = *monitor.ClusterView
	each := func(kind, name, help string, read func(cluster) value) {
		e.declare(kind, name, help)
		for i := range view.Clusters {
			e.sample(read(&view.Clusters[i]), "cluster", view.Clusters[i].Name)
		}
	}
	each("gauge", "keepup_cluster_fresh", "0 before the first sweep, after a failed one, and when sweeps are overdue. No lag is served then.",
		func(c cluster) value { return truth(c.Fresh) })
	each("gauge", "keepup_cluster_last_sweep_timestamp_seconds", "When the last sweep that succeeded was made.",
		func(c cluster) value { return value{float64(c.LastSweep.UnixMilli()) / 1000, !c.LastSweep.IsZero()} })
	each("gauge", "keepup_cluster_sweep_duration_seconds", "How long the last sweep took.",
		func(c cluster) value { return value{c.SweepDuration.Seconds(), c.SweepDuration > 0} })
	each("gauge", "keepup_cluster_sweep_interval_seconds", "The time from one sweep to the next.",
		func(c cluster) value { return known(c.Interval.Seconds()) })
	each("gauge", "keepup_cluster_errors", "Groups, brokers and patterns that the last sweep could not account for.",
		func(c cluster) value { return value{float64(len(c.Errors)), c.Fresh} })
	each("gauge", "keepup_cluster_complete", "1 when no group can be missing from the last sweep. Any of them may still be unknown.",
		func(c cluster) value {
			return truth(c.Fresh && !slices.ContainsFunc(c.Errors, lag.Error.MayHideGroups))
		})
	each("counter", "keepup_cluster_sweeps_total", "Sweeps made.",
		func(c cluster) value { return known(c.Sweeps) })
	each("counter", "keepup_cluster_sweep_failures_total", "Sweeps that failed.",
		func(c cluster) value { return known(c.FailedSweeps) })
}

func writeAlerts(e *exposition, view *monitor.View) {
	counts := map[[2]string]int{}
	type firing struct{ cluster, group, rule string }
	var order []firing
	muted := map[firing]bool{}
	for _, a := range view.Alerts {
		counts[[2]string{a.Cluster, string(a.State)}]++
		for _, rule := range a.Rules {
			key := firing{a.Cluster, a.Group, string(rule)}
			if _, repeated := muted[key]; a.State == alert.Firing && !repeated {
				order, muted[key] = append(order, key), a.Muted
			}
		}
	}
	e.gauge("keepup_alerts", "Incidents that are in this state.")
	for _, c := range view.Clusters {
		for _, state := range []string{string(alert.Pending), string(alert.Firing)} {
			e.sample(known(counts[[2]string{c.Name, state}]), "cluster", c.Name, "state", state)
		}
	}
	e.gauge("keepup_alert_firing", "1 for each rule that has fired in an open incident. The group is empty for one of the whole cluster.")
	for _, f := range order {
		e.sample(known(1), "cluster", f.cluster, "group", f.group, "rule", f.rule)
	}
	e.gauge("keepup_alert_muted", "1 when this firing alert's notifications are held back.")
	for _, f := range order {
		e.sample(truth(muted[f]), "cluster", f.cluster, "group", f.group, "rule", f.rule)
	}
}
