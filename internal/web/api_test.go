package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

func TestProbes(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{})
	c.get("/readyz", http.StatusOK).has("clusters.*.fresh", `[false, true]`)
	shop.edit(func(view *monitor.View) { view.Clusters = view.Clusters[:1] })
	c.get("/readyz", http.StatusServiceUnavailable).says("no broker answers")
	c.get("/healthz", http.StatusOK).has("ok", "true")
	c.get("/metrics", http.StatusOK).says(`keepup_cluster_fresh{cluster="dr"} 0`)
}

func TestStatus(t *testing.T) {
	serve(t, newShop(), Options{Version: "v1.2.3"}).get("/api/v1/status", http.StatusOK).
		has("version", `"v1.2.3"`).
		has("clusters.0", `{"cluster": "dr", "fresh": false, "error": "no broker answers", "last_sweep": null, "sweep_seconds": null,
			"interval_seconds": 60, "sweeps": 3, "sweep_failures": 3, "groups": 1, "errors": []}`).
		has("clusters.1.sweep_seconds", "0.25").
		has("clusters.1.errors.*.group", `["connect"]`).
		has("history", `{"ok": true}`).
		has("config", `{"ok": false, "error": "line 3: unknown key"}`).
		has("receivers", `[{"receiver": "pager", "ok": false, "error": "status 502", "sent": 5, "failures": 2, "waiting": 1}]`)
}

func TestGroupsComeWorstFirst(t *testing.T) {
	c := serve(t, newShop(), Options{})
	c.get("/api/v1/groups?limit=5", http.StatusOK).
		has("total", "9").
		has("groups.*.group", `["shipping", "audit", "billing", "warned", "billing"]`).
		has("groups.*.cluster", `["prod", "prod", "dr", "prod", "prod"]`).
		has("groups.*.lag_seconds", `[1204.2, 3, null, 1, 60]`).
		has("groups.0.finding", `{"cause": "stuck_partition", "severity": "critical", "confidence": "likely", "summary": "In brief."}`).
		has("clusters.*.fresh", `[false, true]`)
	c.get("/api/v1/groups?offset=8", http.StatusOK).has("groups.*.group", `["retired"]`)
	c.get("/api/v1/groups?offset=2147483647&limit=10000", http.StatusOK).has("groups", `[]`)
	c.get("/api/v1/groups?search=ING&cluster=prod", http.StatusOK).has("groups.*.group", `["shipping", "billing"]`).has("total", "2")
	c.get("/api/v1/groups?cluster=prd", http.StatusNotFound).says("watches dr, prod")
}

func TestFindingAGroup(t *testing.T) {
	for _, route := range []string{"/api/v1/why", "/api/v1/lag", "/api/v1/history/series"} {
		shop := withHistory(t)
		c := serve(t, shop, Options{})
		c.get(route+"?group=shipping", http.StatusOK).has("cluster", `"prod"`)
		c.get(route+"?group=billing&cluster=dr", http.StatusOK).has("cluster", `"dr"`)
		c.get(route+"?group=billing", http.StatusBadRequest).says("several clusters (dr, prod)")
		c.get(route+"?cluster=prod", http.StatusBadRequest).says("?group=NAME")
		c.get(route+"?group=shipping&cluster=prd", http.StatusNotFound).says("no cluster")
		c.get(route+"?group=ship*&cluster=prod", http.StatusNotFound).says("check its name")
		c.get(route+"?group=connect&cluster=prod", http.StatusNotFound).says("it consumes nothing")
		c.get(route+"?group=other", http.StatusServiceUnavailable).says("no broker answers")
		c.get(route+"?cluster=prod&group="+strings.Repeat("%FF", 32767), http.StatusNotFound)

		odd := c.get(route+"?group="+url.QueryEscape(oddName), http.StatusOK)
		if odd.at("group") != oddName || strings.ContainsAny(odd.body, "<\u202e") {
			t.Errorf("the name is changed, or not escaped: %.200s", odd.body)
		}
		c.get(route+"?group=x%FF", http.StatusOK)
		c.get(route+"?group="+url.QueryEscape("x\ufffd"), http.StatusOK)

		for e, status := range map[lag.Error]int{
			{Broker: new(int32(2)), Message: "broker 2 timed out"}: http.StatusServiceUnavailable,
			{Message: "the offsets topic has no leader"}:           http.StatusServiceUnavailable,
			{Unmatched: true, Message: "no group matches"}:         http.StatusNotFound,
		} {
			shop.edit(func(view *monitor.View) { view.Clusters[1].Errors = []lag.Error{e} })
			if r := c.get(route+"?group=other&cluster=prod", status); !e.Unmatched {
				r.says(e.Message)
			}
		}
	}
}

