package monitor

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
)

// While the disk fails, the latest of each kind are kept, up to these numbers.
const (
	maxPendingSize   = 200_000 // of the sweeps together: some 25 MB
	maxPendingEvents = 20_000
	maxPendingAlerts = 5_000
)

// batch is work for the archive.
type batch struct {
	sweeps []sweepRecord
	events []history.Event
	alerts []alert.Alert
	// incidents and memories ask for that state to be saved, as it is by then.
	incidents, memories bool
}

type sweepRecord struct {
	cluster  string
	time     time.Time
	interval time.Duration
	reports  []*diagnose.Report
	size     int // in partitions' worth of memory
}

func newSweepRecord(cluster string, at time.Time, interval time.Duration, reports []*diagnose.Report) sweepRecord {
	const perReport, perFinding = 4, 8
	size := perReport
	for _, report := range reports {
		size += perReport + len(report.Partitions) + perFinding*len(report.Findings)
	}
	return sweepRecord{cluster, at, interval, reports, size}
}

// join adds later work, and reports whether a sweep had to make room. The newest sweep always stays.
func (b *batch) join(later batch) (dropped bool) {
	b.events = latest(append(b.events, later.events...), maxPendingEvents)
	b.alerts = latest(append(b.alerts, later.alerts...), maxPendingAlerts)
	b.incidents, b.memories = b.incidents || later.incidents, b.memories || later.memories
	b.sweeps = append(b.sweeps, later.sweeps...)
	size := 0
	for i, sweep := range slices.Backward(b.sweeps) {
		if size >= maxPendingSize {
			b.sweeps = slices.Delete(b.sweeps, 0, i+1)
			return true
		}
		size += sweep.size
	}
	return false
}

func latest[T any](items []T, limit int) []T { return items[max(0, len(items)-limit):] }

// write tries every kind of work whatever became of the others, as a full disk may have room for the small ones.
// The state goes early: until it is saved, a crash repeats a page. Its error is that of the events and the state.
func (a *archive) write(b batch) (left batch, failure error) {
	ctx, store := context.Background(), a.store.Load()
	try := func(needed bool, job job, work func() error) (failed bool) {
		if !needed {
			return false
		}
		err := a.health.watch(job, work)
		failure = cmp.Or(failure, err)
		return err != nil
	}
	if try(len(b.alerts) > 0, savingAlerts, func() error { return store.SaveAlerts(ctx, b.alerts) }) {
		left.alerts = b.alerts
	}
	left.incidents = try(b.incidents, savingIncidents, func() error { return a.saveState(ctx, incidentsKey, a.keeper.exportIncidents) })
	if try(len(b.events) > 0, savingEvents, func() error { return saveEvents(ctx, store, b.events) }) {
		left.events = b.events
	}
	left.memories = try(b.memories, savingMemories, func() error { return a.saveState(ctx, memoriesKey, a.keeper.exportMemories) })

	for i, s := range b.sweeps {
		if a.health.watch(recording, func() error { return store.Record(ctx, s.cluster, s.time, s.interval, s.reports, nil) }) != nil {
			left.sweeps = b.sweeps[i+1:] // without the one that failed, lest the fault be its own
			break
		}
	}
	return left, failure
}

func (a *archive) saveState(ctx context.Context, key string, export func() ([]byte, error)) error {
	state, err := export()
	if err != nil || bytes.Equal(state, a.saved[key]) {
		return err
	}
	if err := a.store.Load().SaveState(ctx, key, state); err != nil {
		return err
	}
	a.saved[key] = state
	return nil
}

func saveEvents(ctx context.Context, store *history.Store, events []history.Event) error {
	byCluster := map[string][]diagnose.Event{}
	for _, event := range events {
		byCluster[event.Cluster] = append(byCluster[event.Cluster], event.Event)
	}
	for cluster, events := range byCluster {
		if err := store.SaveEvents(ctx, cluster, events); err != nil {
			return err
		}
	}
	return nil
}
