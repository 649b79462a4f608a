package history

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestSeriesGivesBackWhatWasRecorded(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("shipping", 1.5, 0), report("billing", 99))
	record(t, s, tick(1), report("shipping", 2, -1))
	record(t, s, tick(3), report("shipping", -1, -1))
	record(t, s, tick(4), report("shipping", 0, 0, 7))
	check(t, s.Record(background, "other", tick(2), every, []*diagnose.Report{report("shipping", 50)}, nil))

	for _, when := range []string{"as samples", "as a chunk"} {
		got := series(s, "shipping", tick(0), tick(4), 0)
		equal(t, "times "+when, got.Times, []time.Time{tick(0), tick(1), tick(2), tick(3), tick(4)})
		first, second, added := got.Partitions[0], got.Partitions[1], got.Partitions[2]
		equal(t, "columns "+when, []string{
			lags(got), draw(got.LimitSeconds, nil), draw(got.Members, nil), draw(got.InputRate, nil), draw(got.ConsumeRate, nil),
			draw(first.LagSeconds, first.Complete), draw(first.LagOffsets, nil), draw(first.InputRate, nil), draw(first.ConsumeRate, nil),
			draw(second.LagSeconds, second.Complete), draw(added.LagSeconds, added.Complete),
		}, []string{
			"1.5 2? - - 7", "120 120 - 120 120", "3 3 - 3 3", "3 4 - - 14", "4.5 6 - - 21",
			"1.5 2 - - 0", "15 20 - - 0", "3 4 - - 0", "4.5 6 - - 0",
			"0 - - - 0", "- - - - 7",
		})
		check(t, s.Maintain(background, epoch.Add(time.Hour)))
		equal(t, "samples left", ask[int](s, "SELECT count(*) FROM samples"), 0)
	}
	equal(t, "found, out of range", series(s, "shipping", tick(900), tick(901), 0).Found, true)
	equal(t, "found, never seen", series(s, "nobody", tick(0), tick(4), 0).Found, false)
}

func TestGaps(t *testing.T) {
	for name, c := range map[string]struct {
		seconds []float64 // the n-th sweep sees a lag of n
		to      int
		points  int
		want    string
	}{
		"jitter is no gap":                  {[]float64{9.9, 20.1, 29.9, 39.9}, 39, 0, "1 1 3 4"},
		"a missed sweep hidden by jitter":   {[]float64{0.1, 19.9, 29.9}, 29, 0, "1? 2? 3"},
		"a missed sweep within a step":      {[]float64{0, 20, 30, 40, 50}, 59, 2, "2? 5"},
		"a missed sweep at a step's end":    {[]float64{0, 10, 30, 40, 50}, 59, 2, "2? 5"},
		"a missed sweep at a step's start":  {[]float64{0, 10, 20, 40, 50}, 59, 2, "3 5?"},
		"the monitor starts within a step":  {[]float64{20, 30, 40, 50}, 59, 2, "1? 4"},
		"the monitor stops within a step":   {[]float64{0, 10, 20, 30}, 59, 2, "3 4?"},
		"the next sweep is not yet overdue": {[]float64{0, 10, 20, 30}, 43, 2, "3 4"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStore(t, t.TempDir())
			for i, seconds := range c.seconds {
				record(t, s, epoch.Add(time.Duration(seconds*float64(time.Second))), report("g", float64(i+1)))
			}
			to := epoch.Add(time.Duration(c.to+1)*time.Second - time.Millisecond)
			equal(t, "series", lags(series(s, "g", epoch, to, c.points)), c.want)
			line := must(s.Sparklines(background, SparklineQuery{Cluster: "main", From: epoch, To: to, Points: c.points})).Groups[0]
			equal(t, "sparkline", draw(line.LagSeconds, line.Complete), c.want)
		})
	}
}

func TestASlowSweepNeitherBlursNorBreaksTheLine(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("g", 1))
	check(t, s.Record(background, "main", tick(1), 3*every, []*diagnose.Report{report("g", 2)}, nil))
	record(t, s, tick(4), report("g", 3))
	equal(t, "lags", lags(series(s, "g", tick(0), tick(4), 0)), "1 2 2 2 3")
}

