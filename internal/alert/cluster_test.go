package alert_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

var healthy = all()

// faults strike groups a, b and c.
var faults = map[string]struct {
	strike           func(s *story, d time.Duration, others ...alert.Group) *story
	name, rule, says string
}{
	"sweeps fail": {
		func(s *story, d time.Duration, _ ...alert.Group) *story { return s.fail(d) },
		"cluster[]", "blind", "Cluster prod cannot be measured: no broker answers.",
	},
	"no groups": {
		func(s *story, d time.Duration, _ ...alert.Group) *story { return s.see(d) },
		"cluster[]", "blind", "shows no groups, though it had some",
	},
	"coordinator down": {
		func(s *story, d time.Duration, others ...alert.Group) *story {
			return s.see(d, each(coordinatorDown, others...)...)
		},
		"cluster[a b c]", "blind", "3 groups that cannot be measured, such as a: no broker lists the group.",
	},
	"broker down": {
		func(s *story, d time.Duration, others ...alert.Group) *story {
			return s.see(d, each(offline, others...)...)
		},
		"cluster[a b c]", "partitions_offline", "1 partition with no leader, holding up 3 groups.",
	},
}

func TestAFaultOfTheClusterAndTheDrainAfterItAreOneIncident(t *testing.T) {
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(minute, each(healthy)...)
			f.strike(s, minute, group("d")).want()
			f.strike(s, time.Hour, group("d")).want(f.name + " critical [" + f.rule + "]").says(f.says)
			// While members reconnect they look stuck.
			s.restart().see(30*time.Second, each(stuck)...).see(10*minute, each(draining)...).want()
			if alerts := s.result.Alerts; len(alerts) != 1 || alerts[0].Summary != "Cluster prod has 3 groups still behind or unknown after its fault." {
				t.Errorf("got %+v", alerts)
			}
			s.see(2*minute, each(healthy)...).want(f.name + " recovered")
			s.see(2*minute, group("a", draining)).want("a critical [over_limit]")
		})
	}
}

func TestGroupsThatDrainForTooLongGetTheirOwnAlerts(t *testing.T) {
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := f.strike(newStory(t).see(minute, each(healthy)...), 5*minute)
			s.changes = nil
			groups := []alert.Group{group("a", draining), group("b", unreadable(1)), group("c")}
			s.see(15*minute, groups...).want()
			s.see(2*minute, groups...).want("a critical [over_limit]", "b warning [blind]", f.name+" handed_over").says("leaves 2 groups in trouble")
		})
	}
}

func TestALongFaultHasLongerToDrain(t *testing.T) {
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := f.strike(newStory(t).see(minute, each(healthy)...), time.Hour).want(f.name + " critical [" + f.rule + "]")
			s.see(30*minute, each(draining)...)
			f.strike(s, 2*minute).see(90*minute, each(draining)...).want()
			s.see(2*minute, each(healthy)...).want(f.name + " recovered")
		})
	}
}

// withThreeUnknown adds x, y and z, which can never be measured, and enough healthy groups to make those a few.
func withThreeUnknown(groups ...alert.Group) []alert.Group {
	for _, name := range []string{"x", "y", "z"} {
		groups = append(groups, group(name, coordinatorDown), group("well-"+name))
	}
	return groups
}

func TestGroupsThatAreUnknownForGoodHideNoOutage(t *testing.T) {
	const standing = "cluster[x y z] warning [blind]"
	well := withThreeUnknown(group("a"))
	s := newStory(t).see(5*minute, well...).want().see(time.Hour, well...).want(standing)
	s.seeErrors(interval, brokerDown, well...).fail(interval).see(time.Hour, well...).want()
	for range 2 {
		s.fail(5 * minute).want("cluster[] critical [blind]")
		s.see(10*minute, withThreeUnknown(group("a", draining))...).want()
		s.see(70*time.Second, well...).want("cluster[] handed_over").says("3 groups that cannot be measured")
		s.restart().see(time.Hour, well...).want(standing)
	}
	s.see(2*minute, withThreeUnknown(group("a", offline))...).want("cluster[a x y z] critical [partitions_offline blind]")
	s.see(2*minute, well...).want("cluster[a x y z] handed_over", standing)
}

func TestAWarningOfTheClusterStandsForNoLag(t *testing.T) {
	partly := unreadable(1)
	s := newStory(t).see(time.Hour, withThreeUnknown(group("a", partly), group("b"), group("c"))...).want("cluster[a x y z] warning [blind]")
	late := withThreeUnknown(group("a", partly, draining), group("b"), group("c"))
	s.see(2*minute, late...).want("a critical [over_limit]")
	s.fail(5*minute).see(2*minute, late...).want("cluster[] critical [blind]", "cluster[] handed_over", "cluster[a x y z] warning [blind]")
}

