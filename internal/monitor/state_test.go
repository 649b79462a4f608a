package monitor

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func (w *world) plant(key string, state []byte) {
	store := must(history.Open(w.dataDir, history.Options{}))
	check(w.t, errors.Join(store.SaveState(w.t.Context(), key, state), store.Close()))
}

func TestStateOfVersion1IsTakenUpWhileTheClusterIsDown(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.plant(incidentsKey, must(os.ReadFile("testdata/incidents-v1.json")))
		w.plant(memoriesKey, must(os.ReadFile("testdata/groups-v1.json")))
		pass(3 * time.Minute)
		w.scripts["eu"] = down
		w.restart()
		view := w.View()
		wantUnknown(w.t, view.Clusters[0], "no broker answers")
		w.wantFiring("eu/shipping")
		if len(view.Mutes) != 1 || view.Mutes[0].Reason != "planned" {
			w.t.Errorf("got the mutes %+v", view.Mutes)
		}
		w.after(10*time.Second, late(600, "shipping"))
		if w.View().Clusters[0].Groups[0].Report.Inactive {
			w.t.Error("the group's last commit is forgotten")
		}
	})
}

func TestADirectoryThatIsNotOursStopsTheStart(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		_, err := w.tryStart()
		wantRefusals(w.t, history.ErrLocked, err)
		w.shutDown()
		w.plant(incidentsKey, []byte(`{"version": 2}`))
		_, err = w.tryStart()
		wantRefusals(w.t, history.ErrNewer, err)
		w.wantLogged(0, "history is not being kept")

		w.plant(incidentsKey, []byte(`{"version": 1, "alerts": [`))
		w.restart()
		w.wantLogged(1, "damaged")
	})
}

// hideData puts a file in the data directory's place.
func (w *world) hideData() (putBack func()) {
	check(w.t, errors.Join(os.Rename(w.dataDir, w.dataDir+".away"), os.WriteFile(w.dataDir, nil, 0o600)))
	return func() {
		check(w.t, errors.Join(os.Remove(w.dataDir), os.Rename(w.dataDir+".away", w.dataDir)))
		pass(2 * retryEvery)
	}
}

func TestADiskThatOpensLate(t *testing.T) {
	for name, delay := range map[string]time.Duration{"before the next page": 20 * time.Second, "after it": 2 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			simulate(t, twoClusters, func(w *world) {
				ctx, mute := w.t.Context(), alert.Mute{Group: "other", Reason: "planned", Until: time.Now().Add(time.Hour)}
				w.restart()
				w.after(2*time.Minute, late(600, "shipping"))
				old := w.wantFiring("eu/shipping")[0]
				must(w.AddMute(ctx, mute))
				w.shutDown()

				putBack := w.hideData()
				w.restart()
				pass(delay)
				must(w.AddMute(ctx, mute))
				_, historyErr := w.History()
				_, markErr := w.Mark(ctx, Mark{Text: "v2", Group: "shipping"})
				wantRefusals(w.t, ErrUnavailable, historyErr, markErr)
				if view := w.View(); view.HistoryError == "" || !view.Clusters[0].Fresh {
					w.t.Errorf("without a disk: %+v", view)
				}

				putBack()
				if view := w.View(); view.HistoryError != "" || len(view.Mutes) != 2 {
					w.t.Errorf("with the disk back: %+v", view)
				}
				now := w.wantFiring("eu/shipping")[0]
				open := slices.DeleteFunc(w.pastAlerts(), func(a alert.Alert) bool { return a.State == alert.Resolved })
				if (now.ID == old.ID) != (delay < time.Minute) || len(open) != 1 || open[0].ID != now.ID {
					w.t.Errorf("%s was firing, %s is, and the history has %+v open", old.ID, now.ID, open)
				}
				if events := must(must(w.History()).Events(ctx, history.Filter{}, diagnose.Deployed)).Events; len(events) != 1 {
					w.t.Errorf("the marker that waited gave %+v", events)
				}
				w.wantLogged(1, "history is not being kept")
				w.wantLogged(1, "history is being kept again")
			})
		})
	}
}

func TestWritesThatFailForAWhileLoseNoAlert(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		db := must(sql.Open("sqlite", filepath.Join(w.dataDir, "history.db")))
		defer db.Close()
		must(db.Exec("ALTER TABLE alerts RENAME TO hidden"))
		w.after(2*time.Minute, late(600, "shipping"))
		w.wantFiring("eu/shipping")
		w.after(2*time.Minute, late(0, "shipping"))
		if w.View().HistoryError == "" {
			w.t.Error("the writes that succeed hide those that fail")
		}

		must(db.Exec("ALTER TABLE hidden RENAME TO alerts"))
		pass(10 * time.Second)
		if past := w.pastAlerts(); w.View().HistoryError != "" || len(past) != 1 || past[0].Ending != alert.Recovered {
			w.t.Errorf("got %q and %+v", w.View().HistoryError, past)
		}
		w.wantLogged(1, "history is not being kept")
	})
}

