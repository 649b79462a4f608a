package history

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestRollUpsKeepPeaksAndDoubts(t *testing.T) {
	s := openStore(t, t.TempDir())
	for n := range 180 {
		r := report("g", 1)
		switch n {
		case 7:
			r = report("g", 61)
		case 13:
			r.Members, r.LimitSeconds = new(0), 30
		case 64:
			r = report("g", -1)
		case 130:
			continue
		}
		record(t, s, tick(n), r)
	}
	equal(t, "step when young", series(s, "g", epoch, tick(179), 0).StepSeconds, 10)

	check(t, s.Maintain(background, epoch.Add(day+time.Hour)))
	got := series(s, "g", epoch, tick(17), 0)
	equal(t, "by the minute", []string{lags(got), draw(got.InputRate, nil), draw(got.Members, nil), draw(got.LimitSeconds, nil)},
		[]string{"1 61 1", "2 22 2", "3 3 0", "120 120 30"})

	check(t, s.Maintain(background, epoch.Add(7*day+time.Hour)))
	got = series(s, "g", epoch, tick(239), 0)
	equal(t, "by ten minutes", []string{lags(got), draw(got.InputRate, nil)}, []string{"61 1? 1? -", "4 2 2 -"})
}

// crowd has enough data in a sweep that maintenance takes several steps.
func crowd(n, groups int) (reports []*diagnose.Report) {
	for g := range groups {
		reports = append(reports, report(fmt.Sprint("g", g), float64(n), float64(g)))
	}
	return reports
}

func TestEverythingExpiresAndSpaceIsReturned(t *testing.T) {
	s := openStore(t, t.TempDir())
	const groups = stepRows + 20
	for n := range 3 {
		reports := crowd(n+1, groups)
		var events []diagnose.Event
		for _, r := range reports {
			r.Findings = []diagnose.Finding{{Cause: diagnose.Burst}}
			events = append(events, diagnose.Event{Group: r.Group, Kind: diagnose.MemberLeft, Time: tick(n)})
		}
		check(t, s.Record(background, "main", tick(n), every, reports, events))
	}
	check(t, s.SaveAlerts(background, []alert.Alert{
		{ID: "over", State: alert.Resolved, Since: epoch, ResolvedAt: tick(2)}, {ID: "still", State: alert.Firing, Since: epoch},
	}))
	check(t, s.SaveState(background, "mutes", []byte("x")))
	rows := func() (counts []int) {
		for _, table := range []string{"groups", "sweeps", "samples", "chunks", "open_findings", "findings", "events", "alerts", "state"} {
			counts = append(counts, ask[int](s, "SELECT count(*) FROM "+table))
		}
		return counts
	}

	check(t, s.Maintain(background, epoch.Add(DefaultRetention))) // after a month's downtime
	equal(t, "rows within the retention", rows(), []int{groups, 0, 0, groups, 0, groups, 3 * groups, 2, 1})
	equal(t, "the last group's peak", lags(series(s, fmt.Sprint("g", groups-1), epoch, tick(59), 0)), fmt.Sprint(groups-1, "?"))
	size := func() int64 {
		must(s.writer.Exec("PRAGMA wal_checkpoint"))
		return must(os.Stat(s.path)).Size()
	}
	before := size()

	later := epoch.Add(DefaultRetention + time.Hour)
	record(t, s, later, report("g7", 5))
	check(t, s.Maintain(background, later))
	equal(t, "rows past the retention", rows(), []int{1, 1, 1, 0, 0, 0, 0, 1, 1})
	equal(t, "the group that came back", lags(series(s, "g7", later, later, 0)), "5")
	if after := size(); after > before/3 {
		t.Errorf("the file went from %d bytes to %d", before, after)
	}
}

func TestAClockThatStepsBackLosesNothing(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("g", 9))
	record(t, s, tick(1), report("g", 1))
	check(t, s.Maintain(background, epoch.Add(time.Hour)))

	record(t, s, tick(0), report("g", 2))
	record(t, s, tick(1), report("g", 8))
	lastYear := epoch.AddDate(-1, 0, 0)
	record(t, s, lastYear, report("g", 5))
	check(t, s.Maintain(background, lastYear.Add(time.Hour)))
	equal(t, "last year", lags(series(s, "g", lastYear, lastYear, 0)), "5")

	check(t, s.Maintain(background, epoch.Add(time.Hour)))
	equal(t, "times seen twice", lags(series(s, "g", tick(0), tick(1), 0)), "9 8")
}

func TestADamagedBlockIsAGapAndStopsNothing(t *testing.T) {
	s := openStore(t, t.TempDir())
	for n := range 4 {
		record(t, s, tick(n), report("g", float64(n)))
	}
	must(s.writer.Exec("UPDATE samples SET block = iif(sweep = 2, substr(block, 2), x'') WHERE sweep IN (2, 3)"))
	for _, stage := range []struct {
		age  time.Duration
		want string
	}{{0, "0 - - 3"}, {time.Hour, "0 - - 3"}, {9 * day, "3?"}} {
		check(t, s.Maintain(background, epoch.Add(stage.age)))
		got := series(s, "g", tick(0), tick(3), 0)
		equal(t, "lags", lags(got), stage.want)
		equal(t, "damaged blocks", got.DamagedBlocks, 2)
	}
}

func TestMaintenanceBesideSweepsAndQueries(t *testing.T) {
	s := openStore(t, t.TempDir())
	const sweeps = 40
	var recorded atomic.Int64
	var others sync.WaitGroup
	others.Go(func() {
		for recorded.Load() < sweeps {
			must(0, s.Maintain(background, epoch.Add(time.Hour))) // so it folds the hour that is being written
		}
	})
	others.Go(func() {
		for n := recorded.Load(); n < sweeps; n = recorded.Load() {
			if got := series(s, "g1", epoch, tick(sweeps), 0); slices.Contains(got.Complete[:n], false) {
				t.Errorf("after %d sweeps: %s", n, lags(got))
			}
		}
	})
	for n := range sweeps {
		must(0, s.Record(background, "main", tick(n), every, crowd(n, 3), nil))
		recorded.Add(1)
	}
	others.Wait()
	equal(t, "first gap", slices.Index(series(s, "g1", epoch, tick(sweeps), 0).Complete, false), sweeps)
}
