package alert_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestEachRuleFiresOnceAfterItsHoldAndEndsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		trait      trait
		hold       time.Duration
		want, says string
	}{
		"over the limit":       {stuck, minute, "critical [over_limit]", "a is 20m4s behind (limit 2m) and not catching up."},
		"over, partly unknown": {all(stuck, uncommitted(1), unreadable(1)), minute, "critical [over_limit]", "at least 20m4s behind"},
		"inactive but named":   {all(stuck, inactive, named), minute, "critical [over_limit]", "20m4s"},
		"never committed":      {all(stuck, uncommitted(0)), minute, "critical [over_limit]", "20m4s"},
		"limit forecast":       {sticking, minute, "warning [limit_forecast]", "will pass its limit in 1m20s"},
		"retention forecast":   {retentionIn(600), minute, "warning [retention_forecast]", "to retention in 10m"},
		"retention risk":       {all(retentionIn(7200), finding(diagnose.RetentionRisk, diagnose.Warning)), minute, "warning [retention_forecast]", "in 2h"},
		"retention loss":       {retentionIn(0), minute, "critical [retention_forecast]", "has lost unread records"},
		"slow catch-up":        {all(catchUpLimit, trend(diagnose.CatchingUp, new(601.0))), minute, "warning [slow_catch_up]", "needs 10m1s to catch up"},
		"no catch-up":          {all(catchUpLimit, notGaining, finding(diagnose.HotPartition, diagnose.Warning)), minute, "warning [slow_catch_up]", "not catching up"},
		"dead letters":         {deadLetters, minute, "warning [dead_letters]", "dead letters arriving"},
		"unknown partition":    {unreadable(1), 5 * minute, "warning [blind]", "a cannot be measured: orders/1: the broker did not answer."},
		"unknown group":        {coordinatorDown, 5 * minute, "warning [blind]", "no broker lists the group"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(c.hold, group("a", c.trait)).want()
			pending := s.result.Alerts[0]
			s.see(interval, group("a", c.trait)).want("a " + c.want).says(c.says)
			s.see(time.Hour, group("a", c.trait)).want()
			s.see(minute, group("a", catchUpLimit)).want()
			s.see(interval, group("a", catchUpLimit)).want("a recovered")
			if pending.State != alert.Pending || pending.ID != s.last.ID || !s.last.Since.Equal(epoch) || len(s.engine.Alerts()) != 0 {
				t.Errorf("pending %+v, ended %+v, left %+v", pending, s.last, s.engine.Alerts())
			}
		})
	}
}

func TestHealthyGroupsAreNotEvenPending(t *testing.T) {
	for name, healthy := range map[string]trait{
		"commit sawtooth":              lagging(5),
		"job that commits each minute": all(lagging(60), catchUpLimit, finding(diagnose.NoConsumers, diagnose.Info), notGaining),
		"idle topic":                   lagging(0),
		"trailing marker, not read":    all(lagging(9000), maybeMarkers(1)),
		"skew that keeps up":           finding(diagnose.HotPartition, diagnose.Info),
		"cooperative deploy":           all(lagging(8), catchUpLimit, notGaining),
		"under its limit and draining": all(lagging(110), trend(diagnose.CatchingUp, new(9000.0))),
		"partition never committed":    all(uncommitted(1), unreadable(1)),
		"abandoned partition":          all(unreadable(1), func(g *alert.Group) { g.Measured.Partitions[1].Abandoned = true }),
		"inactive":                     all(stuck, inactive, retentionIn(0)),
		"inactive and unknown":         all(coordinatorDown, inactive),
		"just after a restart":         all(restarted, catchUpLimit),
		"beyond the horizon":           all(limitIn(901), retentionIn(901)),
		"old dead letters":             finding(diagnose.DeadLetters, diagnose.Info),
		"rules turned off":             all(sticking, deadLetters, retentionIn(5), func(g *alert.Group) { g.Policy = alert.Policy{} }),
	} {
		t.Run(name, func(t *testing.T) {
			if s := newStory(t).see(time.Hour, each(healthy)...).want(); len(s.result.Alerts) > 0 {
				t.Errorf("got %+v", s.result.Alerts)
			}
		})
	}
}

func TestRulesJoinOneIncidentWhoseSeverityOnlyRises(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", sticking)).want("a warning [limit_forecast]")
	id := s.last.ID
	s.see(2*minute, group("a", stuck)).want("a critical [over_limit limit_forecast]")
	s.see(5*minute, group("a", retentionIn(60), finding(diagnose.RetentionRisk, diagnose.Warning))).
		want("a critical [over_limit retention_forecast limit_forecast]")
	s.see(2*minute, group("a")).want("a recovered").says("a has recovered: it is 3s behind (limit 2m).")
	if s.last.ID != id || s.last.Findings[0].Cause != diagnose.StuckPartition {
		t.Errorf("got %+v, want id %s and the cause that paged", s.last, id)
	}
	if s.see(2*minute, group("a", stuck)).want("a critical [over_limit]"); s.last.ID == id {
		t.Error("a new incident has the old id")
	}
}