func TestAGroupWithItsOwnCauseGetsItsOwnAlert(t *testing.T) {
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := newStory(t).see(interval, group("a", draining)) // a was late before the fault
			f.strike(s, 5*minute).want(f.name + " critical [" + f.rule + "]")
			s.see(2*minute, group("a", draining), group("b", stuck), group("c", draining, deadLetters)).
				want("a critical [over_limit]", "b critical [over_limit]", "c warning [dead_letters]")
		})
	}
}

func TestAFaultTooShortToAlertExcusesNothing(t *testing.T) {
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := f.strike(newStory(t).see(minute, each(healthy)...), minute)
			s.see(2*minute, group("a", draining)).want("a critical [over_limit]")
		})
	}
}

func TestAGroupThatTheFaultSparedIsNotExcused(t *testing.T) {
	s := newStory(t).see(2*minute, each(offline)...).want("cluster[a b c] critical [partitions_offline]")
	s.see(interval, each(offline, group("d", unreadable(0)))...).want()
	s.see(2*minute, each(offline, group("d", draining))...).want("d critical [over_limit]")
}

func TestAShortHoldDoesNotOutrunTheCluster(t *testing.T) {
	eager := group("a", lagging(400), unreadable(1), finding(diagnose.PartitionOffline, diagnose.Critical),
		func(g *alert.Group) { g.Policy.Hold, g.Policy.BlindHold = 0, 0 })
	s := newStory(t).see(time.Hour, eager).want("cluster[a] critical [partitions_offline]")
	if s.last.Findings[0].Cause != diagnose.PartitionOffline {
		t.Errorf("got %+v", s.last)
	}
}

func TestAFaultThatSpreadsStaysOneIncidentUntilTheClusterIsLost(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", offline)).want("cluster[a] critical [partitions_offline]")
	id := s.last.ID
	s.see(2*minute, each(offline)...).want("cluster[a b c] critical [partitions_offline]")
	if s.last.ID != id {
		t.Errorf("the id went from %s to %s", id, s.last.ID)
	}
	s.fail(2*minute).want("cluster[] critical [partitions_offline blind]", "cluster[] critical [blind] of unreachable")
	s.see(time.Hour, each(coordinatorDown)...).want()
	s.see(2*minute, each(healthy)...).want("cluster[] recovered of unreachable", "cluster[] recovered")
}

func TestASecondIncidentFromTheSameBlindnessHasItsOwnID(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", offline)).want("cluster[a] critical [partitions_offline]")
	id := s.last.ID
	s.see(20*minute, group("a", unreadable(0))).want("a warning [blind]", "cluster[a] handed_over")
	if s.see(interval, group("a", offline)).want("cluster[a] critical [partitions_offline]"); s.last.ID == id {
		t.Error("a new incident has the old id")
	}
}

func TestAClusterIncidentDatesFromItsFirstSign(t *testing.T) {
	s := newStory(t).see(50*time.Second, each(offline)...).fail(interval).see(interval, each(offline)...)
	if s.want("cluster[a b c] critical [partitions_offline]"); !s.last.Since.Equal(epoch) {
		t.Errorf("got %s", s.last.Since)
	}
}

func TestGroupsThatTurnUnknownApartShareNothing(t *testing.T) {
	s := newStory(t).see(6*minute, group("a", coordinatorDown), group("b", coordinatorDown), group("c"))
	s.see(6*minute, each(coordinatorDown)...).want("a warning [blind]", "b warning [blind]", "c warning [blind]")
}

func TestABrokerThatMayHideGroupsIsBlindness(t *testing.T) {
	newStory(t).seeErrors(2*minute, brokerDown, group("a")).want("cluster[] critical [blind]").says("broker 2").
		see(2*minute, group("a")).want("cluster[] recovered")
}

func TestAClusterThatNeverHadGroupsIsNotBlind(t *testing.T) {
	newStory(t).see(time.Hour).see(minute, group("a", inactive)).see(time.Hour).want()
}

func TestAClusterWhoseStruckGroupsVanishHasNotRecovered(t *testing.T) {
	newStory(t).see(2*minute, each(coordinatorDown, group("d"))...).want("cluster[a b c] critical [blind]").
		see(2*minute, group("d")).want("cluster[a b c] gone")
}

func TestAClusterIsMutedOnlyWithAllItsGroups(t *testing.T) {
	s := newStory(t)
	s.sweep.Mutes = []alert.Mute{{Group: "?"}}
	s.see(2*minute, each(offline)...).want("cluster[a b c] critical [partitions_offline] muted")
	s.see(2*minute, each(offline, group("loud", offline))...).want("cluster[a b c loud] critical [partitions_offline]")
	s.sweep.Mutes = []alert.Mute{{Group: "*"}}
	s.fail(interval).want("cluster[a b c loud] critical [partitions_offline] muted")
}

func TestClustersAreApart(t *testing.T) {
	s := newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]")
	s.sweep.Cluster = "test"
	s.see(time.Hour, group("a")).want()
	if alerts := s.engine.Alerts(); len(alerts) != 1 || alerts[0].Cluster != "prod" || len(s.result.Alerts) != 0 {
		t.Errorf("got %+v and %+v", alerts, s.result)
	}
}
