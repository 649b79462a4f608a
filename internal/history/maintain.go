package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// One step of maintenance handles about this much, so that a sweep never waits long for the writer.
const (
	stepBytes  = 4 << 20
	stepRows   = 500
	stepChunks = 100
	stepPages  = 512
)

// step does a little work in one transaction, and reports whether there may be more.
type step func(*txn) (more bool, err error)

// Maintain folds, rolls up and expires what is due, and gives spare space back. Call it every minute or so, beside Record:
// it works in short transactions, but has seconds of work after each full hour. If cancelled, it keeps what it has done.
func (s *Store) Maintain(ctx context.Context, now time.Time) error {
	at := now.UnixMilli()
	cutoff := at - s.retention.Milliseconds()
	steps := []step{
		closeLapsedFindings(at),
		expire("findings", "last < ?", cutoff),
		expire("events", "last < ?", cutoff),
		expire("alerts", "last < ?", cutoff),
		fold(at / hour * hour),
		expireChunks(cutoff),
		expire("sweeps", "time < ? AND NOT EXISTS (SELECT 1 FROM samples WHERE sweep = sweeps.id)",
			max(cutoff, at-SparklineReach.Milliseconds())),
	}
	for i, tier := range tiers[1:] {
		steps = append(steps, rollUp(tiers[i].width, tier.width, at-tier.age))
	}

	failure := s.checkInPlace()
	for _, step := range append(steps, shrink) {
		var err error
		for more := true; more && err == nil; {
			err = s.write(ctx, func(t *txn) (err error) {
				more, err = step(t)
				return err
			})
		}
		failure = cmp.Or(failure, err) // go on: a later step may free the space that this one lacked
	}
	return failure
}

// checkInPlace notices a file that was deleted to free space: SQLite would go on writing to it, and a restart would find nothing.
func (s *Store) checkInPlace() error {
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return s.explain(errors.New("the file was removed while in use: restart the monitor to free its space and begin a new one"))
	}
	return nil
}

func expire(table, condition string, cutoff int64) step {
	return func(t *txn) (bool, error) {
		return t.change(fmt.Sprintf("DELETE FROM %[1]s WHERE rowid IN (SELECT rowid FROM %[1]s WHERE %[2]s LIMIT %[3]d)",
			table, condition, stepRows), cutoff)
	}
}

// ids runs a query of one column of integers.
func (t *txn) ids(query string, args ...any) (ids []int64, err error) {
	var id int64
	err = t.each(query, args, []any{&id}, func() error {
		ids = append(ids, id)
		return nil
	})
	return ids, err
}

// closeLapsedFindings is for clusters that are no longer swept.
func closeLapsedFindings(now int64) step {
	return func(t *txn) (bool, error) {
		lapsed, err := t.ids("SELECT id FROM open_findings WHERE lapses < ? LIMIT ?", now, stepRows)
		if err != nil {
			return false, err
		}
		for _, id := range lapsed {
			if err := t.closeFinding(id, nil); err != nil {
				return false, err
			}
		}
		return len(lapsed) > 0, nil
	}
}

// expireChunks forgets a group's name along with the last of its data.
func expireChunks(cutoff int64) step {
	return func(t *txn) (more bool, err error) {
		for _, tier := range tiers {
			groups, err := t.ids(`DELETE FROM chunks WHERE id IN (SELECT id FROM chunks WHERE width = ? AND hour <= ? LIMIT ?)
				RETURNING group_id`, tier.width, cutoff-hour, stepChunks)
			if err != nil {
				return false, err
			}
			for _, group := range groups {
				more = true
				if err := t.exec(`DELETE FROM groups WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE group_id = ?1)
					AND NOT EXISTS (SELECT 1 FROM sweeps CROSS JOIN samples
						WHERE sweeps.cluster = groups.cluster AND sweep = sweeps.id AND group_id = ?1)`, group); err != nil {
					return false, err
				}
			}
		}
		return more, nil
	}
}

// shrink leaves up to a quarter of the file free, for the coming sweeps to reuse.
func shrink(t *txn) (bool, error) {
	var free, pages, vacuum int
	err := t.one("SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_auto_vacuum", nil, &free, &pages, &vacuum)
	if err != nil || vacuum == 0 || free <= pages/4 {
		return false, err
	}
	return true, t.each(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", stepPages), nil, nil, nil)
}