func TestWhyNeedsNoHistory(t *testing.T) {
	c := serve(t, newShop(), Options{})
	r := c.get("/api/v1/why?group=shipping", http.StatusOK).
		has("status", `"behind"`).has("lag_seconds", "1204.2").has("catch_up_seconds", "null").
		has("findings.*.cause", `["stuck_partition", "idle_members"]`).has("events", "[]")
	r.says("no history is kept")
	c.get("/api/v1/why?group=billing&cluster=dr", http.StatusOK).has("status", `"unknown"`).has("findings", "[]")
}

func TestCoverageSaysWhoWouldHear(t *testing.T) {
	c := serve(t, newShop(), Options{})
	r := c.get("/api/v1/coverage?group=shipping", http.StatusOK).
		has("limit_seconds", "120").has("limit_configured", "false").has("alerts", "true").has("muted", "false").has("receivers.*.error", `["status 502"]`)
	if strings.Contains(r.body, "secret") {
		t.Errorf("a secret is served: %s", r.body)
	}
	c.get("/api/v1/coverage?group=retired", http.StatusOK).has("alerts", "false").has("receivers", "[]")
	c.get("/api/v1/coverage?group=billing&cluster=dr", http.StatusOK).has("muted", "true")
}

func TestLagLeavesOutTheDetails(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{})
	r := c.get("/api/v1/lag?group=shipping", http.StatusOK).
		has("members", "2").has("member_list.*.client_id", `["shipper", "idle"]`).has("assignor", `"range"`).has("dead_letters.*.own", "[3, 0]").
		has("partitions.*.lag_offsets", "[500, 120, 0]").has("partitions.1.owner.host", `"10.0.0.7"`).has("key_samples.*.top_keys.0.key", `["customer-7"]`)
	if strings.Contains(r.body, "detail") {
		t.Errorf("details are served: %s", r.body)
	}
	if diff := cmp.Diff(shopView().Clusters, shop.View().Clusters); diff != "" {
		t.Errorf("the shared view was changed:\n%s", diff)
	}
	c.get("/api/v1/lag?group=audit", http.StatusOK).has("member_list", "null").has("partitions.*.lag_seconds", "[3, null, null, null]")
}

func TestActiveAlerts(t *testing.T) {
	c := serve(t, newShop(), Options{})
	c.get("/api/v1/alerts", http.StatusOK).has("alerts.*.state", `["firing", "pending", "firing"]`)
	c.get("/api/v1/alerts?group=shipping&cluster=prod", http.StatusOK).has("alerts.*.rules", `[["over_limit"]]`)
	c.get("/api/v1/alerts?group=billing", http.StatusOK).has("alerts.*.cluster", `["dr"]`)
	c.get("/api/v1/alerts?group=billing&cluster=prod", http.StatusOK).has("alerts", `[]`)
	c.get("/api/v1/alerts?cluster=prd", http.StatusNotFound)
}

