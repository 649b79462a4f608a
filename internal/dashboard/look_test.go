package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/show"
)

// faintText lists the text whose contrast with what is behind it is under WCAG's 4.5.
const faintText = `(() => {
	const brush = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
	const lightness = (...layers) => {
		for (const colour of layers) { brush.fillStyle = colour; brush.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...brush.getImageData(0, 0, 1, 1).data].map(c => c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	return [...document.querySelectorAll("body *")].filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim())).filter(e => {
		const pair = [lightness(...behind(e)), lightness(getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"])];
		return Math.max(...pair) / Math.min(...pair) < 4.5;
	}).map(e => e.textContent);
})()`

const overflowing = `[...document.querySelectorAll("body *")].filter(e => e instanceof HTMLElement && e.getBoundingClientRect().right > document.documentElement.clientWidth + 1).map(e => e.outerHTML.slice(0, 80))`

func TestEveryPageIsLegibleAndFitsAPhone(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("fulfilment.", 12)
	incident := newIncident(t, long, 4)
	incident.edit(func(v *monitor.View) {
		v.Clusters[0] = cluster("prod", v.Clusters[0].Groups[0], group("calm", 1), group("blind", unknown), stuck(group("warned", 0, 30)))
		v.Alerts = []alert.Alert{firing(long)}
		v.HistoryError = long
	})
	site, page := serve(t, incident), newTab(t)
	for url, last := range map[string]string{site.url: ".sparkline", site.group(long, incident.whole()...): ".timeline", site.url + "alerts": ".alerts"} {
		page.visit(url)
		page.counts(last, 1)
		for _, scheme := range []string{"dark", "light"} {
			page.prefer(scheme)
			page.is(faintText, "")
		}
		for _, width := range []int64{320, 768, 1000, 1280} {
			page.do(chromedp.EmulateViewport(width, 800))
			page.is(overflowing, "")
		}
	}
}

func TestTheThemeFollowsTheSystemUntilChosen(t *testing.T) {
	t.Parallel()
	const isDark = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`
	page := open(t, serve(t, newShop(t)).url)
	page.prefer("dark")
	page.is(isDark, "true")
	page.click("#theme", "")
	page.is(isDark, "false")
	page.do(chromedp.Reload())
	page.says("main", "No active groups", "No consumer group has been seen")
	page.is(isDark, "false")
}

func TestNumbersReadAsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	page := open(t, serve(t, newShop(t)).url)
	for _, n := range []float64{0, 0.04, 0.4, 9.94, 9.96, 59.4, 59.6, 60, 1204.2, 3599.7, 3660, 86399, 86400, 612345} {
		page.is(fmt.Sprintf(`import(new URL("assets/format.js", location)).then(f => [f.seconds(%v), f.rate(%[1]v)])`, n), show.Seconds(n)+","+diagnose.Rate(n))
	}
}
