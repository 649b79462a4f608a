//go:build linux

package bench

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// exporter is whatever serves the groups' metrics: Keepup or a peer.
type exporter struct {
	name, url string
	command   string // that starts a peer, if the benchmark is to
	pid       int
}

type exporterCost struct {
	scrapeSeconds                                    []float64
	last                                             scrape
	window                                           time.Duration // longer than planned if the scrapes overran
	coreShare, peakMegabytes, readMegabytesPerMinute float64
}

// watch scrapes once in each period, and counts what the process uses over all of them.
func (e exporter) watch(ctx context.Context, groups, scrapes int, period time.Duration) (cost exporterCost, err error) {
	before, err := usageOf(e.pid)
	if err != nil {
		return cost, err
	}
	started := time.Now()
	for i := range time.Duration(scrapes) {
		// The load comes in bursts, three to a period. Without a drift, one exporter would meet a burst every time and another never.
		drift := i * period / (scrapeEvery / moveEvery) / time.Duration(scrapes)
		time.Sleep(time.Until(started.Add(i*period + drift)))
		if cost.last, err = scrapeOnce(ctx, e.url); err != nil {
			return cost, err
		}
		if err := cost.last.covers(groups); err != nil {
			return cost, err
		}
		cost.scrapeSeconds = append(cost.scrapeSeconds, cost.last.took.Seconds())
	}
	time.Sleep(time.Until(started.Add(time.Duration(scrapes) * period)))
	after, err := usageOf(e.pid)
	cost.window = time.Since(started)
	cost.coreShare = (after.cpuSeconds - before.cpuSeconds) / cost.window.Seconds()
	cost.readMegabytesPerMinute = (after.readMegabytes - before.readMegabytes) / cost.window.Minutes()
	cost.peakMegabytes = after.peakMegabytes
	return cost, err
}

func printExporters(title string, exporters []exporter, costs []exporterCost) {
	rows := [][]string{{"", "median scrape", "worst", "series", "text", "sent", "of a core", "peak memory", "read a minute", "over"}}
	for i, c := range costs {
		rows = append(rows, []string{
			exporters[i].name, cell("%.0f ms", 1000*median(c.scrapeSeconds)), cell("%.0f ms", 1000*slices.Max(c.scrapeSeconds)),
			fmt.Sprint(c.last.series()), cell("%.1f MB", float64(len(c.last.text))/1e6), cell("%.0f kB", float64(c.last.sentBytes)/1e3),
			cell("%.1f%%", 100*c.coreShare), cell("%.0f MB", c.peakMegabytes), cell("%.1f MB", c.readMegabytesPerMinute), cell("%.0f s", c.window.Seconds()),
		})
	}
	printTable(title, rows)
}
