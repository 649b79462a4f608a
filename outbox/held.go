package outbox

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Held rows have a table of their own, so that however many there are, no read of the outbox passes them.
// Two rules keep a key's order. A row is held if its lane has an earlier row that is. And rows
// go back only from the front of a lane, up to the first that is still refused.
const (
	firstHeld = `SELECT value, (SELECT min(seq) FROM keepup_outbox_held WHERE lane = list.value) FROM {texts $1} AS list`
	heldPage  = `SELECT lane, seq, topic, reason, retry FROM keepup_outbox_held WHERE lane > $1 ORDER BY lane, seq LIMIT $2`
)

// findHeld notes where the held rows of the batch's lanes begin.
func (t *term) findHeld(ctx context.Context, conn sqlbox.Conn, b *batch) error {
	lanes := map[string]bool{}
	for _, r := range b.rows {
		if t.heldLanes.mayHave(r.lane) {
			lanes[r.lane] = true
		}
	}
	if len(lanes) == 0 {
		return nil
	}
	return conn.Query(ctx, func(from sqlbox.Row) error {
		var lane string
		var first *int64
		err := from.Scan(&lane, &first)
		if first != nil {
			b.heldFrom[lane] = *first
		}
		return err
	}, t.dialect.SQL(firstHeld), sqlbox.List(slices.Collect(maps.Keys(lanes))))
}

// moveBackReleased looks at one page of the held table, and reports whether it returned any rows to the outbox.
func (t *term) moveBackReleased(ctx context.Context) (bool, error) {
	if t.heldLanes.isEmpty() || t.heldLanes != nil && !due(&t.nextRelease, t.recheck/20) {
		return false, nil
	}
	free, err := t.nextReleased(ctx)
	if err != nil || len(free) == 0 {
		return false, err
	}
	t.nextRelease = time.Time{}
	if t.sql.writers != "" {
		seqs := make([]int64, len(free))
		for i, p := range free {
			seqs[i] = p.Seq
		}
		t.unread.reopen(seqs)
	}
	return true, t.lease.change(ctx, func(ctx context.Context, conn sqlbox.Conn) error {
		for _, statement := range t.sql.moveBack {
			if _, err := conn.Exec(ctx, statement, sqlbox.List(free)); err != nil {
				return err
			}
		}
		return nil
	})
}

// nextReleased returns the rows of the next page that nothing holds any longer. A page starts at the front of a lane.
func (t *term) nextReleased(ctx context.Context) (free []place, err error) {
	rows, lane, laneBefore, blocked := 0, t.heldAfter, t.heldAfter, false
	err = t.transact(ctx, func(ctx context.Context, conn sqlbox.Conn) error {
		return conn.Query(ctx, func(from sqlbox.Row) error {
			var p place
			var topic string
			var reason *string
			if err := from.Scan(&p.Lane, &p.Seq, &topic, &reason, &p.Retry); err != nil {
				return err
			}
			if rows++; p.Lane != lane {
				laneBefore, lane, blocked = lane, p.Lane, false
				t.passLanes.add(lane)
			}
			if reason != nil && (!p.Retry || t.sender.producer.closures.stillHolds(topic, *reason)) {
				blocked = true
			}
			if !blocked {
				free = append(free, p)
			}
			return nil
		}, t.dialect.SQL(heldPage), t.heldAfter, releaseRows)
	})
	switch {
	case rows < releaseRows:
		t.heldAfter, t.heldLanes, t.passLanes = "", t.passLanes, new(laneFilter)
	case blocked:
		t.heldAfter = lane
	default: // the last lane has more to give
		t.heldAfter = laneBefore
	}
	return free, err
}

// releaseRows is half a round, so that while a long lane drains, other keys still get the other half.
const releaseRows = roundRows / 2
