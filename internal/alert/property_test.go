package alert_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var names = []string{"a", "b", "c", "d"}

// bystanders can make three unknown groups a minority.
var bystanders = []alert.Group{group("w"), group("x"), group("y")}

func about(group string) alert.Subject { return alert.Subject{Cluster: "prod", Group: group} }

// drawSweeps gives spells in which little changes, and ends with all well for a while.
func drawSweeps(t *rapid.T) (sweeps []alert.Sweep) {
	traits := rapid.SampledFrom([]trait{
		healthy, healthy, stuck, sticking, draining, offline, deadLetters, restarted, coordinatorDown, unreadable(1), retentionIn(0), nil,
	})
	now := epoch
	spell := func(s alert.Sweep, n int, step time.Duration) {
		for range n {
			now = now.Add(step)
			s.Cluster, s.Now, s.Policy = "prod", now, alert.DefaultPolicy()
			sweeps = append(sweeps, s)
		}
	}
	for range rapid.IntRange(1, 15).Draw(t, "spells") {
		var s alert.Sweep
		switch rapid.IntRange(0, 7).Draw(t, "cluster") {
		case 5:
			s.Failure = "no broker answers"
		case 6:
			s.Errors = []lag.Error{brokerDown}
		case 7:
			s.Mutes = []alert.Mute{{Group: "a", Until: now.Add(2 * minute)}}
		}
		for _, name := range names {
			if trait := traits.Draw(t, name); trait != nil && s.Failure == "" {
				s.Groups = append(s.Groups, group(name, trait))
			}
		}
		if s.Failure == "" && rapid.Bool().Draw(t, "bystanders") {
			s.Groups = append(s.Groups, bystanders...)
		}
		spell(s, rapid.IntRange(1, 10).Draw(t, "sweeps"), rapid.SampledFrom([]time.Duration{interval, interval, 3 * minute}).Draw(t, "step"))
	}
	spell(alert.Sweep{Groups: each(healthy, group("d"))}, 7, interval)
	return sweeps
}

func reportOf(s alert.Sweep, name string) diagnose.Report {
	for _, g := range s.Groups {
		if g.Report.Group == name {
			return *g.Report
		}
	}
	return diagnose.Report{}
}

func TestInvariants(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		engine := &alert.Engine{}
		firing, used := map[alert.Subject]alert.Alert{}, map[string]bool{}
		behindSince, doubtAt := map[string]time.Time{}, map[string]time.Time{}
		for _, s := range drawSweeps(t) {
			if rapid.IntRange(0, 19).Draw(t, "restart") == 19 && !slices.ContainsFunc(s.Groups, func(g alert.Group) bool { return g.Report.Status == diagnose.OK }) {
				engine = reloaded(t, engine)
			}
			for _, name := range names {
				report := reportOf(s, name)
				deleted := report.Group == "" && len(s.Groups) > 0 && len(s.Errors) == 0
				if report.Status != diagnose.OK && !deleted {
					doubtAt[name] = s.Now
				}
				if report.Status == diagnose.OK || deleted {
					delete(behindSince, name)
				} else if report.Status == diagnose.Behind && behindSince[name].IsZero() {
					behindSince[name] = s.Now
				}
			}

			result := engine.Observe(s)
			for _, a := range result.Changed {
				was, open := firing[a.Subject()]
				ofLag := a.Group != "" && !a.Subject().DeadLetters
				switch {
				case a.State == alert.Pending || len(a.Rules) == 0 || a.Summary == "" || a.Severity.Rank() == 0:
					t.Fatalf("not fit to send: %+v", a)
				case !open && (a.State == alert.Resolved || used[a.ID] || s.Now.Sub(a.Since) < minute):
					t.Fatalf("a bad start: %+v", a)
				case open && (a.ID != was.ID || a.Severity.Rank() < was.Severity.Rank() || !a.FiredAt.Equal(was.FiredAt)):
					t.Fatalf("%+v became %+v", was, a)
				case a.State == alert.Resolved && (s.Failure != "" || ofLag && s.Now.Sub(doubtAt[a.Group]) <= minute):
					t.Fatalf("resolved without a calm minute: %+v", a)
				case a.Ending == alert.Recovered && ofLag && reportOf(s, a.Group).Status != diagnose.OK:
					t.Fatalf("recovered unseen: %+v", a)
				}
				used[a.ID], firing[a.Subject()] = true, a
				if a.State == alert.Resolved {
					delete(firing, a.Subject())
				}
			}

			current := slices.DeleteFunc(result.Alerts, func(a alert.Alert) bool { return a.State != alert.Firing })
			if len(current) != len(firing) {
				t.Fatalf("firing: %q, announced: %+v", briefs(current), firing)
			}
			for _, a := range current {
				if got, want := briefs([]alert.Alert{a}), briefs([]alert.Alert{firing[a.Subject()]}); !slices.Equal(got, want) {
					t.Fatalf("%s became %s unannounced", want, got)
				}
			}
			for name, since := range behindSince {
				cluster, shared := firing[about("")]
				shared = shared && cluster.Severity == diagnose.Critical && (cluster.Groups == nil || slices.Contains(cluster.Groups, name))
				if reportOf(s, name).Status == diagnose.Behind && s.Now.Sub(since) >= minute && firing[about(name)].Severity != diagnose.Critical && !shared {
					t.Fatalf("%s has been behind since %s, and nothing critical stands for it", name, since)
				}
			}
		}
		if left := engine.Alerts(); len(left) > 0 {
			t.Fatalf("all is well, yet %+v", left)
		}
	})
}

// A restart begins the wait for calm again, so these sweeps do not wait for it.
func TestARestartAtEverySweepChangesNothing(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		steady, restarting := &alert.Engine{}, &alert.Engine{}
		for _, s := range drawSweeps(t) {
			s.Policy.ClearHold = 0
			for i := range s.Groups {
				s.Groups[i].Policy.ClearHold = 0
			}
			restarting = reloaded(t, restarting)
			want, _ := json.Marshal(steady.Observe(s))
			got, _ := json.Marshal(restarting.Observe(s))
			if string(want) != string(got) {
				t.Fatal(cmp.Diff(string(want), string(got)))
			}
		}
	})
}

func BenchmarkObserve(b *testing.B) {
	for name, trait := range map[string]trait{"healthy": healthy, "firing": stuck, "offline": offline} {
		b.Run("5000 groups "+name, func(b *testing.B) {
			s := alert.Sweep{Cluster: "prod", Now: epoch, Policy: alert.DefaultPolicy(), Mutes: []alert.Mute{{Group: "test-*"}}}
			for i := range 5000 {
				s.Groups = append(s.Groups, group(fmt.Sprint("group-", i), trait))
			}
			var engine alert.Engine
			b.ReportAllocs()
			for b.Loop() {
				s.Now = s.Now.Add(minute)
				engine.Observe(s)
			}
		})
	}
}
