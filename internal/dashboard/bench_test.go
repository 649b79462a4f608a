package dashboard_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// BenchmarkOverview sets 2,000 groups beside 50, which fill the same page, each with an hour of 10 s sweeps.
func BenchmarkOverview(b *testing.B) {
	for _, groups := range []int{50, 2000} {
		views := fleet(groups)
		shop, reports := newShop(b, views...), []*diagnose.Report{}
		for _, g := range views {
			reports = append(reports, g.Report)
		}
		for at := time.Now().Add(-time.Hour); at.Before(time.Now()); at = at.Add(10 * time.Second) {
			check(b, shop.store.Record(b.Context(), "prod", at, 10*time.Second, reports, nil))
		}
		b.Run(fmt.Sprint("groups=", groups), func(b *testing.B) {
			site, page := serve(b, shop), newTab(b)
			figures := map[string][]float64{}
			for b.Loop() {
				page.visit(site.url)
				for name, ms := range value[map[string]float64](page, timings) {
					figures[name] = append(figures[name], ms)
				}
			}
			for name, all := range figures {
				slices.Sort(all)
				b.ReportMetric(all[len(all)/2], name)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

const timings = `(async () => {
	const until = async selector => { while (!document.querySelector(selector)) await new Promise(requestAnimationFrame); return performance.now(); };
	const rows = await until(".groups"), sparklines = await until(".sparkline"), search = document.querySelector("input"), start = performance.now();
	search.value = "service";
	search.dispatchEvent(new Event("input"));
	document.body.offsetHeight;
	return {"ms-to-rows": rows, "ms-to-sparklines": sparklines, "ms/keystroke": performance.now() - start};
})()`
