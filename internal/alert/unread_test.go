package alert_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func awaitsRead(g *alert.Group) { g.Measured.Partitions[0].AwaitsRead = true }

func TestABacklogThatStaysUnreadAlerts(t *testing.T) {
	for name, unread := range map[string]trait{"many offsets": maybeMarkers(900), "one that awaits its turn": all(maybeMarkers(1), awaitsRead)} {
		t.Run(name, func(t *testing.T) {
			late := group("a", lagging(1920), unread)
			newStory(t).see(5*minute, late).want().see(minute, late).want("a warning [blind]").says("orders/0 looks 32m behind").
				see(2*minute, group("a", stuck)).want("a critical [over_limit blind]")
		})
	}
}

// A search by time gives no lag for a record that is stamped in the future, or not at all.
func TestABacklogThatIsNeitherReadNorTimedAlerts(t *testing.T) {
	untimed := group("a", maybeMarkers(900), awaitsRead, unreadable(0))
	newStory(t).see(6*minute, untimed).want("a warning [blind]").says("orders/0: the broker did not answer")
}

func TestTheAlertOfAnUnreadTopicNamesIt(t *testing.T) {
	unread := all(lagging(400), notGaining, finding(diagnose.UnreadTopic, diagnose.Critical))
	newStory(t).see(2*minute, group("a", unread)).want("a critical [over_limit]").says("orders/0 shows unread_topic.")
}

func TestJobsThatLeaveOldRecordsUnreadAlertByThemselves(t *testing.T) {
	jobs := each(all(uncommitted(0), unreadable(0), finding(diagnose.UnreadPartitions, diagnose.Warning)))
	newStory(t).see(time.Hour, jobs...).want("a warning [blind]", "b warning [blind]", "c warning [blind]").says("no commit in orders/0")
}

func TestIgnoringTheLatePartitionIsNoRecovery(t *testing.T) {
	ignored := func(g *alert.Group) {
		g.Measured.Partitions[0].Abandoned = true
		g.Measured.Partitions[0].Ignored = true
	}
	newStory(t).see(2*minute, group("a", stuck)).want("a critical [over_limit]").
		see(2*minute, group("a", lagging(1204), ignored)).want("a unwatched").says("ignore_unread")
}
