package monitor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func wantUnknown(t *testing.T, c ClusterView, reason string) {
	t.Helper()
	if c.Fresh || !strings.Contains(c.Error, reason) || len(c.Groups) != 1 {
		t.Fatalf("want one group, not fresh for %q, got %+v", reason, c)
	}
	if g := c.Groups[0]; g.Report.Status != diagnose.Unknown || g.Report.LagSeconds != nil || g.Group.LagSeconds != nil ||
		len(g.Group.Partitions)+len(g.Report.Partitions) > 0 || g.Report.LimitSeconds != 300 {
		t.Errorf("an old value shows: %+v %+v", g.Group, g.Report)
	}
}

func TestAHungSweepPagesAndHoldsUpNoOtherCluster(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.after(25*time.Second, hung)
		if !w.View().Clusters[0].Fresh {
			w.t.Error("a sweep that is only slow is taken for a failure")
		}
		pass(2 * time.Minute)
		view := w.View()
		wantUnknown(w.t, view.Clusters[0], "a sweep has been running for 2m")
		if us := view.Clusters[1]; !us.Fresh || us.Sweeps != 15 || us.Groups[0].Report.Status != diagnose.OK {
			w.t.Errorf("the other cluster has %+v", us)
		}
		if a := w.wantFiring("eu/")[0]; a.Rules[0] != alert.Blind {
			w.t.Errorf("got %+v", a)
		}

		w.after(longestSweep, late(0, "shipping"))
		w.wantFiring()
		w.wantLogged(1, "cannot measure the cluster")
	})
}

func TestASlowRetryDoesNotHideWhyTheClusterIsDown(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.after(10*time.Second, down)
		w.after(2*time.Minute, hung)
		if a := w.wantFiring("eu/")[0]; !strings.Contains(a.Summary, "no broker answers") {
			w.t.Errorf("got %q", a.Summary)
		}
	})
}

func TestAClusterThatIsAlwaysSlowStillPagesForItsGroups(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.scripts["eu"] = func(ctx context.Context) (*lag.Snapshot, error) {
			select {
			case <-time.After(45 * time.Second):
			case <-ctx.Done():
			}
			return late(600, "shipping")(ctx)
		}
		w.restart()
		pass(5 * time.Minute)
		w.wantFiring("eu/shipping")
		w.wantLogged(1, "cannot measure the cluster")
	})
}

func TestTheViewGoesStaleEvenIfTheLoopIsStuck(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.currentClusters()["eu"].stop()
		pass(31 * time.Second)
		wantUnknown(w.t, w.View().Clusters[0], "no sweep for 31s")
	})
}

func TestAnInactiveGroupStaysSoWhileItsClusterIsDown(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.after(10*time.Second, down)
		if c := w.View().Clusters[0]; c.Fresh || !c.Groups[0].Report.Inactive {
			w.t.Errorf("got %+v", c.Groups[0].Report)
		}
	})
}

func TestOnlyADeletedGroupIsForgotten(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		watchedAfter := func(absence script) float64 {
			w.after(time.Minute, late(0, "other", "shipping"))
			w.after(20*time.Second, absence)
			w.after(10*time.Second, late(0, "shipping", "other"))
			return w.View().Clusters[0].Groups[1].Report.WatchedSeconds
		}
		w.restart()
		if got := watchedAfter(late(0, "other").with(lag.Error{Message: "groups may be missing"})); got != 90 {
			w.t.Errorf("a group that an error hid was watched for %vs", got)
		}
		if got := watchedAfter(late(0, "other").with(lag.Error{Message: "no group matches", Unmatched: true})); got != 0 {
			w.t.Errorf("a deleted group was watched for %vs", got)
		}
		w.wantLogged(1, "groups may be missing")
	})
}

func TestReloadKeepsTheClustersThatStay(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.scripts["eu"], w.scripts["us"] = late(600, "shipping"), late(600, "billing")
		w.restart()
		pass(125 * time.Second)
		before := w.wantFiring("eu/shipping", "us/billing")

		w.reload(twoClusters + "limit: 1")
		if view := w.View(); !strings.Contains(view.ConfigError, "keepup.yaml:2: limit") || len(view.Clusters) != 2 {
			w.t.Errorf("after a bad reload: %+v", view)
		}

		w.reload("clusters: [{name: eu, brokers: unused}]\ngroups: {shipping: 2m, shippnig: 1m}\nhistory: {retention: 1d}")
		view := w.View()
		if report := view.Clusters[0].Groups[0].Report; view.ConfigError != "" || len(view.Clusters) != 1 || report.LimitSeconds != 120 || report.WatchedSeconds != 125 {
			w.t.Errorf("after a good reload: %+v %+v", view, report)
		}
		if w.wantFiring("eu/shipping")[0].ID != before[0].ID {
			w.t.Error("the incident began again")
		}
		if ended := must(must(w.History()).Alerts(w.t.Context(), history.Filter{Cluster: "us"})).Alerts; len(ended) != 1 || ended[0].Ending != alert.Unwatched {
			w.t.Errorf("the removed cluster has %+v", ended)
		}
		pass(time.Minute)
		w.wantLogged(1, `needs a restart" setting=history.retention`)
		w.wantLogged(1, "entries=[shippnig]")

		w.reload(twoClusters)
		if us := w.View().Clusters[1]; !us.Fresh || us.Sweeps != 1 {
			w.t.Errorf("the added cluster has %+v", us)
		}
	})
}

