package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// golden compares JSON with a fixture, and returns that.
func golden(t *testing.T, name string, got []byte) []byte {
	t.Helper()
	fixture, err := os.ReadFile("testdata/" + name)
	must(t, err)
	var want, have any
	must(t, json.Unmarshal(fixture, &want))
	must(t, json.Unmarshal(got, &have))
	if diff := cmp.Diff(want, have); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
	return fixture
}

func TestStateKeepsItsFormatAndARestartLosesAndRepeatsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, a, b := w.kind(PagerDuty), firing("a", warning), firing("b", warning)
		w.tell(a, b)
		s.heard()
		s.fail(hang)
		w.tell(ended(a), b)
		w.stop()
		saved, err := w.Export()
		must(t, err)
		if bytes.Contains(saved, []byte(secret)) {
			t.Errorf("a secret in %s", saved)
		}
		s.fail(nil)
		w.start(golden(t, "state-v1.json", saved))
		w.tell(b)
		s.want("resolve")
	})
}

func TestARequestUnderWayMayFinishAtShutdown(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		s := w.kind(Webhook)
		s.fail(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
		w.tell(firing("a", critical))
		w.restart()
		pass(time.Hour)
		s.want("a firing")
	})
}

func TestBadStateIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		`{"version": 2}`: "version 2",
		`{"version":`:    "damaged",
		`{"version": 1, "receivers": [{"deliveries": [null]}]}`:                                           "damaged",
		`{"version": 1, "receivers": [{"deliveries": [{"firing": {}, "owed": ["warning"], "told": 2}]}]}`: "damaged",

		`{"version": 1, "receivers": [{"deliveries": [{"firing": {"state": "firing"}, "end": {}, "owed": ["warning"]}]}]}`: "damaged",
		`{"version": 1, "receivers": [{"deliveries": [{"firing": {"state": "resolved"}, "owed": ["warning"]}]}]}`:          "damaged",
	} {
		if err := New(nil).Import([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

func FuzzImport(f *testing.F) {
	fixture, err := os.ReadFile("testdata/state-v1.json")
	must(f, err)
	f.Add(fixture)
	f.Fuzz(func(t *testing.T, data []byte) {
		inWorld(t, func(_ *testing.T, w *world) {
			w.kind(PagerDuty).fail(status(http.StatusAccepted))
			if w.Import(data) == nil {
				w.tell(firing("b", critical))
				w.restart()
			}
		})
	})
}

// Whatever fails, restarts or reloads, a receiver hears of each incident that was ever unmuted once, in order:
// its start and its end, or only that it was missed.
func TestEveryIncidentIsToldExactlyOnce(t *testing.T) {
	testbed.Property(t, func(r *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 12), 10, 60).Draw(r, "steps")
		want, got := map[string]string{}, map[string]string{}
		inWorld(t, func(_ *testing.T, w *world) {
			s := w.kind(Webhook)
			open, told := map[string]alert.Alert{}, map[string]bool{}
			sweep := func(alerts ...alert.Alert) {
				for group, a := range open {
					if alerts = append(alerts, a); !a.Muted && !told[group] {
						told[group], want[group] = true, want[group]+" firing resolved"
					}
				}
				w.tell(alerts...)
			}
			for _, step := range steps {
				group := fmt.Sprint(step % 2)
				switch a, isOpen := open[group]; {
				case step < 4 && isOpen:
					delete(open, group)
					delete(told, group)
					sweep(ended(a))
				case step < 2:
					open[group] = firing(group, warning)
				case step < 4:
					open[group] = muted(firing(group, warning))
				case step < 6 && !isOpen:
				case step < 6:
					a.Severity, a.Muted = critical, !a.Muted
					open[group] = a
				case step < 10:
					s.fail([]http.HandlerFunc{nil, hang, status(500), status(404)}[step-6])
				case step == 10:
					w.restart()
				case step == 11:
					w.reload()
				default:
					pass(20 * time.Second)
				}
				sweep()
			}
			for group, a := range open {
				delete(open, group)
				sweep(ended(a))
			}
			s.fail(nil)
			pass(time.Hour)
			for _, effect := range s.heard() {
				got[effect[:1]] += effect[1:]
			}
			for group, heard := range got {
				got[group] = strings.NewReplacer(" firing rise", "", " firing unmuted", "", " resolved missed", " firing resolved").Replace(heard)
			}
		})
		if diff := cmp.Diff(want, got); diff != "" {
			r.Fatalf("(-want +got):\n%s", diff)
		}
	})
}