func TestTheEndNamesTheCauseThatPaged(t *testing.T) {
	stopped := all(lagging(500), notGaining, finding(diagnose.NoConsumers, diagnose.Critical))
	s := newStory(t).see(2*minute, group("a", sticking)).see(2*minute, group("a", stopped)).see(2*minute, group("a", draining))
	if cause := s.result.Alerts[0].Findings[0].Cause; cause != diagnose.SlowConsumers {
		t.Errorf("while it lasts the cause is %s, not the latest", cause)
	}
	s.restart().see(2*minute, group("a")).want("a warning [limit_forecast]", "a critical [over_limit limit_forecast]", "a recovered")
	if cause := s.last.Findings[0].Cause; cause != diagnose.NoConsumers {
		t.Errorf("got %s", cause)
	}
}

func TestDeadLettersThatNeverStopHideNoStall(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", stuck, deadLetters))
	if page, letters := s.changes[0], s.changes[1]; page.ID == letters.ID || letters.Findings[0].Cause != diagnose.DeadLetters {
		t.Errorf("got %+v", s.changes)
	}
	s.want("a critical [over_limit]", "a warning [dead_letters]")
	s.see(time.Hour, group("a", deadLetters)).want("a recovered").says("it is 3s behind")
	s.restart().see(2*minute, group("a", stuck, deadLetters)).want("a critical [over_limit]")
	s.see(2*minute, group("a", stuck)).want("a recovered").says("no more dead letters")
}

func TestAnAbandonedGroupIsNotWokenByABrokerThatWasAway(t *testing.T) {
	abandoned := all(stuck, inactive)
	newStory(t).see(minute, each(abandoned)...).see(interval, each(coordinatorDown)...).see(time.Hour, each(abandoned)...).want().
		see(5*minute, each(coordinatorDown)...).want("cluster[a b c] critical [blind]").
		see(time.Hour, each(abandoned)...).want("cluster[a b c] recovered")
}

func TestALagThatHoversDoesNotFlap(t *testing.T) {
	s := newStory(t)
	hover := func() {
		for range 20 {
			s.see(50*time.Second, group("a", lagging(121))).see(50*time.Second, group("a", lagging(119))).want()
		}
	}
	hover()
	s.see(2*minute, group("a", lagging(121))).want("a critical [over_limit]")
	hover()
}

func TestAnAlertThatEndsWithoutRecoverySaysSo(t *testing.T) {
	other := group("other")
	for name, c := range map[string]struct {
		from       trait
		then       func(*story)
		want, says string
	}{
		"deleted":                    {stuck, func(s *story) { s.see(2*minute, other) }, "a gone", "deleted, or its offsets expired"},
		"deleted, with dead letters": {deadLetters, func(s *story) { s.see(2*minute, other) }, "a gone", "deleted"},
		"topic recreated":            {all(stuck, ofTopic("old")), func(s *story) { s.see(2*minute, group("a", ofTopic("new"))) }, "a gone", "created again"},
		"partition gone": {stuck, func(s *story) {
			s.see(2*minute, group("a", func(g *alert.Group) { g.Measured.Partitions = g.Measured.Partitions[1:] }))
		}, "a gone", "no longer shows orders/0"},
		"no longer selected": {stuck, func(s *story) {
			s.sweep.Selects = func(string) bool { return false }
			s.see(time.Hour)
		}, "a unwatched", "no longer selected"},
		"no longer named": {all(stuck, inactive, named), func(s *story) { s.see(interval, group("a", stuck, inactive)) }, "a unwatched", "does not name it"},
		"rule turned off": {deadLetters, func(s *story) {
			s.see(2*minute, group("a", deadLetters, func(g *alert.Group) { g.Policy.DeadLetters = false }))
		}, "a unwatched", "turned the rule off"},
		"cluster removed": {stuck, func(s *story) {
			if kept := s.engine.KeepOnly(s.now, []string{"prod"}); kept != nil {
				s.Fatalf("got %+v", kept)
			}
			s.changes = s.engine.KeepOnly(s.now, []string{"test"})[0].Changed
			s.last = s.changes[0]
		}, "a unwatched", "its cluster was removed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(2*minute, group("a", c.from), other)
			s.changes = nil
			c.then(s)
			if s.want(c.want).says(c.says); s.last.LagSeconds != nil || len(s.engine.Alerts()) != 0 {
				t.Errorf("ended %+v, left %+v", s.last, s.engine.Alerts())
			}
		})
	}
}

func TestAGroupWithNoNameIsNotTakenForTheCluster(t *testing.T) {
	newStory(t).see(2*minute, group("", stuck)).want(`"" critical [over_limit]`)
}

func TestMutes(t *testing.T) {
	s := newStory(t)
	s.sweep.Mutes = []alert.Mute{{Group: "a*", Until: epoch.Add(10 * minute)}, {Cluster: "test"}, {Until: epoch}}
	groups := []alert.Group{group("ab", stuck), group("b", stuck)}
	s.see(10*minute, groups...).want("ab critical [over_limit] muted", "b critical [over_limit]")
	s.fail(interval).want("ab critical [over_limit]").says("Last known: ab is 20m4s behind")
	s.sweep.Mutes = []alert.Mute{{Cluster: "pr?d"}}
	s.see(interval, groups...).want("ab critical [over_limit] muted", "b critical [over_limit] muted")
	s.see(2*minute, group("ab"), group("b")).want("ab recovered muted", "b recovered muted")
}

func TestANamedGroupThatIsInactiveIsCalledSo(t *testing.T) {
	newStory(t).see(2*minute, group("a", stuck, inactive, named)).says("a is 20m4s behind (limit 2m) and inactive.")
}
