package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func manyFiring(n int) (alerts []alert.Alert) {
	for i := range n {
		alerts = append(alerts, firing(fmt.Sprintf("group-%04d", i), critical))
	}
	return alerts
}

func changeEach(alerts []alert.Alert, change func(alert.Alert) alert.Alert) (changed []alert.Alert) {
	for _, a := range alerts {
		changed = append(changed, change(a))
	}
	return changed
}

func calm(a alert.Alert) alert.Alert {
	a.Summary = a.Group + " is 0s behind."
	return a
}

func takes(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

func onePerSecond() http.HandlerFunc {
	var last time.Time
	return func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(last) < time.Second {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		last = time.Now()
	}
}

func (s *service) accepted() [][]byte {
	s.heard()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *service) wasTold(text string) bool {
	return slices.ContainsFunc(s.accepted(), func(body []byte) bool { return bytes.Contains(body, []byte(text)) })
}

// openAtAProgram returns the ids that are open at a webhook's program that reads only the field alert.
func openAtAProgram(t *testing.T, bodies [][]byte) map[string]bool {
	open := map[string]bool{}
	for _, body := range bodies {
		var message struct{ Alert alert.Alert }
		must(t, json.Unmarshal(body, &message))
		a := message.Alert
		if a.ID == "" || a.Cluster == "" || a.Summary == "" || a.Findings == nil || len(a.Rules) == 0 || a.FiredAt.IsZero() {
			t.Errorf("the alert is not whole in %.600s", body)
		}
		open[a.ID] = true
		if a.State == alert.Resolved {
			delete(open, a.ID)
		}
	}
	return open
}

func TestAStormIsSummarisedLosesNothingAndDelaysNoNewIncident(t *testing.T) {
	for name, c := range map[string]struct {
		kind         Kind
		pace         func() http.HandlerFunc
		groups, most int
	}{
		"Slack":                     {Slack, onePerSecond, 300, 12},
		"Slack, and 5,000 groups":   {Slack, onePerSecond, 5000, 40},
		"a slow webhook":            {Webhook, func() http.HandlerFunc { return takes(time.Second) }, 300, 24},
		"a very slow webhook":       {Webhook, func() http.HandlerFunc { return takes(9 * time.Second) }, 300, 12},
		"a webhook with a rate cap": {Webhook, onePerSecond, 300, 24},
		"PagerDuty":                 {PagerDuty, onePerSecond, 300, 100},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				s, storm := w.kind(c.kind), manyFiring(c.groups)
				s.fail(c.pace())
				w.tell(storm[:c.groups/2]...)
				pass(10 * time.Second)
				w.tell(storm...)
				pass(10 * time.Second)

				news := []alert.Alert{firing("newcomer", warning), firing("", critical)}
				news[1].Summary = "Cluster prod cannot be measured."
				w.tell(slices.Concat(storm, news)...)
				pass(25 * time.Second)
				result := resultAs(alert.Subsided, changeEach(storm, calm)...)
				result.Alerts = append(result.Alerts, news...)
				w.Notify(result)
				pass(5 * time.Second)
				if !s.wasTold("newcomer is behind") || !s.wasTold("Cluster prod cannot be measured") {
					t.Error("the new incidents are not told within 30s")
				}
				pass(55 * time.Second)
				w.restart()
				w.tell(changeEach(slices.Concat(storm, news), ended)...)
				pass(2 * time.Minute)

				bodies := s.accepted()
				if len(bodies) > c.most || w.Status()[0].Waiting > 0 || s.wasTold("0s behind") {
					t.Errorf("%d messages, and %+v", len(bodies), w.Status())
				}
				named := regexp.MustCompile(`group-\d{4}`).FindAllString(string(bytes.Join(bodies, nil)), -1)
				slices.Sort(named)
				if got := len(slices.Compact(named)); got != c.groups {
					t.Errorf("%d groups are named", got)
				}
				if c.kind == Webhook && len(openAtAProgram(t, bodies)) > 0 {
					t.Errorf("%v stay open", openAtAProgram(t, bodies))
				}
			})
		})
	}
}

func TestAWebhookThatKeepsPaceGetsEachIncidentByItself(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, storm := w.kind(Webhook), manyFiring(300)
		s.fail(status(http.StatusServiceUnavailable))
		w.tell(storm...)
		pass(time.Hour)
		s.fail(takes(50 * time.Millisecond))
		pass(2 * time.Minute)
		w.tell(changeEach(storm, ended)...)
		pass(time.Minute)
		if got := s.heard(); len(got) != 600 || s.wasTold(`"alerts"`) {
			t.Errorf("got %d: %.300q", len(got), got)
		}
	})
}

