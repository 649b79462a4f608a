package alert_test

import (
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func (s *story) seeErrors(d time.Duration, e lag.Error, groups ...alert.Group) *story {
	s.sweep.Errors = []lag.Error{e}
	s.see(d, groups...)
	s.sweep.Errors = nil
	return s
}

var brokerDown = lag.Error{Broker: new(int32(2)), Message: "groups that broker 2 coordinates may be missing"}

// gaps are the ways in which the data of group a can be missing.
var gaps = map[string]func(*story, time.Duration){
	"failed sweeps":             func(s *story, d time.Duration) { s.fail(d) },
	"no groups":                 func(s *story, d time.Duration) { s.see(d) },
	"the late partition":        func(s *story, d time.Duration) { s.see(d, group("a", unreadable(0))) },
	"another partition":         func(s *story, d time.Duration) { s.see(d, group("a", unreadable(1))) },
	"the late one, uncommitted": func(s *story, d time.Duration) { s.see(d, group("a", uncommitted(0), unreadable(0))) },
	"its arrivals forgotten":    func(s *story, d time.Duration) { s.restart().see(d, group("a", lowerBound)) },
	"offsets yet to be read":    func(s *story, d time.Duration) { s.see(d, group("a", lagging(400), maybeMarkers(9))) },
	"one record, no Read":       func(s *story, d time.Duration) { s.see(d, group("a", lagging(400), maybeMarkers(1))) },
	"no leader":                 func(s *story, d time.Duration) { s.see(d, group("a", offline)) },
	"no coordinator":            func(s *story, d time.Duration) { s.see(d, group("a", coordinatorDown)) },
	"unlisted, a broker down":   func(s *story, d time.Duration) { s.seeErrors(d, brokerDown, group("b")) },
	"unlisted, with its error": func(s *story, d time.Duration) {
		s.seeErrors(d, lag.Error{Group: "a", Message: "no such group"}, group("b"))
	},
}

func TestMissingDataNeverResolves(t *testing.T) {
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]")
			s.see(50*time.Second, group("a"))
			gap(s, time.Hour)
			s.see(minute, group("a"))
			if slices.ContainsFunc(s.changes, func(a alert.Alert) bool { return a.State == alert.Resolved }) {
				t.Fatalf("got %q", briefs(s.changes))
			}
			if s.see(interval, group("a")); !slices.Contains(briefs(s.changes), "a recovered") {
				t.Fatalf("got %q", briefs(s.changes))
			}
		})
	}
}

func TestMissingDataNeverEndsDeadLetters(t *testing.T) {
	for _, name := range []string{"failed sweeps", "no groups", "no coordinator", "unlisted, a broker down", "unlisted, with its error"} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(2*minute, group("a", deadLetters)).want("a warning [dead_letters]")
			gaps[name](s, time.Hour)
			if slices.ContainsFunc(s.changes, func(a alert.Alert) bool { return a.State == alert.Resolved }) {
				t.Fatalf("got %q", briefs(s.changes))
			}
		})
	}
}

func TestMissingDataDoesNotRestartAHold(t *testing.T) {
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(20*time.Second, group("a", stuck))
			gap(s, 40*time.Second)
			s.want().see(interval, group("a", stuck)).want("a critical [over_limit]")
		})
	}
}

func TestAnOldLagIsNotShownAsCurrent(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", stuck)).fail(interval)
	if a := s.result.Alerts[1]; a.LagSeconds != nil || len(a.Findings) != 1 {
		t.Errorf("got %+v, want no lag and the last diagnosis", a)
	}
}

func TestARestartedDiagnosisResolvesNothingUntilItCanTell(t *testing.T) {
	for name, c := range map[string]struct{ before, after trait }{
		"no trend":           {sticking, restarted},
		"no finding yet":     {sticking, all(notGaining, watched(4*minute))},
		"no retention yet":   {retentionIn(60), restarted},
		"no catch-up yet":    {all(catchUpLimit, trend(diagnose.CatchingUp, new(900.0))), all(catchUpLimit, restarted)},
		"none counted yet":   {deadLetters, watched(4 * minute)},
		"no commit seen yet": {sticking, trend(diagnose.TrendUnknown, nil)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(10*minute, group("a", c.before))
			s.changes = nil
			s.restart().see(4*minute, group("a", c.after)).see(minute, group("a", c.before)).want()
			s.see(2*minute, group("a", catchUpLimit)).want("a recovered")
		})
	}
}

func TestAGroupThatLooksInactiveAfterARestartKeepsItsAlert(t *testing.T) {
	newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]").
		restart().see(time.Hour, group("a", stuck, inactive)).want()
}

func TestWhatIsUnknownForGoodDoesNotKeepAnAlertOpen(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", stuck), group("b", stuck))
	s.changes = nil
	s.seeErrors(2*minute, lag.Error{Group: "denied", Message: "Describe is denied"}, group("a", uncommitted(1), unreadable(1)))
	s.want("a recovered", "b gone")
	s.see(2*minute, group("a", sticking)).see(2*minute, group("a", lagging(9000), maybeMarkers(1), trend(diagnose.TrendUnknown, nil)))
	s.want("a warning [limit_forecast]", "a recovered")
}

func TestANamedGroupThatDoesNotExistIsBlind(t *testing.T) {
	newStory(t).seeErrors(6*minute, lag.Error{Group: "typo", Message: "no such group"}, group("shipping")).
		want("typo warning [blind]").says("no such group")
}

func TestTwoMisspeltNamesAmongFourAreNotTheClustersFault(t *testing.T) {
	s := newStory(t)
	s.sweep.Errors = []lag.Error{{Group: "x", Message: "no such group"}, {Group: "y", Message: "no such group"}}
	s.see(6*minute, group("a"), group("b")).want("x warning [blind]", "y warning [blind]")
}

func TestAPatternThatMatchesNothingHidesNoGroup(t *testing.T) {
	newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]").
		seeErrors(time.Hour, lag.Error{Unmatched: true, Message: `no group matches "a*"`}, group("b")).want("a gone")
}

func TestAGroupThatCatchesUpToAMarkerRecovers(t *testing.T) {
	newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]").
		see(2*minute, group("a", lagging(9000), maybeMarkers(1), committed(13))).want("a recovered")
}