func TestWritesReachTheMonitor(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{})
	c.get("/api/v1/mutes", http.StatusOK).has("mutes.*.id", `["m1"]`)
	c.get("/api/v1/mutes?cluster=dr&group=any", http.StatusOK).has("mutes.*.id", `["m1"]`)
	c.get("/api/v1/mutes?cluster=prod", http.StatusOK).has("mutes", `[]`)
	c.get("/api/v1/mutes?cluster=prd", http.StatusNotFound)
	c.post("/api/v1/mutes", `{"group": "ship*", "reason": "migration", "until": "2099-01-01T01:00:00+01:00"}`, http.StatusCreated).has("id", `"m2"`)
	c.do(http.MethodDelete, "/api/v1/mutes/m2", "", http.StatusNoContent)
	c.post("/api/v1/marks", "\ufeff{\"text\": \"v2\",\r\n\"cluster\": \"prod\", \"group\": \"a/b\", \"time\": \"2027-01-05T10:00:00Z\"}\r\n", http.StatusCreated).
		has("events.*.text", `["v2"]`)
	want := []any{
		alert.Mute{ID: "m2", Group: "ship*", Reason: "migration", Until: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)},
		"m2",
		monitor.Mark{Text: "v2", Cluster: "prod", Group: "a/b", Time: time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)},
	}
	if diff := cmp.Diff(want, shop.written()); diff != "" {
		t.Error(diff)
	}

	before := time.Now()
	c.post("/api/v1/mutes", `{"cluster": "*", "reason": "upgrade", "for": "2h"}`, http.StatusCreated)
	if from := shop.written()[3].(alert.Mute).Until.Add(-2 * time.Hour); from.Before(before) || from.After(time.Now()) {
		t.Errorf("two hours run from %s, not from %s", from, before)
	}
	c.post("/api/v1/mutes", `{"group": "^ship.*", "reason": "slip", "for": "2h"}`, http.StatusCreated).says("regular expression")
}

func TestTheMonitorsRefusalsKeepTheirMeaning(t *testing.T) {
	for cause, status := range map[error]int{
		monitor.ErrInvalid: http.StatusBadRequest, monitor.ErrNotFound: http.StatusNotFound,
		monitor.ErrUnavailable: http.StatusServiceUnavailable, errors.New("other"): http.StatusInternalServerError,
	} {
		c := serve(t, &shop{view: shopView(), failure: fmt.Errorf("%w: the fix", cause)}, Options{})
		c.post("/api/v1/marks", aMark, status).says("the fix")
		c.post("/api/v1/mutes", `{"group": "a", "reason": "b", "for": "1h"}`, status).says("the fix")
		c.do(http.MethodDelete, "/api/v1/mutes/m1", "", status).says("the fix")
	}
}

func TestBadBodies(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{})
	for body, want := range map[string]string{
		``:                                  "not JSON",
		`{"text": "a"} {"text": "b"}`:       "not JSON",
		`null`:                              "one JSON object",
		`["a"]`:                             "one JSON object",
		"{\"text\": \"\xff\"}":              "UTF-8",
		`{"text": "a", "groups": "b"}`:      `unknown field "groups": the fields are cluster, group, text, time`,
		`{"text": 7}`:                       `"text" must be a string`,
		`{"text": "a", "time": "tomorrow"}`: "give a time such as",
		`{"text": "a", "time": "0001-01-01T00:00:00Z"}`: "give a time such as",
		strings.Repeat("[", 20_000):                     "not JSON",
	} {
		c.post("/api/v1/marks", body, http.StatusBadRequest).says(want)
	}
	for fields, want := range map[string]string{
		`"for": "1h"`:                "say what to mute",
		`"group": "a"`:               "must expire",
		`"group": "a", "for": "-1h"`: "give a duration",
		`"group": "a", "for": "2w"`:  "give a duration",
		`"group": "a", "for": "1h", "until": "2099-01-01T00:00:00Z"`: "either",
		`"group": "a", "for": "1h", "from_config": true`:             "unknown field",
	} {
		c.post("/api/v1/mutes", `{"reason": "b", `+fields+`}`, http.StatusBadRequest).says(want)
	}
	c.post("/api/v1/marks", `{"text": "`+strings.Repeat("a", maxBodyBytes)+`"}`, http.StatusRequestEntityTooLarge).says("64 KiB")
	if writes := shop.written(); len(writes) > 0 {
		t.Errorf("the monitor was given %v", writes)
	}
}

