package notify

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

func TestRetriesBackOffAndKeepOrder(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, a := w.kind(PagerDuty), firing("a", critical)
		s.fail(status(http.StatusBadGateway))
		w.tell(a)
		w.tell(ended(a))
		w.tell(firing("a", warning))
		pass(time.Hour)
		if got := w.Status()[0]; got.Waiting != 2 || got.Error != "it answered 502 Bad Gateway" || got.Failed != int64(len(s.attempts)) {
			t.Errorf("got %+v", got)
		}
		for i, at := range s.attempts[1:] {
			if wait, least := at.Sub(s.attempts[i]), min(time.Second<<min(i, 10), time.Minute); wait < least || wait > least*5/4 {
				t.Errorf("wait %d was %s", i, wait)
			}
		}
		s.fail(nil)
		pass(2 * time.Minute)
		// The first trigger may have arrived, so it is resolved. That incident is then told as past, under a key of its own.
		s.want("resolve", "a trigger warning", " trigger info", "resolve")
		if got := w.Status()[0]; got.Waiting != 0 || got.Error != "" || strings.Count(w.logged.String(), "\n") != 1 {
			t.Errorf("got %+v, and logged:\n%s", got, &w.logged)
		}
	})
}

func TestRetryAfterIsHonouredWithinReason(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"90": 90 * time.Second, "Sat, 01 Jan 2000 00:05:00 GMT": 5 * time.Minute, "999999999": maxRetryAfter, "soon": time.Second, "-5": time.Second,
	} {
		inWorld(t, func(t *testing.T, w *world) {
			s := w.kind(Webhook)
			s.fail(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", header)
				w.WriteHeader(http.StatusTooManyRequests)
			})
			w.tell(firing("a", critical))
			s.fail(nil)
			w.tell(firing("a", critical), firing("b", critical))
			w.reload()
			pass(time.Hour)
			if wait := s.attempts[1].Sub(s.attempts[0]); len(s.heard()) != 2 || wait.Truncate(time.Second) != want {
				t.Errorf("Retry-After: %s waited %s", header, wait)
			}
		})
	}
}

func TestARefusalIsReportedAndTriedSeldomUntilAReload(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.kind(Slack)
		s.fail(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, "channel_is_archived")
		})
		w.tell(firing("a", critical))
		pass(time.Hour)
		if got := w.Status()[0]; got.Failed != 8 || got.Waiting != 1 || !strings.Contains(got.Error, "410 Gone (channel_is_archived)") {
			t.Errorf("got %+v", got)
		}
		s.fail(nil)
		w.reload()
		s.want("[CRITICAL] prod: a is behind.")
	})
}

func TestABriefRefusalLosesNeitherStartNorEnd(t *testing.T) {
	for _, kind := range kinds {
		inWorld(t, func(t *testing.T, w *world) {
			s, a := w.kind(kind), firing("a", critical)
			for _, step := range []alert.Alert{a, ended(a)} {
				s.fail(status(http.StatusNotFound))
				w.tell(step)
				s.fail(nil)
				pass(firstRest)
				if got := s.heard(); len(got) != 1 || w.Status()[0].Waiting != 0 {
					t.Errorf("%s heard %q of a %s alert", kind, got, step.State)
				}
			}
		})
	}
}

func TestASlowReceiverDelaysNoOther(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		slow, quick, began := w.kind(Slack), w.kind(Webhook), time.Now()
		slow.fail(hang)
		w.tell(firing("a", critical))
		w.tell(firing("a", critical), firing("b", critical))
		if quick.want("a firing", "b firing"); time.Since(began) != 0 {
			t.Errorf("took %s", time.Since(began))
		}
		if pass(requestTimeout); w.Status()[0].Error != "it did not answer within 10s" {
			t.Errorf("got %+v", w.Status())
		}
	})
}

func TestANotificationThatAlwaysFailsHoldsUpNoOtherAndIsGivenUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, bad := w.kind(Webhook), firing("bad", critical)
		s.fail(func(w http.ResponseWriter, _ *http.Request) {
			if bytes.Contains(s.body, []byte(`"bad"`)) {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		w.tell(bad, firing("good", critical))
		pass(2 * time.Second)
		s.want("good firing")
		w.tell(ended(bad), firing("good", critical))
		if pass(giveUpAfter + time.Hour); w.Status()[0].Waiting != 0 {
			t.Errorf("got %+v", w.Status())
		}
		s.want()
	})
}

func TestANewPageGoesAheadOfThoseThatKeepFailing(t *testing.T) {
	for _, code := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		inWorld(t, func(_ *testing.T, w *world) {
			s := w.kind(Webhook)
			s.fail(func(w http.ResponseWriter, _ *http.Request) {
				if bytes.Contains(s.body, []byte(`"bad`)) {
					w.WriteHeader(code)
				}
			})
			var alerts []alert.Alert
			for i := range 20 {
				alerts = append(alerts, firing(fmt.Sprint("bad", i), critical))
			}
			w.tell(alerts...)
			pass(time.Hour)
			w.tell(append(alerts, firing("good", critical))...)
			pass(maxBackoff * 5 / 4)
			s.want("good firing")
		})
	}
}

func TestABacklogIsBoundedAndKeepsWhatStillMatters(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, told, lasting := w.kind(Webhook), firing("told", critical), firing("lasting", critical)
		w.tell(told)
		s.want("told firing")
		s.fail(status(http.StatusServiceUnavailable))
		w.tell(ended(told), lasting)
		for i := range maxBacklog + 50 {
			a := firing(fmt.Sprint(i), critical)
			w.Notify(resultOf(a, lasting))
			w.Notify(resultOf(ended(a), lasting))
		}
		s.fail(nil)
		pass(time.Minute)
		got := strings.Join(s.heard(), ",")
		if strings.Count(got, ",") != maxBacklog+1 || !strings.Contains(got, "told resolved") || !strings.Contains(got, "lasting firing") ||
			!strings.Contains(got, ",50 resolved missed,") || !strings.Contains(w.logged.String(), "too far behind") {
			t.Errorf("got %.300s", got)
		}
	})
}

func TestAlertmanagerIsKeptInformedInBatches(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.kind(Alertmanager)
		var alerts []alert.Alert
		for i := range 100 {
			alerts = append(alerts, firing(fmt.Sprint(i), critical))
		}
		w.tell(alerts...)
		<-w.Changed()
		pass(10 * time.Minute)
		if got := len(s.heard()); got != 1100 || len(s.attempts) != 22 || len(w.Changed()) != 0 {
			t.Errorf("%d alerts in %d requests, %d changes of state", got, len(s.attempts), len(w.Changed()))
		}
	})
}

func BenchmarkNotify(b *testing.B) {
	d := New(nil)
	must(b, d.Configure(Config{Receivers: []Receiver{{Name: "hook", Kind: Webhook, URL: NewSecret("http://127.0.0.1")}}}))
	var alerts []alert.Alert
	for i := range 5000 {
		alerts = append(alerts, firing(fmt.Sprint(i), critical))
	}
	result := resultOf(alerts...)
	for b.Loop() {
		d.Notify(result)
	}
}