func TestWhatWaitsForTheDiskIsBounded(t *testing.T) {
	var waiting batch
	wide := &diagnose.Report{Partitions: make([]diagnose.Flow, maxPendingSize/20)}
	one := batch{events: make([]history.Event, 1000), alerts: make([]alert.Alert, 1000)}
	for i := range 100 {
		one.sweeps = []sweepRecord{newSweepRecord("eu", time.Time{}, time.Duration(i), []*diagnose.Report{wide})}
		if dropped := waiting.join(one); dropped != (i >= 20) {
			t.Fatalf("sweep %d: dropped is %v", i, dropped)
		}
	}
	if len(waiting.sweeps) != 20 || waiting.sweeps[19].interval != 99 || len(waiting.events) != maxPendingEvents || len(waiting.alerts) != maxPendingAlerts {
		t.Errorf("%d sweeps, %d events and %d alerts wait", len(waiting.sweeps), len(waiting.events), len(waiting.alerts))
	}
}

func TestAnIncidentWhoseStateIsLostIsClosedInTheHistory(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.after(2*time.Minute, late(600, "shipping"))
		w.restart()
		w.wantLogged(0, "close it by hand")
		w.shutDown()
		w.plant(incidentsKey, []byte("damaged"))
		w.after(0, late(0, "shipping"))
		w.restart()
		if past := w.pastAlerts(); len(past) != 1 || past[0].Ending != alert.Unwatched {
			w.t.Errorf("got %+v", past)
		}
		w.wantLogged(1, "close it by hand")
	})
}

func TestAGroupThatIsMissingJustAfterARestartIsNotForgotten(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		pass(time.Minute)
		w.after(0, late(0).with(lag.Error{Message: "groups may be missing"}))
		w.restart()
		if groups := w.View().Clusters[0].Groups; len(groups) != 1 || groups[0].Report.Status != diagnose.Unknown || groups[0].Report.Reason != "groups may be missing" {
			w.t.Errorf("a group that an error hides shows as %+v", groups)
		}
		w.after(30*time.Second, late(0))
		_, err := w.Mark(w.t.Context(), Mark{Text: "v2", Group: "shipping"})
		wantRefusals(w.t, ErrNotFound, err)
		w.after(10*time.Second, late(600, "shipping"))
		if w.View().Clusters[0].Groups[0].Report.Inactive {
			w.t.Error("the group's last commit is forgotten")
		}

		w.after(goneGrace+time.Minute, late(0, "other"))
		if kept := w.currentClusters()["eu"].tracker.memories(); len(kept) != 1 {
			w.t.Errorf("a deleted group is kept: %+v", kept)
		}
	})
}

func TestACauseThatARestartHidesIsStillTold(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		wantTold := func(cause, text bool) {
			w.t.Helper()
			told := strings.Join(w.View().Clusters[0].Groups[0].Report.TooShortToTell, " ")
			if strings.Contains(told, "still offset_reset") != cause || strings.Contains(told, "orders/0") != text {
				w.t.Errorf("want the cause %v and its text %v, got %q", cause, text, told)
			}
		}
		w.restart()
		pass(time.Minute)
		w.after(time.Minute, late(600, "shipping"))
		wantTold(false, false)
		w.restart()
		pass(time.Minute)
		wantTold(true, true)
		w.reload(twoClusters + "redact_keys: true")
		wantTold(true, false)
		w.after(time.Minute, late(0, "shipping"))
		wantTold(false, false)
	})
}

func TestARestartShowsNoOldLagAndNoDeletedGroup(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.restart()
		w.after(time.Minute, late(0, "deleted", "shipping"))
		w.after(2*time.Minute, late(600, "shipping"))
		w.after(0, hung)
		w.restart()
		if a := w.wantFiring("eu/shipping")[0]; a.LagSeconds != nil || !strings.Contains(a.Summary, "Last known: shipping is 10m behind") {
			w.t.Errorf("before the first sweep the alert is %+v", a)
		}
		if groups := w.View().Clusters[0].Groups; len(groups) != 1 {
			w.t.Errorf("got %d groups, want only shipping", len(groups))
		}
	})
}
