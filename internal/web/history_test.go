package web

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
)

// withHistory has two sweeps of shipping, with a gap between them, and one of a group that has since gone.
func withHistory(t testing.TB) *shop {
	store, err := history.Open(t.TempDir(), history.Options{})
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	earlier := swept.Add(-30 * time.Second)
	past, gone := group("shipping", diagnose.OK, measured("orders", 0, 1, 2, 4)), group("gone", diagnose.OK, measured("orders", 0, 1, 2, 9))
	check(t, store.Record(t.Context(), "prod", earlier, 10*time.Second, []*diagnose.Report{gone.Report, past.Report}, []diagnose.Event{
		{Group: "shipping", Kind: diagnose.Deployed, Time: earlier, Subject: "v2", Text: "v2", Cost: &diagnose.Cost{PeakLagSeconds: new(4.0)}},
		{Group: "gone", Kind: diagnose.MemberLeft, Time: earlier.Add(time.Second), Subject: "m-9", Text: "m-9 left"},
	}))
	check(t, store.Record(t.Context(), "prod", swept, 10*time.Second, []*diagnose.Report{shippingGroup().Report}, []diagnose.Event{
		{Group: "shipping", Kind: diagnose.Rebalanced, Time: swept, Text: "rebalanced", Until: &swept},
	}))
	ended := shopView().Alerts[2]
	ended.State, ended.Ending, ended.Since, ended.FiredAt, ended.ResolvedAt = alert.Resolved, alert.Recovered, earlier, earlier, earlier
	check(t, store.SaveAlerts(t.Context(), []alert.Alert{ended}))
	return &shop{view: shopView(), store: store}
}

func TestSeries(t *testing.T) {
	c := serve(t, withHistory(t), Options{})
	span := "&from=" + swept.Add(-30*time.Second).Format(time.RFC3339) + "&to=" + swept.Format(time.RFC3339)
	c.get("/api/v1/history/series?group=shipping"+span, http.StatusOK).
		has("step_seconds", "10").has("lag_seconds", "[4, null, null, 1204.2]").has("partitions.*.partition", "[0, 1]")
	c.get("/api/v1/history/series?group=shipping&points=1&partitions=1", http.StatusOK).has("lag_seconds", "[1204.2]").has("partitions_omitted", "1")
	c.get("/api/v1/history/series?group=gone&cluster=prod"+span, http.StatusOK).has("lag_seconds", "[9, null, null, null]")
	c.get("/api/v1/history/series?group=audit&points=1", http.StatusOK).has("lag_seconds", "[null]")
	c.get("/api/v1/history/sparklines?cluster=prod&points=1", http.StatusOK).
		has("groups.*.group", `["gone", "shipping"]`).has("groups.*.lag_seconds", "[[9], [1204.2]]")
}

func TestHistoryLists(t *testing.T) {
	c := serve(t, withHistory(t), Options{})
	c.get("/api/v1/history/events", http.StatusOK).has("events.*.kind", `["rebalance", "member_left", "deploy"]`).has("truncated", "false")
	c.get("/api/v1/history/events?limit=1", http.StatusOK).has("events.*.kind", `["rebalance"]`).has("truncated", "true")
	c.get("/api/v1/history/events?group=shipping&kind=deploy,member_left&from=1h", http.StatusOK).has("events.*.cost.peak_lag_seconds", "[4]")
	c.get("/api/v1/history/events?to=1h", http.StatusOK).has("events", "[]")
	c.get("/api/v1/history/events?cluster=dr", http.StatusOK).has("events", "[]")
	c.get("/api/v1/history/events?cluster=prd", http.StatusNotFound)
	c.get("/api/v1/history/findings?group=shipping", http.StatusOK).has("findings.*.group", `["shipping", "shipping"]`).says("stuck_partition")
	c.get("/api/v1/history/alerts?cluster=prod", http.StatusOK).has("alerts.*.ending", `["recovered"]`)
	c.get("/api/v1/why?group=shipping", http.StatusOK).has("events.*.kind", `["rebalance", "deploy"]`).has("events_error", "null")
}

func TestMembersComingAndGoingDoNotPushADeployOutOfWhy(t *testing.T) {
	shop := withHistory(t)
	events := []diagnose.Event{{Group: "shipping", Kind: diagnose.OffsetsReset, Time: swept.Add(-time.Second), Subject: "orders"}}
	for i := range 2 * latestEvents {
		events = append(events, diagnose.Event{Group: "shipping", Kind: diagnose.MemberJoined, Time: swept, Subject: fmt.Sprint("m-", i)})
	}
	check(t, shop.store.Record(t.Context(), "prod", swept.Add(10*time.Second), 10*time.Second, nil, events))
	kinds := serve(t, shop, Options{}).get("/api/v1/why?group=shipping", http.StatusOK).at("events.*.kind").([]any)
	if got := fmt.Sprint(kinds[latestEvents:]); got != "[offset_reset deploy]" {
		t.Errorf("after the latest events come %s", got)
	}
}

func TestHistoryThatCannotBeRead(t *testing.T) {
	broken := withHistory(t)
	check(t, broken.store.Close())
	for shop, want := range map[*shop]string{newShop(): "no history is kept", broken: "could not be read"} {
		c := serve(t, shop, Options{})
		for _, path := range []string{"series?group=shipping", "series?group=gone&cluster=prod", "sparklines?cluster=prod", "events", "findings", "alerts"} {
			c.get("/api/v1/history/"+path, http.StatusServiceUnavailable).says(want)
		}
		c.get("/api/v1/why?group=shipping", http.StatusOK).has("status", `"behind"`).says(want)
	}
}
