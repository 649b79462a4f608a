package outbox

import (
	"context"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// read fills a batch with the oldest rows.
func (t *term) read(ctx context.Context, conn sqlbox.Conn, b *batch) error {
	args := []any{t.limit}
	if t.sql.writers != "" {
		if err := t.audit(ctx, conn); err != nil {
			return err
		}
		if err := t.watchWriters(ctx, conn); err != nil {
			return err
		}
		args = append(args, sqlbox.List(t.unread.spans))
	}
	bytes := 0
	err := conn.Query(ctx, func(from sqlbox.Row) error {
		if bytes >= roundBytes {
			return nil
		}
		r, err := scanRow(from)
		b.rows, bytes = append(b.rows, r), bytes+r.size
		return err
	}, t.sql.read, args...)
	if err != nil {
		return err
	}
	if b.full = len(b.rows) == t.limit || bytes >= roundBytes; bytes >= roundBytes {
		t.limit = len(b.rows)
	} else {
		t.limit = min(2*t.limit, roundRows)
	}
	if t.sql.writers != "" {
		t.unread.advance(seqsOf(b.rows), b.full)
	}
	if len(b.rows) == 0 {
		return nil
	}
	if err := t.findHeld(ctx, conn, b); err != nil {
		return err
	}
	// Last, so that even a relay which freezes after it sends only rows whose turn had come.
	return t.lease.check(ctx, conn)
}

func (t *term) watchWriters(ctx context.Context, conn sqlbox.Conn) error {
	if !t.unread.hasGaps() || !due(&t.nextWriters, writersInterval) {
		return nil
	}
	var writers []string
	err := conn.Query(ctx, func(from sqlbox.Row) error {
		writers = append(writers, "")
		return from.Scan(&writers[len(writers)-1])
	}, t.sql.writers)
	if err == nil {
		t.unread.sawWriters(writers)
	}
	return err
}

// audit finds a row that no writer of ours could have put where it is: one restored by hand, or numbered by a sequence that was reset.
func (t *term) audit(ctx context.Context, conn sqlbox.Conn) error {
	began := time.Now()
	if began.Before(t.nextAudit) {
		return nil
	}
	var first *int64
	err := conn.Query(ctx, sqlbox.Into(&first), `SELECT min(seq) FROM keepup_outbox`)
	// It steps over every dead row, so it is held to a twentieth of the time.
	t.nextAudit = began.Add(max(t.recheck, 20*time.Since(began)))
	if first != nil && !t.unread.covers(*first) {
		t.config.Logger.Warn("the outbox has a row numbered below those already sent, as after a restore; reading from the start", "seq", *first)
		t.unread = newUnread()
	}
	return err
}