func TestBadRequests(t *testing.T) {
	c := serve(t, withHistory(t), Options{})
	for path, want := range map[string]string{
		"status?verbose=1":                              "takes none",
		"why?group=shipping&grop=a":                     `unknown parameter "grop": this route takes group, cluster`,
		"why?group=a&group=b":                           "give it once",
		"why?group=100%":                                "percent-encode",
		"why?group=a;b":                                 "percent-encode",
		"groups?limit=0":                                "from 1 to 10000",
		"groups?offset=-1":                              "from 0",
		"history/events?limit=5001":                     "from 1 to 5000",
		"history/events?kind=deploy,":                   "choose from",
		"history/findings?from=yesterday":               "such as 90m",
		"history/findings?from=-1h":                     "such as 90m",
		"history/alerts?to=2027-01-05T10:00:00+01:00":   "%2B",
		"history/alerts?from=1h&to=2h":                  "from is after to",
		"history/series?group=shipping&from=1h&to=2h":   "from is after to",
		"history/series?group=shipping&points=1e9":      "from 1 to 10000",
		"history/series?group=shipping&partitions=2001": "from 1 to 2000",
		"history/sparklines":                            "?cluster=NAME",
		"history/sparklines?cluster=prod&points=122":    "from 1 to 121",
	} {
		c.get("/api/v1/"+path, http.StatusBadRequest).says(want)
	}
	for _, path := range []string{"/api/v2/groups", "/api/v1/groups/", "/api/v1/groups/shipping", "/debug/pprof/", "/history.db"} {
		c.get(path, http.StatusNotFound).says("openapi.yaml")
	}
	c.get("/api/v1/marks", http.StatusMethodNotAllowed).says("use POST")
	if allow := c.do(http.MethodPut, "/api/v1/mutes", "", http.StatusMethodNotAllowed).header.Get("Allow"); allow != "GET, POST" {
		t.Errorf("Allow is %q", allow)
	}
}

func TestAnAnswerThatCannotBeEncodedIsAnError(t *testing.T) {
	shop := newShop()
	shop.edit(func(view *monitor.View) { groupNamed(view, "shipping").Report.InputRate = new(math.NaN()) })
	serve(t, shop, Options{}).get("/api/v1/why?group=shipping", http.StatusInternalServerError).says("a bug")
}

// FuzzRequests holds that no query or body is answered with a server error, or with anything but JSON.
func FuzzRequests(f *testing.F) {
	f.Add("group=shipping&from=1h&points=3", `{"text": "a", "time": "2027-01-05T10:00:00Z"}`)
	f.Add("cluster=prod&from=1970-01-01T00:00:00Z&to=2200-12-31T00:00:00Z", `{"group": "a", "reason": "b", "for": "2562047h"}`)
	f.Add("group=shipping&from=2562047h", `{"text": null}`)
	server := newHandler(withHistory(f), Options{})
	f.Fuzz(func(t *testing.T, query, body string) {
		for _, route := range new(handler).routes() {
			if len(route.parameters) == 0 && route.method != http.MethodPost {
				continue
			}
			request := httptest.NewRequest(route.method, route.path, strings.NewReader(body))
			request.Header.Set("Content-Type", "application/json")
			if route.method == http.MethodGet {
				request.URL.RawQuery = query
			}
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, request)
			if text := answer.Body.String(); !json.Valid(answer.Body.Bytes()) || answer.Code >= 500 && !strings.Contains(text, "no broker answers") {
				t.Fatalf("%s: %d %s", route.path, answer.Code, text)
			}
		}
	})
}
