package notify

import (
	"net/http"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

func TestAlertsAndSilencesBeginAndEndWhateverTheClocksSay(t *testing.T) {
	const year = 365 * 24 * time.Hour
	unlisted := map[string]int{"GET alerts": http.StatusForbidden}
	for _, c := range []struct {
		skew       time.Duration
		proxyDates bool
		answers    map[string]int
	}{
		{skew: -300 * time.Millisecond}, {skew: -2 * time.Second}, {skew: -time.Hour}, {skew: -year},
		{skew: 2 * time.Second}, {skew: 48 * time.Hour}, {skew: year},
		{skew: -2 * time.Second, proxyDates: true}, {skew: -year, proxyDates: true}, {skew: time.Minute, proxyDates: true},
		{skew: -time.Hour, proxyDates: true, answers: unlisted},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			t.Logf("with %+v", c)
			am, a := w.kind(Alertmanager), firing("a", critical)
			am.alertmanager.change(func() {
				am.alertmanager.skew = c.skew
				am.alertmanager.proxyDates = c.proxyDates
				am.alertmanager.answers = c.answers
			})
			w.tell(a)
			am.has("a paging critical")
			w.mute(muteOf("a"))
			pass(58 * time.Minute)
			am.has("a silenced critical")
			pass(2 * time.Minute)
			am.has("a paging critical")
			w.tell(ended(a))
			am.has()
		})
	}
}

// bothPage starts two replicas that have paged for one incident.
func bothPage(w *world) (am *service, second *world, a alert.Alert) {
	am = w.kind(Alertmanager)
	second = w.replica(am)
	a = firing("a", critical)
	w.tell(a)
	second.tell(a)
	am.has("a paging critical")
	return am, second, a
}

func TestAReplicaThatReturnsDoesNotFireWhatTheOtherEnded(t *testing.T) {
	for _, standing := range []alert.Standing{alert.Subsided, alert.Unconfirmed} {
		inWorld(t, func(_ *testing.T, w *world) {
			am, second, a := bothPage(w)
			second.stop()
			pass(time.Hour)
			w.tell(ended(a))
			if standing == alert.Subsided {
				am.alertmanager.restart()
			}
			am.heard()
			second.restart()
			second.sweepFor(10*time.Minute, standing, a)
			am.want()
		})
	}
}

func TestAReplicaThatIsCutOffDoesNotFireWhatTheOtherEndedUntilItSeesTrouble(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am, second, a := bothPage(w)
		w.tell(ended(a))
		am.heard()
		pass(5 * time.Minute) // its sweep hangs, so its last word is that the trouble is confirmed
		second.sweepFor(time.Hour, alert.Unconfirmed, a)
		second.restart()
		am.alertmanager.restart()
		second.sweepFor(time.Hour, alert.Unconfirmed, a)
		am.want()
		second.tell(a)
		am.has("a paging critical")
	})
}

func TestALoneMonitorThatIsBlindKeepsItsAlertFiring(t *testing.T) {
	for _, answers := range []map[string]int{nil, {"GET alerts": http.StatusForbidden}, {"GET alerts": http.StatusBadGateway}} {
		inWorld(t, func(_ *testing.T, w *world) {
			am, a := w.kind(Alertmanager), firing("a", critical)
			am.alertmanager.change(func() { am.alertmanager.answers = answers })
			w.tell(a)
			w.tellAs(alert.Unconfirmed, a)
			pass(alertmanagerLease + time.Hour)
			am.has("a paging critical")
			if answers["GET alerts"] != http.StatusBadGateway {
				am.alertmanager.restart()
				pass(refreshEvery)
				am.has("a paging critical")
			}
		})
	}
}

func TestAnEndTakesWhatADeadReplicaPostedWithIt(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am, a := w.kind(Alertmanager), firing("a", critical)
		second := w.replica(am)
		second.tell(firing("a", warning))
		second.stop()
		w.tell(a)
		w.tell(ended(a))
		am.has()
	})
}
