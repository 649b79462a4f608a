package alert_test

import (
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func (s *story) stands(group string, want alert.Standing) {
	s.Helper()
	got, firing := s.result.Standings[alert.Subject{Cluster: "prod", Group: group}]
	if !firing || got != want {
		s.Fatalf("at %s %q has the standing %d, want %d: %+v", s.now.Sub(epoch), group, got, want, s.result)
	}
}

func TestOnlyTroubleThatWasJustSeenIsConfirmed(t *testing.T) {
	s := newStory(t)
	s.see(2*minute, group("a", sticking)).stands("a", alert.Confirmed)
	s.see(2*minute, group("a", stuck)).stands("a", alert.Confirmed)
	s.see(interval, group("a", sticking)).stands("a", alert.Unconfirmed)
	s.see(10*minute, group("a", unreadable(0))).stands("a", alert.Unconfirmed)
	s.fail(interval).stands("a", alert.Unconfirmed)
	s.see(interval, group("a", stuck)).stands("a", alert.Confirmed)
	s.see(interval, group("a")).stands("a", alert.Subsided)
	s.restart().see(interval, group("a", restarted)).stands("a", alert.Subsided)
}

func TestAClusterThatIsBackHasSubsided(t *testing.T) {
	s := newStory(t)
	s.see(minute, group("a")).fail(2*minute).stands("", alert.Confirmed)
	s.see(interval, group("a", draining)).stands("", alert.Unconfirmed)
	s.see(interval, group("a")).stands("", alert.Subsided)
	s.fail(interval).stands("", alert.Unconfirmed)
}

func TestAMuteAppliesBetweenSweeps(t *testing.T) {
	s := newStory(t)
	s.see(2*minute, group("a", stuck), group("b", stuck))
	s.changes = s.engine.ApplyMutes(s.now, []alert.Mute{{Group: "a"}, {Group: "b", Cluster: "test"}, {Group: "b", Until: s.now}})
	s.want("a critical [over_limit] muted")
	s.changes = s.engine.ApplyMutes(s.now, nil)
	s.want("a critical [over_limit]")
}

func TestAPublicSummaryDoesNotRepeatAKey(t *testing.T) {
	hot := diagnose.Finding{Cause: diagnose.HotPartition, Summary: `orders/1 is hot because of key "jane".`}
	a := alert.Alert{Summary: "a is behind: " + hot.Summary, Findings: []diagnose.Finding{hot}}
	if got := a.Public().Summary; got != "a is behind: orders/1 is hot because of key [withheld]." {
		t.Errorf("got %q", got)
	}
	if !strings.Contains(a.Findings[0].Summary, "jane") {
		t.Error("the alert itself was changed")
	}
}