func TestOddNumbersAndNames(t *testing.T) {
	s := openStore(t, t.TempDir())
	const name = "a'\"; --\x00\xff%_"
	r := report(name, 1, 2)
	r.InputRate, r.ConsumeRate = new(math.NaN()), new(math.Inf(1))
	r.Partitions[0].LagOffsets = new(int64(math.MaxInt64))
	r.Partitions = append(r.Partitions[1:], r.Partitions...) // out of order, and one twice
	r.Findings = []diagnose.Finding{{Cause: diagnose.Burst, Summary: "kept", Evidence: diagnose.Evidence{"ratio": math.NaN()}}}
	record(t, s, epoch, r, report("a'\"; --", 9))

	got := series(s, name, epoch, epoch, 0)
	equal(t, "columns", []string{lags(got), draw(got.InputRate, nil), draw(got.ConsumeRate, nil)}, []string{"2", "-", "-"})
	equal(t, "partitions", len(got.Partitions), 2)
	equal(t, "offsets", *got.Partitions[0].LagOffsets[0], maxValue)
	equal(t, "finding", must(s.Findings(background, Filter{Group: name})).Findings[0].Finding.Summary, "kept")
}

func TestTheWorstPartitionsAreKept(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("g", 1, 8, 2, 3))
	record(t, s, tick(1), report("g", 1, 0, 2, 9))
	got := must(s.Series(background, SeriesQuery{Cluster: "main", Group: "g", From: tick(0), To: tick(1), Partitions: 2}))
	equal(t, "kept and omitted", []int{int(got.Partitions[0].Number), int(got.Partitions[1].Number), got.PartitionsOmitted}, []int{1, 3, 2})

	record(t, s, epoch, report("wide", make([]float64, 300)...))
	got = series(s, "wide", epoch, tick(MaxPoints-1), MaxPoints)
	equal(t, "cells", len(got.Times)*len(got.Partitions), MaxCells)
}

func TestBadQueriesAreRefused(t *testing.T) {
	s := openStore(t, t.TempDir())
	refused := func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, ErrQuery) {
			t.Errorf("got %v, want ErrQuery", err)
		}
	}
	refused(s.Series(background, SeriesQuery{To: epoch}))
	refused(s.Series(background, SeriesQuery{From: tick(1), To: epoch}))
	refused(s.Series(background, SeriesQuery{From: epoch, To: epoch.AddDate(9000, 0, 0)}))
	refused(s.Series(background, SeriesQuery{From: epoch, To: epoch, Points: MaxPoints + 1}))
	refused(s.Series(background, SeriesQuery{From: epoch, To: epoch, Partitions: -1}))
	refused(s.Sparklines(background, SparklineQuery{From: epoch, To: epoch, Points: MaxSparklinePoints + 1}))
	refused(s.Events(background, Filter{Limit: MaxLimit + 1}))
	refused(s.Alerts(background, Filter{From: tick(1), To: epoch}))

	equal(t, "all of time in one point", len(series(s, "g", instant(0), instant(endOfTime), 1).Times), 1)
}

func TestSparklines(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("b", 1), report("gone", 5))
	record(t, s, tick(1), report("b", 4), report("a", 2, -1))
	record(t, s, tick(2), report("b", 3), report("a", -1))
	record(t, s, tick(3), report("b", 0), report("a", 6))
	draws := func() map[string]string {
		lines := map[string]string{}
		for _, line := range must(s.Sparklines(background, SparklineQuery{Cluster: "main", From: epoch, To: tick(5), Points: 3})).Groups {
			lines[line.Group] = draw(line.LagSeconds, line.Complete)
		}
		return lines
	}
	check(t, s.Maintain(background, epoch.Add(SparklineReach)))
	equal(t, "within reach", draws(), map[string]string{"a": "2? 6? -", "b": "4 3 -", "gone": "5? - -"})
	check(t, s.Maintain(background, epoch.Add(SparklineReach+time.Minute)))
	equal(t, "past reach", draws(), map[string]string{})
}
