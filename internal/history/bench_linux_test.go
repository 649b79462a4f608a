package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// fleet is groups of ten partitions in which every number moves at every sweep. One in ten is behind, with a finding.
type fleet struct {
	random  *rand.Rand
	rates   []float64 // of each group's partitions
	reports []*diagnose.Report
}

func newFleet(groups int) *fleet {
	f := &fleet{random: rand.New(rand.NewPCG(1, 2))}
	for g := range groups {
		r := report(fmt.Sprintf("fulfilment-service-%04d", g), make([]float64, 10)...)
		r.LagSeconds, r.InputRate, r.ConsumeRate = new(0.0), new(0.0), new(0.0)
		for i := range r.Partitions {
			r.Partitions[i].Topic = fmt.Sprintf("shop.order-events.v1-%04d", g)
		}
		f.reports, f.rates = append(f.reports, r), append(f.rates, []float64{2, 20, 200, 2000}[g%4])
	}
	return f
}

func (f *fleet) sweep(n int) (at time.Time, events []diagnose.Event) {
	at = tick(n).Add(time.Duration(f.random.IntN(200)) * time.Millisecond)
	for g, r := range f.reports {
		behind := 0.0
		if phase := (n + 37*g) % 900; phase < 90 { // a quarter of an hour in every two and a half
			behind = float64(phase) * 10
		}
		*r.LagSeconds, *r.InputRate, *r.ConsumeRate, r.Findings = 0, 0, 0, nil
		for _, p := range r.Partitions {
			*p.LagSeconds = behind + 5*f.random.Float64()
			*p.InputRate, *p.ConsumeRate = f.rates[g]*(0.7+0.6*f.random.Float64()), f.rates[g]*(0.7+0.6*f.random.Float64())
			*p.LagOffsets = int64(*p.LagSeconds * *p.InputRate)
			*r.LagSeconds = max(*r.LagSeconds, *p.LagSeconds)
			*r.InputRate += *p.InputRate
			*r.ConsumeRate += *p.ConsumeRate
		}
		if behind > 0 {
			r.Findings = []diagnose.Finding{{
				Cause: diagnose.SlowConsumers, Severity: diagnose.Warning, Confidence: diagnose.Likely,
				Summary:     fmt.Sprintf("%s consumes %.0f records a second, and gets %.0f.", r.Group, *r.ConsumeRate, *r.InputRate),
				Explanation: fmt.Sprintf("Every partition is moving, and the backlog has grown on all of them for %.0f seconds.", behind),
				Evidence:    diagnose.Evidence{"input_rate": *r.InputRate, "consume_rate": *r.ConsumeRate, "members": 3},
				Advice:      "Add members, up to one for each partition, or make the handler faster.",
			}}
		}
		if (n+g)%360 == 0 {
			events = append(events, diagnose.Event{Group: r.Group, Kind: diagnose.Rebalanced, Time: at, Text: "The group rebalanced."})
		}
	}
	return at, events
}

// cost adds up the process's CPU time, and the bytes that it passes to write calls.
type cost struct {
	cpu     time.Duration
	written int64
}

func costSoFar() (c cost) {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	c.cpu = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	must(fmt.Sscanf(string(must(os.ReadFile("/proc/self/io"))), "rchar: %d\nwchar: %d", new(int64), &c.written))
	return c
}

func (c *cost) of(work func() error) {
	before := costSoFar()
	must(0, work())
	after := costSoFar()
	c.cpu, c.written = c.cpu+after.cpu-before.cpu, c.written+after.written-before.written
}

func megabytes(dir string) (total float64) {
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		total += float64(must(os.Stat(file)).Size()) / 1e6
	}
	return total
}

// timeQuery reports the median of nine runs, each with its encoding as JSON.
func timeQuery(b *testing.B, name string, query func() any) {
	times := make([]time.Duration, 9)
	for i := range times {
		start := time.Now()
		must(json.Marshal(query()))
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-ms")
}

// BenchmarkHistory records every sweep, with Maintain once a simulated minute, and then ages the lot through both roll-ups.
// Nothing is extrapolated. Run it with -benchtime=1x.
func BenchmarkHistory(b *testing.B) {
	for _, size := range []struct{ groups, hours int }{{500, 24}, {500, 1}, {2000, 1}, {5000, 1}} {
		b.Run(fmt.Sprintf("groups=%d/hours=%d", size.groups, size.hours), func(b *testing.B) {
			dir := b.TempDir()
			s, f, sweeps := openStore(b, dir), newFleet(size.groups), size.hours*int(time.Hour/every)
			var recording, maintaining cost
			maintain := func(now time.Time) { maintaining.of(func() error { return s.Maintain(background, now) }) }
			for n := range sweeps {
				at, events := f.sweep(n)
				recording.of(func() error { return s.Record(background, "main", at, every, f.reports, events) })
				if n%6 == 0 {
					maintain(at)
				}
			}
			b.ReportMetric(megabytes(dir), "MB") // at its largest, with a whole hour still to fold

			end, group := tick(sweeps).Add(-time.Millisecond), f.reports[size.groups/2].Group
			equal(b, "sweeps read back", slices.Index(series(s, group, epoch, end, MaxPoints).Complete, false), -1)
			timeQuery(b, "series", func() any { return series(s, group, epoch, end, 0) })
			timeQuery(b, "every-sweep", func() any { return series(s, group, epoch, end, MaxPoints) })
			timeQuery(b, "sparklines", func() any {
				return must(s.Sparklines(background, SparklineQuery{Cluster: "main", From: end.Add(-time.Hour), To: end}))
			})

			maintain(tick(sweeps).Add(day))
			b.ReportMetric(float64(ask[int](s, "SELECT sum(pgsize) FROM dbstat"))/1e6, "MB-by-minute")
			maintain(tick(sweeps).Add(7 * day))
			b.ReportMetric(float64(ask[int](s, "SELECT sum(pgsize) FROM dbstat"))/1e6, "MB-by-10-minutes")
			b.ReportMetric(recording.cpu.Seconds()*1000/float64(sweeps), "record-cpu-ms/sweep")
			b.ReportMetric(maintaining.cpu.Seconds()*1000/float64(sweeps), "maintain-cpu-ms/sweep")
			b.ReportMetric(float64(recording.written+maintaining.written)/1e3/float64(sweeps), "written-kB/sweep")
		})
	}
}
