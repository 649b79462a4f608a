package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// Record stores one sweep of a cluster, all or nothing. A sweep that failed is not recorded, which leaves a gap.
//
// The interval is the time between sweeps, and a wait of over one and a half of it is a gap.
// So while sweeps take longer than they should, pass the time that they take.
func (s *Store) Record(ctx context.Context, cluster string, at time.Time, interval time.Duration,
	reports []*diagnose.Report, events []diagnose.Event) error {
	now := at.UnixMilli()
	if now < 0 || now > endOfTime || interval < time.Millisecond {
		return s.explain(fmt.Errorf("cannot record a sweep at %s with an interval of %s", at, interval))
	}
	sweep := span{first: now, last: now, interval: interval.Milliseconds(), sweeps: 1}
	byName := make(map[string]*diagnose.Report, len(reports))
	for _, report := range reports {
		byName[report.Group] = report
	}
	return s.write(ctx, func(t *txn) error {
		if err := t.recordSamples(cluster, sweep, byName); err != nil {
			return err
		}
		if err := t.recordFindings(cluster, sweep, byName); err != nil {
			return err
		}
		return t.recordEvents(cluster, events)
	})
}

// sample is one group at one sweep.
type sample struct {
	group int64
	block []byte
	lag   stat
	whole bool
}

// recordSamples only appends, so a sweep dirties no more pages than it fills. Maintain sorts them by group later.
func (t *txn) recordSamples(cluster string, sweep span, reports map[string]*diagnose.Report) error {
	samples := make([]sample, 0, len(reports))
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		id, err := t.groupID(cluster, name)
		if err == nil && id == 0 {
			err = t.one("INSERT INTO groups (cluster, name) VALUES (?, ?) RETURNING id", []any{cluster, name}, &id)
		}
		if err != nil {
			return err
		}
		p := newPoint(sweep, reports[name])
		var e encoder
		e.add(p)
		samples = append(samples, sample{id, seal(e.data), p.stats[groupLag], p.stats[groupComplete].known > 0})
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.group, b.group) })

	var id int64
	if err := t.one("INSERT INTO sweeps (cluster, time, interval, lags) VALUES (?, ?, ?, ?) RETURNING id",
		[]any{cluster, sweep.first, sweep.interval, encodeLags(samples)}, &id); err != nil {
		return err
	}
	for _, sample := range samples {
		if err := t.exec("INSERT INTO samples VALUES (?, ?, ?)", id, sample.group, sample.block); err != nil {
			return err
		}
	}
	return nil
}

// groupID is 0 for a group with no history. Names are looked up singly, as short-lived groups can leave a great many.
func (t *txn) groupID(cluster, name string) (id int64, err error) {
	err = t.one("SELECT id FROM groups WHERE cluster = ? AND name = ?", []any{cluster, name}, &id)
	return id, err
}
