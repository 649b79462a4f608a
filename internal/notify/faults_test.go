package notify

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// faultOf is a cluster's incident that struck one group. With no fault named, it is the cluster's own.
func faultOf(fault, struck string) alert.Alert {
	a := firing("", critical)
	a.ID = "id-fault-" + fault
	a.Fault = fault
	a.Groups = []string{struck}
	a.Summary = "A fault holds up " + struck + "."
	return a
}

func TestALaterFaultIsAnIncidentApart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		am, pd, slack, hook := w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Slack), w.kind(Webhook)
		own := faultOf("", "a")
		later := faultOf("orders/4", "b")
		w.tell(own)
		w.tell(own, later)
		w.restart()
		w.sweepFor(5*time.Minute, alert.Confirmed, own, later)
		am.has(" paging critical", "orders/4 paging critical")
		slack.want("[CRITICAL] A fault holds up a.", "[CRITICAL] A fault holds up b.")

		w.tell(own, ended(later))
		am.has(" paging critical")
		if open := openAtAProgram(t, hook.accepted()); len(open) != 1 || !open[own.ID] {
			t.Errorf("%v are open at the webhook", open)
		}
		pd.want(" trigger critical", " trigger critical", "resolve")
		var keys []string
		for _, body := range pd.accepted() {
			var event pagerDutyEvent
			must(t, json.Unmarshal(body, &event))
			keys = append(keys, event.DedupKey)
		}
		if keys[0] == keys[1] || keys[2] != keys[1] {
			t.Errorf("PagerDuty got the keys %q", keys)
		}
	})
}

func TestEachFaultOfAClusterHasItsOwnSilence(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am := w.kind(Alertmanager)
		own := faultOf("", "a")
		later := faultOf("orders/4", "b")
		w.tell(own, later)
		w.mute(muteOf("a"))
		w.restart()
		am.has(" silenced critical", "orders/4 paging critical")
		w.mute(muteOf("b"))
		w.sweepFor(10*time.Minute, alert.Confirmed, own, muted(later))
		am.has(" paging critical", " paging critical reminder 1", "orders/4 silenced critical")
		w.mute(muteOf("*"))
		am.has(" silenced critical", " silenced critical reminder 1", "orders/4 silenced critical")
	})
}

func TestNoSummaryHidesAClustersFault(t *testing.T) {
	for _, kind := range []Kind{PagerDuty, Slack, Webhook} {
		inWorld(t, func(t *testing.T, w *world) {
			s := w.kind(kind)
			all := append(manyFiring(100), faultOf("", "a"), faultOf("orders/4", "b"), faultOf("orders/5", "c"))
			s.fail(status(http.StatusServiceUnavailable))
			w.tell(all...)
			w.tell(changeEach(all, func(a alert.Alert) alert.Alert { return a.End(time.Now(), alert.Recovered, "Over: "+a.Summary) })...)
			s.fail(takes(time.Second))
			pass(time.Minute)
			var told []int
			for _, text := range []string{"holds up a.", "holds up b.", "holds up c.", "group-0099"} {
				told = append(told, slices.IndexFunc(s.accepted(), func(body []byte) bool { return bytes.Contains(body, []byte(text)) }))
			}
			slices.Sort(told)
			if told[0] < 0 || len(slices.Compact(slices.Clone(told))) != len(told) {
				t.Errorf("%s was told in the messages %v", kind, told)
			}
		})
	}
}

func TestALaterFaultThatTheEngineForgotEndsWhenTheClustersOwnAlertFires(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		am := w.kind(Alertmanager)
		own := faultOf("", "a")
		w.tell(own, faultOf("orders/4", "b"))
		pending := own
		pending.State = alert.Pending
		w.tell(pending)
		am.has(" paging critical", "orders/4 paging critical")
		w.tell(own)
		am.has(" paging critical")
	})
}

func TestRealAlertmanagerPagesForALaterFaultWhileTheFirstIsMuted(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	pager := startPager(t)
	d := startDispatcher(t, Config{Receivers: []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(pager.alertmanager)}}})
	own := faultOf("", "a")
	later := faultOf("orders/4", "b")
	d.Notify(resultOf(own))
	pager.hears("firing 1  stuck_partition", d)
	d.SetMutes([]alert.Mute{muteOf("a")}, []string{"prod"})
	pager.lists("alerts", `"state":"suppressed"`, 1)
	d.Notify(resultOf(muted(own), later))
	pager.hears("firing 1 orders/4 stuck_partition", d)
	d.Notify(resultOf(muted(own), ended(later)))
	pager.hears("resolved 1 orders/4 stuck_partition", d)
	pager.lists("alerts", `"state":"suppressed"`, 1)
}