func TestExcludingAGroupEndsItsIncidentAsUnwatched(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.scripts["eu"] = late(600, "console-1", "shipping")
		w.restart()
		pass(125 * time.Second)
		w.wantFiring("eu/console-1", "eu/shipping")
		w.after(0, late(600, "shipping"))
		w.reload(`clusters: [{name: eu, brokers: unused, exclude_groups: "console-*"}]`)
		pass(2 * time.Minute)
		w.wantFiring("eu/shipping")
		if !slices.ContainsFunc(w.pastAlerts(), func(a alert.Alert) bool { return a.Group == "console-1" && a.Ending == alert.Unwatched }) {
			w.t.Errorf("got %+v", w.pastAlerts())
		}
	})
}

func TestMutes(t *testing.T) {
	simulate(t, twoClusters+"mutes: [{group: backfill}]", func(w *world) {
		w.restart()
		ctx, soon := w.t.Context(), time.Now().Add(5*time.Minute)
		mute := must(w.AddMute(ctx, alert.Mute{Group: "ship*", Reason: "planned", Until: soon}))
		w.after(2*time.Minute, late(600, "shipping"))
		if !w.wantFiring("eu/shipping")[0].Muted {
			w.t.Error("the alert is not muted")
		}
		check(w.t, w.RemoveMute(ctx, must(w.AddMute(ctx, mute)).ID))
		pass(4 * time.Minute)
		if w.wantFiring("eu/shipping")[0].Muted || len(w.View().Mutes) != 1 {
			w.t.Errorf("the mute outlasts its time: %+v", w.View().Mutes)
		}

		add := func(mute alert.Mute) error {
			_, err := w.AddMute(ctx, mute)
			return err
		}
		later := time.Now().Add(time.Hour)
		wantRefusals(w.t, ErrInvalid, add(mute), add(alert.Mute{Reason: " ", Until: later}), add(alert.Mute{Reason: "for ever"}),
			add(alert.Mute{Reason: "typo", Until: later.AddDate(10, 0, 0)}), w.RemoveMute(ctx, "config-1"))
		wantRefusals(w.t, ErrNotFound, add(alert.Mute{Cluster: "asia", Reason: "typo", Until: later}), w.RemoveMute(ctx, mute.ID))
	})
}

func wantRefusals(t *testing.T, kind error, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if !errors.Is(err, kind) {
			t.Errorf("case %d: want %v, got %v", i, kind, err)
		}
	}
}

func TestAMarkGetsItsCostAcrossARestart(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.scripts["us"] = down
		w.restart()
		pass(time.Minute)
		mark := func(mark Mark) error {
			_, err := w.Mark(w.t.Context(), mark)
			return err
		}
		wantRefusals(w.t, ErrInvalid, mark(Mark{}), mark(Mark{Text: strings.Repeat("x", maxTextBytes+1)}),
			mark(Mark{Text: "v2", Time: time.Now().Add(time.Second)}), mark(Mark{Text: "v2", Time: time.Now().AddDate(-1, 0, 0)}))
		wantRefusals(w.t, ErrNotFound, mark(Mark{Text: "v2", Cluster: "asia"}), mark(Mark{Text: "v2", Cluster: "eu", Group: "billing"}))
		wantRefusals(w.t, ErrUnavailable, mark(Mark{Text: "v2", Group: "billing"}))

		check(w.t, mark(Mark{Text: "v2", Group: "ship*"}))
		w.after(20*time.Second, late(10, "shipping"))
		pass(5 * time.Second)
		w.restart()
		w.after(10*time.Second, late(0, "shipping"))
		events := must(must(w.History()).Events(w.t.Context(), history.Filter{}, diagnose.Deployed)).Events
		if len(events) != 1 || events[0].Group != "shipping" || *events[0].Cost.PeakLagSeconds != 10 || *events[0].Cost.RecoverSeconds != 35 {
			w.t.Errorf("got %+v", events)
		}
	})
}
