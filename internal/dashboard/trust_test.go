package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

func (p *tab) claimsNoHealth() {
	p.t.Helper()
	p.counts(".badge.ok, .tile.ok, .finding.ok, tr.ok", 0)
	p.await(textOf("body"), "no claim of health", func(got, _ string) bool {
		return !strings.Contains(got, "Keeping up") && !strings.Contains(got, "its limit") && !strings.Contains(got, "No alert is firing")
	})
}

func TestAPageSaysWhenTheServerIsGone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		path, healthy, reason string
		fault                 http.HandlerFunc
	}{
		{"", "Every group is within its limit", "cannot be reached", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"group?group=calm", "Within its limit", "No contact", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"alerts", "No alert is firing", "HTTP 502", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }},
		{"?search=calm", "Healthy", "sign in again", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Log in")) }},
	} {
		t.Run(c.reason, func(t *testing.T) {
			t.Parallel()
			site := serve(t, newShop(t, group("calm", 1)))
			page := open(t, site.url+c.path)
			page.says("main", c.healthy)

			site.fault.Store(&c.fault)
			page.says("#notices", c.reason, "Lag now is unknown")
			page.reads("#pulse", "No contact")
			page.await("document.title", "Stale", strings.HasPrefix)
			page.claimsNoHealth()

			site.mend()
			page.says("#pulse", "Live")
			page.says("main", c.healthy)
			page.reads("#notices", "")
		})
	}
}

func TestAPageThatSleptIsStaleButBlamesNoOne(t *testing.T) {
	t.Parallel()
	page := open(t, serve(t, newShop(t, group("calm", 1))).url)
	page.reads(".groups .badge", "Healthy")
	page.is(`(real => {
		Date.now = () => real() + 3600e3;
		dispatchEvent(new Event("resize"));
		Date.now = real;
		return `+textOf("#pulse, #notices, .groups .badge, .groups td:last-child")+`;
	})(Date.now)`, "Updating||Stale|Unknown")
}

func TestWhatTheMonitorCannotSeeIsNotHealthy(t *testing.T) {
	t.Parallel()
	shop := newShop(t, group("calm", 1))
	shop.edit(func(v *monitor.View) {
		v.Clusters[0].Errors = []lag.Error{{Message: "broker 2 did not answer"}}
		v.HistoryError, v.ConfigError, v.Receivers = "the disk is full", "line 3: unknown key", []monitor.ReceiverView{{Name: "pager", Error: "status 502"}}
	})
	page := open(t, serve(t, shop).url)
	page.reads("h1", "Not every group can be seen")
	page.click("summary", "not seen in full")
	page.says("#notices", "broker 2 did not answer", "the disk is full", "line 3: unknown key", "Notifications to pager are failing. status 502")

	shop.edit(func(v *monitor.View) {
		v.Clusters[0].Fresh, v.Clusters[0].Error, v.Clusters[0].Groups = false, "no broker answers", nil
	})
	page.says("#notices", "prod is not being measured", "no broker answers")
	page.reads("#pulse", "Not measuring")
	page.reads("h1", "Lag is unknown")
	page.claimsNoHealth()
}

func TestABrokenHistoryLeavesThePresent(t *testing.T) {
	t.Parallel()
	shop := newShop(t, stuck(group("shipping", 0, 500)))
	check(t, shop.store.Close())
	page := open(t, serve(t, shop).group("shipping"))
	page.says("main", "orders/1 is stuck", "There is no graph: the history could not be read")
	page.says("#pulse", "Live")
}

func TestNamesFromKafkaStayText(t *testing.T) {
	t.Parallel()
	const name, shown = "../<img src=x onerror=alert(1)>\"'&a=#%\n\u202e", `../<img src=x onerror=alert(1)>"'&a=#%\n\u202e`
	incident := newIncident(t, name, 4)
	g := stuck(group(name, 0, 500))
	g.Group.Partitions[0].Topic, g.Group.Detail.Members[0].ClientID = name, name
	finding := &g.Report.Findings[0]
	finding.Summary, finding.Advice, finding.Evidence = name, "Run (keepup lag; reboot)", diagnose.Evidence{"key": name}
	incident.edit(func(v *monitor.View) {
		v.Clusters[0] = cluster("prod", g)
		v.Alerts = []alert.Alert{firing(name)}
	})
	site := serve(t, incident)

	page := open(t, site.url)
	page.click(names, "")
	for _, place := range []string{"h1", ".finding h2", ".evidence", ".partitions", ".members", ".timeline"} {
		page.says(place, shown)
	}
	page.counts("main img, .advice code", 0)
	page.visit(site.url + "alerts")
	page.reads("#open .name", shown)
	page.counts("main img", 0)
	page.await(`fetch("./").then(r => r.headers.get("Content-Security-Policy"))`, "script-src 'self';", strings.Contains)
}
