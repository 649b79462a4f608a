//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "how long TestSoak lasts")

const (
	// filledAfter is when memory should stop growing: the monitor remembers a group or a topic for 15 minutes after it goes.
	filledAfter = 17 * time.Minute
	window      = 4 * time.Minute
	allSeries   = "series"
)

// gauges must be flat. Each has the growth that is allowed between the two windows, as a share and in its unit.
var gauges = []struct {
	name         string
	unit         float64
	share, units float64
}{
	{"go_memstats_heap_inuse_bytes", 1 << 20, 0.1, 0},
	{"go_memstats_next_gc_bytes", 1 << 20, 0.05, 0}, // twice the live heap, and steadier than what is in use
	{"process_resident_memory_bytes", 1 << 20, 0.1, 0},
	{"go_goroutines", 1, 0, 3},
	{"process_open_fds", 1, 0, 3},
	{allSeries, 1, 0.05, 0},
}

type sample struct {
	at     time.Duration
	values series
}

func TestSoak(t *testing.T) {
	if !*long {
		t.Skip("runs under -long")
	}
	t.Parallel()
	if *soakFor < filledAfter+2*window {
		t.Fatalf("-soak must be at least %s", filledAfter+2*window)
	}
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Properties: []string{
		"group.consumer.heartbeat.interval.ms=1000", "log.cleaner.backoff.ms=15000", "log.segment.delete.delay.ms=1000",
	}})
	kafka.Commit("lasting", kafka.Topic(1), 0) // a cluster that loses its last group is blind
	hook := startReceiver(t)
	server := startServer(t, t.TempDir(), fmt.Sprintf(`
interval: 1s
limit: 8s
hold: 2s
clear_hold: 2s
clusters: [{name: main, brokers: [%q]}]
receivers: [{name: hook, kind: webhook, url: %q}]
`, kafka.Brokers[0], hook.url))

	c := &churn{t: t, kafka: kafka, producer: kafka.Producer(), server: server, ends: map[string]int64{}}
	var samples []sample
	began, tick := time.Now(), time.Tick(time.Second)
	for n := 0; time.Since(began) < *soakFor; n++ {
		c.step(n)
		samples = append(samples, sample{time.Since(began), measure(t, server)})
		if n > 0 && n%120 == 0 {
			t.Log(describe(samples, time.Since(began)-2*time.Minute, time.Since(began)))
		}
		<-tick
	}
	requireFlat(t, samples)
	requireNothingLeft(t, c, hook)
}

func measure(t *testing.T, server *server) series {
	all, err := server.scrape()
	must(t, err)
	kept := series{}
	for _, g := range gauges {
		value, found := all[g.name]
		if g.name == allSeries {
			value = float64(len(all))
		} else if !found {
			t.Fatalf("/metrics lacks %s", g.name)
		}
		kept[g.name] = value / g.unit
	}
	return kept
}

func median(samples []sample, name string, from, to time.Duration) float64 {
	var values []float64
	for _, s := range samples {
		if from <= s.at && s.at <= to {
			values = append(values, s.values[name])
		}
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func describe(samples []sample, from, to time.Duration) string {
	text := fmt.Sprintf("minutes %.0f to %.0f:", from.Minutes(), to.Minutes())
	for _, g := range gauges {
		text += fmt.Sprintf(" %s %.1f,", strings.Replace(g.name, "_bytes", "_mib", 1), median(samples, g.name, from, to))
	}
	return strings.TrimSuffix(text, ",")
}

func requireFlat(t *testing.T, samples []sample) {
	for _, from := range []time.Duration{time.Minute, filledAfter, *soakFor - window} {
		t.Log(describe(samples, from, from+window))
	}
	for _, g := range gauges {
		early, late := median(samples, g.name, filledAfter, filledAfter+window), median(samples, g.name, *soakFor-window, *soakFor)
		if late > early*(1+g.share)+g.units {
			t.Errorf("%s grew from %.1f to %.1f", g.name, early, late)
		}
	}
}

// requireNothingLeft ends the churn, and checks that it was real and that it leaves no series and no incident.
func requireNothingLeft(t *testing.T, c *churn, hook *receiver) {
	for len(c.groups) > 0 {
		if member := c.groups[0].member; member != nil {
			member.Close()
		}
		c.deleteOldestGroup()
	}
	var last series
	testbed.Eventually(t, func() (err error) {
		last, err = c.server.scrape()
		for name := range last {
			if strings.Contains(name, `group="job-`) {
				return fmt.Errorf("%s outlives its group", name)
			}
		}
		for _, a := range hook.open() {
			return fmt.Errorf("an incident is still open: %s", a.Summary)
		}
		return err
	})
	endings := map[alert.Ending]int{}
	for _, a := range hook.all() {
		if a.State == alert.Resolved {
			endings[a.Ending]++
		}
	}
	t.Logf("made %+v; incidents ended %v; %.0f sweeps took %.0f s of processor time",
		c.made, endings, last[`keepup_cluster_sweeps_total{cluster="main"}`], last["process_cpu_seconds_total"])
	if least := c.made.groups / 20; min(endings[alert.Recovered], endings[alert.Gone], c.made.marks) < least {
		t.Errorf("too little happened: want %d each of markers, recoveries and groups deleted while firing", least)
	}
	if last["keepup_history_ok"] != 1 {
		t.Error("history is not being kept")
	}
}
