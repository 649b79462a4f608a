package alert_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func outstanding(o *lag.Outstanding) func(*alert.Group) {
	return func(g *alert.Group) {
		g.Measured.Detail = &lag.GroupDetail{DeadLetters: []lag.DeadLetters{{Topic: "orders-dlt", Outstanding: o}}}
	}
}

func TestOutstandingDeadLettersAlertUntilTheyAreSeenToBeGone(t *testing.T) {
	firing := func() *story {
		s := newStory(t).see(2*minute, group("a", deadLetters, outstanding(&lag.Outstanding{Own: 3})))
		s.want("a warning [dead_letters]").says("has dead letters outstanding")
		return s
	}
	s := firing().restart()
	for _, unknown := range []func(*alert.Group){outstanding(nil), outstanding(&lag.Outstanding{Unread: 3}), func(*alert.Group) {}} {
		s.see(time.Hour, group("a", unknown))
	}
	s.see(time.Hour, group("a", deadLetters, outstanding(nil))).see(time.Hour, group("a", outstanding(nil)))
	for _, change := range s.changes {
		if change.State == alert.Resolved {
			t.Fatalf("got %q", briefs(s.changes))
		}
	}

	// The finding outlasts the sweeps that could not see the topic.
	blind := firing().see(minute, group("a", deadLetters)).see(time.Hour, group("a"))
	for _, change := range blind.changes {
		if change.State == alert.Resolved {
			t.Fatalf("got %q", briefs(blind.changes))
		}
	}
	noTopics := func(g *alert.Group) { g.Measured.Detail = &lag.GroupDetail{} }
	firing().see(minute, group("a", deadLetters, noTopics)).see(2*minute, group("a", noTopics)).want("a gone").says("not seen to recover")

	firing().restart().see(2*minute, group("a", restarted, outstanding(&lag.Outstanding{}))).want("a recovered").says("replayed, discarded or deleted")
	firing().see(2*minute, group("a", noTopics)).want("a gone").says("not seen to recover")
}