func TestSlackGetsAFewIncidentsOneByOneAndATrickleInSummaries(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, storm := w.kind(Slack), manyFiring(300)
		w.tell(storm[:manyMessages]...)
		if got := s.heard(); len(got) != manyMessages {
			t.Errorf("got %q", got)
		}
		for i := manyMessages; i < len(storm); i++ {
			w.tell(storm[:i+1]...)
			pass(time.Second)
		}
		pass(stormGathers)
		got := s.heard()
		if len(got) > 31 || got[1] != "[CRITICAL] prod: 9 alerts are firing (9 critical): group-0011, group-0012, group-0013 and 6 more groups." {
			t.Errorf("got %q", got)
		}
	})
}

func TestWhatEndedBeforeItCouldBeSentIsToldOnceAsPast(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		all := []*service{w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Slack), w.kind(Webhook)}
		outage := firing("", critical)
		outage.Summary = "Cluster prod cannot be measured."
		for _, s := range all {
			s.fail(status(http.StatusServiceUnavailable))
		}
		w.tell(outage)
		pass(time.Minute)
		outage.Summary = "Cluster prod is back."
		w.tellAs(alert.Subsided, outage)
		for _, s := range all {
			s.fail(nil)
		}
		w.restart()
		w.sweepFor(time.Minute, alert.Subsided, outage)
		w.tell(outage.End(time.Now(), alert.Recovered, "Cluster prod has recovered."))
		all[0].want(" resolved critical")
		all[1].want(" trigger info", "resolve")
		all[2].want("[RESOLVED] Cluster prod has recovered. Its alert fired at Jan 1 00:00:00 UTC and ended 2m later, before Keepup could tell you.")
		all[3].want("resolved missed")
		if !all[2].wasTold("At the time: Cluster prod cannot be measured.") {
			t.Errorf("got %s", all[2].body)
		}
	})
}

func TestASummaryThatIsTooLargeIsSplit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.kind(Webhook)
		s.fail(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Second)
			if r.ContentLength > 100_000 {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			}
		})
		w.tell(manyFiring(300)...)
		pass(30 * time.Second)
		if got := w.Status()[0]; got.Waiting != 0 || got.Failed == 0 || !s.wasTold("group-0299") {
			t.Errorf("got %+v", got)
		}
	})
}

// Whatever storms, mutes, failures and restarts there are, a program that knows nothing of summaries is left with nothing
// open, and one that reads them hears each incident end once.
func TestAWebhookIsLeftWithNothingOpen(t *testing.T) {
	testbed.Property(t, func(r *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 13), 5, 25).Draw(r, "steps")
		var bodies [][]byte
		incidents := 0
		stillOpen := map[string]bool{}
		inWorld(t, func(t *testing.T, w *world) {
			s := w.kind(Webhook)
			s.fail(takes(4 * time.Second))
			open := map[int][]alert.Alert{}
			sweep := func(ends ...alert.Alert) { w.tell(slices.Concat(open[0], open[1], open[2], ends)...) }
			for _, step := range steps {
				wave := step % 3
				switch {
				case step < 6 && open[wave] == nil:
					for i := range 1 + 4*wave {
						a := firing(fmt.Sprint(wave, "-", i), warning)
						incidents++
						a.ID = fmt.Sprint("incident-", incidents)
						open[wave] = append(open[wave], a)
					}
				case step < 3:
					ends := changeEach(open[wave], ended)
					delete(open, wave)
					sweep(ends...)
				case step < 6:
					for i := range open[wave] {
						open[wave][i].Severity = critical
						open[wave][i].Muted = !open[wave][i].Muted
					}
				case step < 10:
					s.fail([]http.HandlerFunc{nil, takes(4 * time.Second), status(500), status(429)}[step-6])
				case step == 10:
					w.restart()
				default:
					pass(15 * time.Second)
				}
				sweep()
			}
			w.tell(changeEach(slices.Concat(open[0], open[1], open[2]), ended)...)
			s.fail(nil)
			pass(time.Hour)
			bodies = s.accepted()
			stillOpen = openAtAProgram(t, bodies)
		})
		ends := map[string]int{}
		for _, body := range bodies {
			var message webhookMessage
			must(t, json.Unmarshal(body, &message))
			for _, a := range append(message.Alerts, message.Alert) {
				if a.State == alert.Resolved && strings.HasPrefix(a.ID, "incident-") {
					ends[a.ID]++
				}
			}
		}
		if len(stillOpen) > 0 || len(ends) != incidents {
			r.Fatalf("%v stay open; %d of %d ended", stillOpen, len(ends), incidents)
		}
	})
}
