package dashboard_test

import (
	"fmt"
	"math"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

const (
	lagChart = ".graphs > .chart"
	plot     = lagChart + " .axis .baseline"
)

// The browser's zone, which is off by half an hour so that a slip shows.
var india = time.FixedZone("IST", 5*3600+1800)

// spans checks where on the incident's time axis something is drawn.
func (p *tab) spans(selector string, from, to float64) {
	p.t.Helper()
	p.await(fmt.Sprintf(`(([axis, b]) => [b.x, b.x + b.width].map(x => %d * (x - axis.x) / axis.width).join(" "))([%s[0], %s[0]].map(e => e.getBBox()))`,
		incidentLength, all(plot), all(lagChart+" "+selector)), fmt.Sprint(from, to), func(got, _ string) bool {
		var left, right float64
		_, err := fmt.Sscan(got, &left, &right)
		return err == nil && math.Abs(left-from) < 1 && math.Abs(right-to) < 1
	})
}

// place gives the point of the screen that is halfway up the lag graph at a second of the incident.
func (p *tab) place(second float64) (x, y float64) {
	p.t.Helper()
	axis := p.boxOf(plot, "")
	return axis.X + axis.Width*second/incidentLength, axis.Y - 120
}

func (p *tab) hover(second float64) {
	p.t.Helper()
	x, y := p.place(second)
	p.do(chromedp.MouseEvent("mouseMoved", x, y))
}

func TestGroupPageLeadsWithTheFindingAndDrawsTheIncident(t *testing.T) {
	incident := newIncident(t, "shipping", 4)
	page := open(t, serve(t, incident).group("shipping", incident.whole()...))

	page.says(".figures", "Lag 10m limit 2m", "Not catching up", "Input 40/s", "75% of input")
	page.says(".finding", "Stuck partition likely", "orders/1 is stuck at offset 81,220.", "No commit for 10m.")
	page.reads(".evidence div", "Frozen 10m|Input rate 10/s|Key share 62%|Last 5s ago|Offset 81,220")
	page.reads(".advice .command", "keepup peek shipping orders/1")

	page.reads(lagChart+" .labels text", "orders/1 10m|limit 2m")
	page.counts(lagChart+" .others .line", 3)
	page.reads(lagChart+" .deploy text", "shipping v2")
	page.spans(".deploy .pole", deployedAt, deployedAt)
	page.spans(".rebalance", deployedAt, rebalancedUntil)
	page.spans(".gap:not(.partial)", blindFrom, blindUntil)
	page.is(`document.querySelector(".chart .culprit").getAttribute("d").split("M").length - 1`, "2")
	page.reads(".rates .labels text", "input 40/s|consumed 30/s")

	page.hover(205)
	page.says(".tip", incident.at(200).In(india).Format(time.TimeOnly), "orders/1 3m20s 2,000 left orders/0 2s")
	page.hover(270)
	page.says(".tip", "Nothing was known")
	page.hover(leaderlessFrom + 15)
	page.says(".tip", "orders/2 unknown", "may have been higher")

	page.reads(".partitions tbody tr:first-child", "orders/1 Stuck partition 10m 6,000 10/s 7.5/s 81,220 worker-1")
	page.reads(".members tbody tr", "worker-1 10.0.0.7 4 10m 30/s")
	page.says(".timeline", "Deploy: shipping v2 The lag reached 10m and has not recovered.", "The group rebalanced.", "Stuck partition for")

	page.do(chromedp.EmulateViewport(1280, 700))
	page.is(`scrollTo(0, 1e4), document.querySelector(".graphs").getBoundingClientRect().top < 0`, "true")
	page.click(".partitions button", "orders/3")
	page.is(`document.querySelector(".graphs").getBoundingClientRect().top > -1`, "true")
	page.says(lagChart+" .labels", "orders/3 2s")
	page.reads(".rates .labels text", "input 10/s|consumed 7.5/s")
	page.await("location.search", "partition=orders%2F3", strings.Contains)
}

// showsRange allows for the width of a pixel, and for rounding to seconds.
func (p *tab) showsRange(from, to time.Time) {
	p.t.Helper()
	p.await("location.search", fmt.Sprint(from, " to ", to), func(got, _ string) bool {
		query, _ := url.ParseQuery(got[1:])
		isNear := func(name string, want time.Time) bool {
			at, err := time.Parse(time.RFC3339, query.Get(name))
			return err == nil && at.Sub(want).Abs() <= 2*time.Second
		}
		return isNear("from", from) && isNear("to", to)
	})
	p.is(`document.querySelector(".graphs").ariaBusy`, "false")
}

func TestZoomingAndPickingARange(t *testing.T) {
	incident := newIncident(t, "shipping", 4)
	site := serve(t, incident)
	page := open(t, site.group("shipping", incident.whole()...))

	fromX, y := page.place(355)
	toX, _ := page.place(205)
	page.do(chromedp.DragAndDropXY(fromX, y, toX, y))
	page.showsRange(incident.at(205), incident.at(355))
	page.says(lagChart+" .labels", "orders/1 5m50s")
	page.counts(lagChart+" .deploy", 0)
	page.is("history.back()", "undefined")
	page.counts(lagChart+" .deploy", 1)

	page.focus(lagChart)
	page.press(kb.Home + kb.ArrowRight)
	page.says(".tip", "orders/1 10s")
	page.says(".hint", "Enter zooms in")
	page.press(strings.Repeat(kb.ArrowRight, 6), kb.ModifierShift)
	page.press(kb.Enter)
	page.showsRange(incident.at(10), incident.at(70))

	page.click(".segments button", "–")
	page.is(`document.querySelector("dialog input").value.slice(0, 16)`, incident.at(10).In(india).Format("2006-01-02T15:04"))
	page.click("dialog button", "Show")
	page.counts("dialog", 0)
	page.showsRange(incident.at(10), incident.at(70))

	page.click("button", "Back to now")
	page.is("location.search", "?cluster=prod&group=shipping")
	page.click("button", "1h")
	page.is("location.search", "?cluster=prod&group=shipping&from=1h")
	page.says(lagChart+" .gaps", "Unknown")

	// The link is of the range just chosen, though its answer has not come.
	page.is(`navigator.clipboard.writeText = async link => { window.copied = new URL(link) }, "ready"`, "ready")
	value[bool](page, firstWith("button", "6h")+".click(), "+firstWith("button", "Copy link")+".click(), true")
	page.is(`Math.round((Date.parse(copied.searchParams.get("to")) - Date.parse(copied.searchParams.get("from"))) / 60e3)`, "360")

	page.visit(site.group("shipping", "from", "yesterday"))
	page.says(".graphs", "The range in this link cannot be shown")
	page.counts(lagChart+" .deploy", 1)
}

func TestManyPartitionsBecomeAHeatMap(t *testing.T) {
	incident := newIncident(t, "shipping", 64)
	page := open(t, serve(t, incident).group("shipping", incident.whole()...))

	page.says(".legend", "limit 2m")
	page.counts(lagChart+" .line", 0)
	page.says(lagChart+" .labels", "orders/1 10m")
	page.spans(".heat .heat3", 70, 130) // over half the limit, and not yet over it
	page.is(`(([name, rows]) => name.y + name.height <= rows.y)([".topics", ".heat"].map(s => document.querySelector(s).getBBox()))`, "true")
	page.hover(205)
	page.says(".tip", "orders/1 3m20s")

	page.counts(".partitions tbody tr", 12)
	page.click("button", "Show all 64 partitions")
	page.counts(".partitions tbody tr", 64)
	page.click("button", "Lines")
	page.counts(lagChart+" .others .line", 63)
}

func TestLabelsOfARangeThatEndsBetweenSweeps(t *testing.T) {
	t.Parallel()
	g := group("shipping", 500, 500, 500, 500, 500, 1)
	for i := range g.Report.Partitions {
		g.Report.Partitions[i].Topic = "fulfilment.orders.v2"
	}
	past := incident{newShop(t, g), time.Now().Add(-time.Hour).Truncate(time.Minute).UTC()}
	for second := 7; second < 120; second += 10 {
		check(t, past.store.Record(t.Context(), "prod", past.at(second), 10*time.Second, []*diagnose.Report{g.Report}, nil))
	}
	check(t, past.store.SaveEvents(t.Context(), "prod", []diagnose.Event{
		{Group: "shipping", Kind: diagnose.Deployed, Time: past.at(10), Text: "fulfilment-shipping-worker v2.14.1"},
	}))
	page := open(t, serve(t, past).group("shipping", "from", past.at(0).Format(time.RFC3339), "to", past.at(62).Format(time.RFC3339)))

	page.says(lagChart+" .labels", "fulfilment.orders.v2/0 8m20s")
	page.counts(".chart .gap", 0)
	page.says(".legend", "fulfilment.orders.v2/2 2 more affected 1 other partition")
	page.reads(lagChart+" .deploy text", "fulfilment-shipping… v2.14.1")
}

func TestAGroupsPageShowsTheMutesThatCoverIt(t *testing.T) {
	t.Parallel()
	shop := newShop(t, group("shipping", 1))
	shop.edit(func(v *monitor.View) {
		v.Mutes = []alert.Mute{
			{ID: "a", Group: "ship*", Reason: "Moving house", Until: time.Date(2099, 1, 5, 10, 0, 0, 0, india)},
			{ID: "b", Group: "billing", Reason: "Another group"},
			{ID: "c", Cluster: "staging", Reason: "Another cluster"},
		}
	})
	page := open(t, serve(t, shop).group("shipping"))
	page.reads(".mute", "Muted until 5 Jan 10:00:00: Moving house ship* on every cluster End now")
	page.click(".mute button", "End now")
	page.says("main", "The mute has not ended")

	shop.edit(func(v *monitor.View) { v.Mutes = nil })
	page.counts("main .notice", 0)
}

func TestAGroupThatCannotBeFound(t *testing.T) {
	t.Parallel()
	incident := newIncident(t, "shipping", 4)
	incident.edit(func(v *monitor.View) {
		v.Clusters = []monitor.ClusterView{cluster("prod", group("twin", 1)), cluster("staging", group("twin", 500))}
	})
	site := serve(t, incident)

	page := open(t, site.group("shipping"))
	page.says("main", "Unknown", `group "shipping" is not known to this server`)
	page.reads(lagChart+" .deploy text", "shipping v2")

	page.visit(site.url + "group?group=twin")
	page.click(".notice a", "staging")
	page.says(".figures", "8m20s")
}
