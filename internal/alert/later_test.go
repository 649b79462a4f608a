package alert_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// offlineIn takes the leader from partition 0 of another topic than orders.
func offlineIn(topic string) trait {
	return all(offline, func(g *alert.Group) {
		g.Measured.Partitions[0].Topic = topic
		g.Report.Findings[0].Partitions = []diagnose.Partition{{Topic: topic}}
	})
}

// endlessFaults each keep a critical incident open for good, beside the groups that they are given.
var endlessFaults = map[string]func(s *story, d time.Duration, others ...alert.Group) *story{
	"a partition has no leader": func(s *story, d time.Duration, others ...alert.Group) *story {
		return s.see(d, append(others, group("old", offline))...)
	},
	"a broker cannot be listed": func(s *story, d time.Duration, others ...alert.Group) *story {
		return s.seeErrors(d, brokerDown, others...)
	},
	"most groups are denied": func(s *story, d time.Duration, others ...alert.Group) *story {
		return s.see(d, each(coordinatorDown, others...)...)
	},
}

// later returns the changes of later incidents, and forgets all changes.
func (s *story) later() *story {
	var later []alert.Alert
	for _, a := range s.changes {
		if a.Fault != "" {
			later = append(later, a)
			s.last = a
		}
	}
	s.changes = later
	return s
}

func TestAnIncidentThatNeverEndsHidesNoLaterFault(t *testing.T) {
	for name, endless := range endlessFaults {
		t.Run(name, func(t *testing.T) {
			s := endless(newStory(t), time.Hour, group("d")).later().want()
			ids := map[string]bool{}
			for range 2 {
				s.fail(2 * minute).later().want("cluster[] critical [blind] of unreachable").says("no broker answers")
				ids[s.last.ID] = true
				endless(s.restart(), time.Hour, group("d")).later().want("cluster[] recovered of unreachable").says("still open")

				endless(s, 2*minute, group("d", offlineIn("refunds"))).later().
					want("cluster[d] critical [partitions_offline] of refunds/0").says("such as refunds/0")
				endless(s, time.Hour, group("d")).later().want("cluster[d] recovered of refunds/0")

				endless(s, 6*minute, group("d", unreadable(0))).later().want("cluster[d] warning [blind] of group d")
				endless(s, time.Hour, group("d")).later().want("cluster[d] recovered of group d")
			}
			if len(ids) != 2 {
				t.Error("two outages have one id")
			}
		})
	}
}

func TestALaterFaultThatNeverEndsHidesNoneEither(t *testing.T) {
	first := group("a", offline)
	second := group("b", offlineIn("refunds"))
	s := newStory(t).see(time.Hour, first).want("cluster[a] critical [partitions_offline]")
	// The outage leaves a partition offline, which is part of it.
	s.fail(2 * minute).later().want("cluster[] critical [blind] of unreachable")
	s.see(time.Hour, first, second).later().want("cluster[] critical [partitions_offline blind] of unreachable")
	s.fail(2 * minute).later().want("cluster[] critical [blind] of unreachable (2)")
	s.see(time.Hour, group("a"), group("b")).later().want("cluster[] recovered of unreachable", "cluster[] recovered of unreachable (2)")
	if len(s.result.Alerts) > 0 {
		t.Errorf("got %+v", s.result.Alerts)
	}
}

func TestAnOutageThatLeavesAPartitionOfflineHidesNoSecondOutage(t *testing.T) {
	s := newStory(t).see(minute, group("a")).fail(5*minute).see(time.Hour, group("a", offline)).later().want()
	s.fail(2 * minute).later().want("cluster[] critical [blind] of unreachable")
}

func TestOneFaultInStagesIsOneIncident(t *testing.T) {
	s := newStory(t).seeErrors(2*minute, brokerDown, group("a"))
	offsetsOffline := lag.Error{Message: "groups may be missing"}
	s.seeErrors(time.Hour, offsetsOffline, group("a", offline), group("b", coordinatorDown)).later().want()
}

func TestALaterFaultHasItsHoldAndCanBeMuted(t *testing.T) {
	first := group("a", offline)
	s := newStory(t).see(time.Hour, first).fail(30*time.Second).see(time.Hour, first).later().want()
	s.sweep.Mutes = []alert.Mute{{Group: "b"}}
	s.see(2*minute, first, group("b", offlineIn("refunds"))).later().want("cluster[b] critical [partitions_offline] of refunds/0 muted")
}

func TestAMuteOfAnEndlessIncidentsGroupHidesNoLaterFault(t *testing.T) {
	s := newStory(t)
	s.sweep.Mutes = []alert.Mute{{Group: "a"}}
	s.see(time.Hour, group("a", offline)).want("cluster[a] critical [partitions_offline] muted")
	s.fail(2 * minute).later().want("cluster[] critical [blind] of unreachable")
}
