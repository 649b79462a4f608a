package notify

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

func TestAnIncidentIsToldOnceAndEndedOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		am, pd, slack, hook := w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Slack), w.kind(Webhook)
		pager := w.add(Receiver{Name: "pager", Kind: Webhook, MinSeverity: critical})
		a := firing("a", warning)
		pending := a
		pending.State = alert.Pending
		for _, step := range []alert.Alert{pending, a, a, firing("a", critical), firing("a", critical), ended(a), ended(a)} {
			w.tell(step)
		}
		am.want("a firing warning", "a firing warning", "a firing critical", "a resolved warning", "a resolved critical")
		pd.want("a trigger warning", "a trigger critical", "resolve")
		slack.want("[WARNING] prod: a is behind.", "[CRITICAL] prod: a is behind. It was a warning until now.", "[RESOLVED] prod: a has recovered.")
		hook.want("a firing", "a firing rise", "a resolved")
		pager.want("a firing", "a resolved")

		w.tell(a)
		w.tell(a.End(time.Now(), alert.Gone, "a is gone."))
		slack.want("[WARNING] prod: a is behind.", "[ENDED] prod: a is gone.")
		pager.want()
		if got := w.Status()[2]; got != (Status{Name: "slack", Sent: 5}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestARiseAfterARestartIsToldOnce(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		s, blind := w.kind(Slack), firing("a", warning)
		blind.Rules, blind.Summary = []alert.Rule{alert.Blind}, "a cannot be measured."
		w.tell(blind)
		w.restart()
		for _, step := range []alert.Alert{firing("a", warning), firing("a", critical), firing("a", critical), ended(blind)} {
			w.tell(step)
		}
		s.want("[WARNING] prod: a cannot be measured.", "[CRITICAL] prod: a is behind. It was a warning until now.", "[RESOLVED] prod: a has recovered.")
	})
}

func TestDeadLettersAreAnIncidentApart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		am, pd, hook := w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Webhook)
		letters, late := firing("a", warning), firing("a", warning)
		letters.Rules = []alert.Rule{alert.DeadLetters}
		w.tell(letters)
		if !strings.Contains(string(am.body), `"alertname":"KeepupDeadLetters"`) {
			t.Errorf("got %s", am.body)
		}
		key := regexp.MustCompile(`keepup-\w+`).Find(pd.body)
		w.tell(late, letters)
		w.tell(ended(late), letters)
		hook.want("a firing", "a firing", "a resolved")
		if bytes.Contains(pd.body, key) {
			t.Errorf("the end of the lag resolves the dead letters: %s", pd.body)
		}
	})
}

func TestRouting(t *testing.T) {
	cluster := func(groups ...string) alert.Alert {
		a := firing("", critical)
		a.Groups = groups
		return a
	}
	elsewhere := firing("shipping", critical)
	elsewhere.Cluster = "test"
	for name, c := range map[string]struct {
		alert alert.Alert
		want  bool
	}{
		"its group":                 {firing("shipping", warning), true},
		"another group":             {firing("billing", critical), false},
		"another cluster":           {elsewhere, false},
		"a cluster with its group":  {cluster("billing", "shipping"), true},
		"a cluster with others":     {cluster("billing"), false},
		"a cluster that is blind":   {cluster(), true},
		"its group, which is muted": {muted(firing("shipping", critical)), false},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				s := w.add(Receiver{Name: "team", Kind: Webhook, Clusters: []string{"pro*"}, Groups: []string{"orders", "ship*"}})
				w.tell(c.alert)
				w.tell(ended(c.alert))
				if got := s.heard(); c.want && len(got) != 2 || !c.want && len(got) != 0 {
					t.Errorf("got %q", got)
				}
			})
		})
	}
}

func TestAReloadRepeatsNothingAndEndsGoToThoseWhoWereTold(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		kept, removed, a := w.kind(Webhook), w.kind(Slack), firing("a", critical)
		w.tell(a)
		kept.want("a firing")
		removed.heard()

		w.settings.Receivers = slices.Clone(w.settings.Receivers[:1])
		w.settings.Receivers[0].Groups = []string{"b"}
		w.settings.Receivers[0].URL = NewSecret("http://127.0.0.1/webhook/rotated")
		added := w.kind(PagerDuty)
		w.tell(a)
		late := w.kind(Alertmanager)
		if w.Configure(Config{Receivers: []Receiver{{}}}) == nil {
			t.Error("a bad config was taken")
		}
		w.tell(ended(a))
		kept.want("a resolved")
		added.want("a trigger critical", "resolve")
		removed.want()
		late.want()
		if !strings.Contains(w.logged.String(), `close them by hand" receiver=slack incidents=1`) || kept.request.URL.Path != "/webhook/rotated" {
			t.Errorf("sent to %s, and logged:\n%s", kept.request.URL, &w.logged)
		}
	})
}

func TestWhatTheEngineForgotIsTakenUpOrEnded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.kind(Webhook)
		w.tell(firing("a", critical), firing("b", critical))
		s.want("a firing", "b firing")
		again, blind := firing("a", critical), firing("", critical)
		again.ID, blind.State = "another", alert.Pending
		w.Notify(alert.Result{Cluster: "test"})
		w.tell(blind)
		s.want()
		w.tell(again)
		s.want("b resolved")
		w.tell(ended(again))
		if s.want("a resolved"); !strings.Contains(string(s.body), `"id":"id-a"`) {
			t.Errorf("got %s", s.body)
		}
	})
}

func TestHeartbeatsFollowSweeps(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.serveAs(Receiver{Name: "watchdog"})
		s.fail(status(503))
		w.settings.HeartbeatURL = s.receiver.URL
		w.reload()
		pass(time.Hour)
		for range 6 {
			w.Beat()
			pass(10 * time.Second)
			s.fail(status(200))
		}
		pass(time.Hour)
		if got := w.Status(); len(s.attempts) != 2 || s.request.Method != "GET" || got[0] != (Status{Name: "heartbeat", Sent: 1, Failed: 1}) {
			t.Errorf("got %+v at %v", got, s.attempts)
		}
	})
}
