package dashboard_test

import (
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

const names = ".groups .name"

// search sends the shortcut as a key alone. KeyEvent would type it too, whatever the page prevented.
func (p *tab) search(keys string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	check(p.t, err)
	p.press(keys)
}

func TestOverviewPutsTheWorstFirst(t *testing.T) {
	t.Parallel()
	shop := newIncident(t, "shipping", 4)
	retired, named, draining := group("retired", 1e6), group("named", 500), group("draining", 200)
	retired.Report.Inactive, named.Report.Inactive = true, true
	noted := stuck(group("slower", 60))
	noted.Report.Findings[0].Severity = diagnose.Info
	draining.Report.Trend, draining.Report.CatchUpSeconds = diagnose.CatchingUp, new(95.0)
	shop.edit(func(v *monitor.View) {
		v.Clusters[0] = cluster("prod", v.Clusters[0].Groups[0], retired, named, draining,
			group("audit", 3, unknown), group("blind", unknown), group("calm", 1), noted, stuck(group("warned", 0, 30)))
		v.Alerts = []alert.Alert{firing("named")}
	})
	page := open(t, serve(t, shop).url)

	page.reads(names, "shipping|named|draining|audit|blind|warned|slower|calm|retired")
	page.reads(".groups .badge", "Behind|Behind|Behind|Unknown|Unknown|Warning|Healthy|Healthy|Inactive")
	page.reads(".against strong", "10m|8m20s|3m20s|≥3s|?|30s|1m|1s|11d13h")
	page.reads("h1", "3 groups are behind")
	page.reads(".tile strong", "3|2|1|2|1")
	page.says(".groups tbody tr:nth-child(1)", "limit 2m", "Not catching up", "Stuck partition")
	page.says(".groups tbody tr:nth-child(3)", "In about 1m35s", "No cause found yet")
	page.says(".groups tbody tr:nth-child(4)", "Not fully measured the partition has no leader")
	page.says(".groups tbody tr:nth-child(5)", "Not measured")
	page.says(".groups tbody tr:nth-child(7)", "None Note: orders/1")
	page.is(`document.querySelector(".sparkline")?.ariaLabel`, "The peak of the last 15m is 10m")
	page.is(`document.querySelector(".sparkline .line").getAttribute("d").split("M").length - 1`, "2") // either side of the gap

	page.click(".groups tbody tr", "warned")
	page.reads("h1", "warned")
}

func TestOverviewKeepsItsFiltersInTheAddress(t *testing.T) {
	shop := newShop(t, group("Billing", 1), group("billing-late", 500), group("shipping", 1))
	shop.edit(func(v *monitor.View) { v.Clusters = append(v.Clusters, cluster("staging", group("billing", 900))) })
	page := open(t, serve(t, shop).url)
	page.reads(names, "billing|billing-late|Billing|shipping")

	page.focus("select")
	page.press(kb.ArrowDown)
	page.search("bILL")
	page.reads(names, "billing-late|Billing")
	page.click(".tile", "Healthy")
	page.reads(names, "Billing")
	page.is("location.search", "?cluster=prod&search=bILL&status=ok")

	page.do(chromedp.Reload())
	page.reads(names, "Billing")
	page.is(all("input, select")+".map(e => e.value)", "bILL,prod")
	page.is("history.back()", "undefined")
	page.reads(names, "billing-late|Billing")
}

func TestOverviewUpdatesUnderTheKeyboard(t *testing.T) {
	shop := newShop(t, group("a", 1), group("b", 1))
	page := open(t, serve(t, shop).url)
	page.reads("h1", "Every group is within its limit")
	page.search(kb.Tab + kb.Tab)
	page.reads(":focus", "b")

	shop.edit(func(v *monitor.View) { v.Clusters[0] = cluster("prod", group("a", 1), group("b", 500)) })
	page.reads(names, "b|a")
	page.reads(":focus", "b")
	page.is("document.title", "1 group is behind · Keepup")
}

func TestOverviewOfManyGroupsDrawsAPageAndSearchesAll(t *testing.T) {
	page := open(t, serve(t, newShop(t, fleet(2000)...)).url)
	page.says(".pager", "1–50 of 2,000")
	page.counts(names, 50)
	page.click("button", "Next")
	page.says(".pager", "51–100 of 2,000")
	page.is(`[scrollY, document.activeElement === document.querySelector(".groups a")]`, "0,true")
	page.search("-1700")
	page.reads(names, "service-1700")
}

func TestASearchBeyondTheLongestListHidesNoTrouble(t *testing.T) {
	t.Parallel()
	page := open(t, serve(t, newShop(t, append(fleet(10_000), group("late", 500), group("unlisted", 0))...)).url+"?search=unlisted")
	page.reads(names, "unlisted")
	page.reads("h1", "1 group is behind")
}
