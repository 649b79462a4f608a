package notify

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestAMuteSilencesEveryReceiverAtOnceAndItsEndIsHeardByAll(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am, pd, slack, hook := w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Slack), w.kind(Webhook)
		a, b := firing("a", critical), firing("b", critical)
		w.tell(a, b)
		for _, s := range []*service{pd, slack, hook} {
			s.heard()
		}

		w.mute(muteOf("a"))
		am.has("a silenced critical", "b paging critical")
		pd.want("acknowledge")
		w.restart()
		w.reload()
		w.sweepFor(10*time.Minute, alert.Confirmed, muted(a), b)
		am.hasSilences(1)
		for _, s := range []*service{pd, slack, hook} {
			s.want()
		}

		w.mute()
		w.tell(a, b)
		w.tell(a, b)
		am.has("a paging critical", "a paging critical reminder 1", "b paging critical")
		pd.want("resolve", "a trigger critical")
		slack.want("[CRITICAL] prod: a is behind. Its mute has ended.")
		hook.want("a firing unmuted")

		w.tell(ended(a), b)
		am.has("b paging critical")
	})
}

func TestAMuteStopsWhatIsQueued(t *testing.T) {
	for _, kind := range kinds {
		inWorld(t, func(t *testing.T, w *world) {
			s := w.kind(kind)
			open, past := firing("a-open", critical), firing("a-past", critical)
			s.fail(status(http.StatusServiceUnavailable))
			w.tell(open, past)
			w.tell(open, ended(past))
			w.mute(muteOf("a-*"))
			s.fail(nil)
			pass(10 * time.Minute)
			s.want()
			if got := w.Status()[0]; got.Waiting != 0 {
				t.Errorf("got %+v", got)
			}
			w.mute()
			w.tell(open)
			if got := s.heard(); len(got) != 1 || !strings.Contains(got[0], "a-open") {
				t.Errorf("%s heard %q after the mute", kind, got)
			}
		})
	}
}

func TestAMuteHoldsBackARiseButNotTheEnd(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		pd, hook := w.kind(PagerDuty), w.kind(Webhook)
		w.tell(firing("a", warning))
		w.mute(muteOf("a"))
		w.tell(muted(firing("a", critical)))
		w.tell(muted(ended(firing("a", critical))))
		pd.want("a trigger warning", "acknowledge", "resolve")
		hook.want("a firing", "a resolved")
	})
}

func TestAMuteThatEndsAfterTheTroubleWakesNoOne(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		hook, a := w.kind(Webhook), firing("a", critical)
		w.tell(a)
		w.mute(muteOf("a"))
		w.mute()
		w.tellAs(alert.Subsided, a)
		w.tell(ended(a))
		hook.want("a firing", "a resolved")
	})
}

func TestAnEndThatWasSilencedIsPostedAgainAfterTheMute(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am, a, b := w.kind(Alertmanager), firing("a", critical), firing("b", critical)
		w.tell(a, b)
		w.mute(muteOf("*"))
		w.tell(muted(ended(a)), muted(ended(b)))
		am.has()
		w.restart()
		w.sweepFor(5*time.Minute, alert.Confirmed, muted(b))
		am.heard()

		w.mute()
		w.tell(b)
		am.want("b firing critical", "b firing critical reminder 1", "a resolved critical")
		w.tell(b)
		am.want()
	})
}

func TestSilencesHoldForASecondReplicaAndTouchNoOneElses(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		am := w.kind(Alertmanager)
		theirs := silence{ID: "theirs", Matchers: []matcher{{"group", "c", false}}, EndsAt: time.Now().AddDate(1, 0, 0), CreatedBy: "jane", Comment: "[keepup mute m1]"}
		am.alertmanager.change(func() { am.alertmanager.silences = []silence{theirs} })
		forEver := alert.Mute{ID: "config-1", Group: "backfill-*", FromConfig: true}
		w.mute(forEver)
		second := w.replica(am)
		second.tell(firing("a", critical))
		am.hasSilences(2)

		w.mute(forEver, muteOf("a"))
		second.sweepFor(59*time.Minute, alert.Confirmed, firing("a", critical))
		am.has("a silenced critical")
		am.alertmanager.restart()
		am.alertmanager.change(func() { am.alertmanager.silences = []silence{theirs} })
		pass(configSilenceLease + time.Hour)
		am.hasSilences(2)

		forEver.ID = "config-2"
		second.mute(forEver)
		am.hasSilences(2)
		w.stop()
		w.muting = nil
		second.mute()
		w.restart()
		pass(time.Hour)
		if got := am.alertmanager.activeSilences(); len(got) != 1 || got[0].ID != "theirs" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAClustersAlertIsSilencedWhileEachOfItsGroupsIsMuted(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am, cluster := w.kind(Alertmanager), firing("", critical)
		cluster.Groups = []string{"a1", "a2"}
		w.tell(cluster)
		w.mute(muteOf("a*"))
		w.sweepFor(20*time.Minute, alert.Confirmed, muted(cluster))
		am.has(" silenced critical")
		cluster.Groups = []string{"a1", "a2", "b"}
		w.tell(cluster)
		am.has(" paging critical", " paging critical reminder 1")
	})
}

func TestSilencesThatFailAreReportedAndStopNoPage(t *testing.T) {
	for _, route := range []string{"GET silences", "POST silences"} {
		for _, code := range []int{http.StatusForbidden, http.StatusInternalServerError} {
			inWorld(t, func(t *testing.T, w *world) {
				am := w.kind(Alertmanager)
				am.alertmanager.change(func() { am.alertmanager.answers = map[string]int{route: code} })
				w.mute(muteOf("a"))
				pass(10 * time.Minute)
				w.tell(muted(firing("a", critical)), firing("b", critical))
				am.has("b paging critical")
				if got := w.Status()[0].Error; !strings.Contains(got, "may page for what is muted") || strings.Count(w.logged.String(), "\n") != 1 {
					t.Errorf("%s, %d: got %q, and logged:\n%s", route, code, got, &w.logged)
				}
				am.alertmanager.change(func() { am.alertmanager.answers = nil })
				pass(refreshEvery)
				am.hasSilences(1)
				if got := w.Status()[0].Error; got != "" {
					t.Errorf("got %q", got)
				}
			})
		}
	}
}

func TestASilenceMatchesWhatItsMuteDoes(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab*?.\\|()[^$\n é")), 1, 4, -1)
	testbed.Property(t, func(r *rapid.T) {
		pattern, group := text.Draw(r, "pattern"), text.Draw(r, "group")
		s, _ := silenceOfMute(alert.Mute{Group: pattern}, []string{"eu.1", "us"}, time.Now())
		of := func(cluster, group string) labels {
			return labelsOf(alert.Subject{Cluster: cluster, Group: group}, critical, "")
		}
		if s.matches(of("us", group)) != lag.Select(pattern).Matches(group) || s.matches(of("us", "")) != (pattern == "*") {
			r.Fatalf("got %+v", s.Matchers)
		}
		if s.matches(of("eu-1", group)) || s.matches(labels{"alertname": "DiskFull", "cluster": "us", "group": group}) {
			r.Fatalf("%+v matches another monitor's alert", s.Matchers)
		}
	})
}
