package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	roundRows  = 1000
	roundBytes = 16 << 20

	writersInterval = 200 * time.Millisecond
)

// term is one spell of holding the lease. Its first error ends it.
type term struct {
	*store
	config *RelayConfig
	lease  *lease
	sender *sender
	unread *unread
	limit  int // of the next read; lower while rows are large

	// The search for released rows goes round the held table a page at a time, and so learns its lanes.
	heldAfter string      // where it goes on
	heldLanes *laneFilter // every lane with a held row; nil until the first pass has ended
	passLanes *laneFilter // the same, as far as this pass has come

	recheck                             time.Duration // between audits
	nextWriters, nextAudit, nextRelease time.Time
}

func newTerm(config *RelayConfig, lease *lease, producer *producer) *term {
	recheck := config.recheck()
	return &term{
		store: lease.store, config: config, lease: lease, sender: &sender{producer},
		unread: newUnread(), limit: roundRows, passLanes: new(laneFilter), recheck: recheck, nextAudit: time.Now().Add(recheck),
	}
}

// round reads the oldest rows, sends them and deletes them. It reports whether more may be waiting.
func (t *term) round(ctx context.Context) (busy bool, err error) {
	released, err := t.moveBackReleased(ctx)
	if err != nil {
		return false, fmt.Errorf("look for released rows: %w", err)
	}
	b := &batch{heldFrom: map[string]int64{}}
	if err := t.transact(ctx, func(ctx context.Context, conn sqlbox.Conn) error { return t.read(ctx, conn, b) }); err != nil {
		return false, fmt.Errorf("read the outbox: %w", err)
	}
	if len(b.rows) > 0 && t.sender.producer.identity.isDue() {
		if err := t.renewIdentity(ctx); err != nil {
			return false, err
		}
	}
	sendErr := t.sender.send(ctx, b, b.rows)
	if err := t.settle(ctx, b); err != nil {
		return false, errors.Join(sendErr, fmt.Errorf("delete sent rows: %w", err))
	}
	t.report(b)
	// A few rows are worth a wait, to gather more; a tenth of a round shows a busy table.
	return released || b.full || len(b.rows) >= roundRows/10, sendErr
}

// renewIdentity checks the lease afterwards. So any relay that takes over gets its epoch later, and a higher one.
func (t *term) renewIdentity(ctx context.Context) error {
	if err := t.sender.producer.renewIdentity(ctx); err != nil {
		return err
	}
	return t.transact(ctx, t.lease.check)
}

// settle takes the rows that were sent or set aside out of the outbox.
func (t *term) settle(ctx context.Context, b *batch) error {
	var settled []rowName
	var held []place
	for _, r := range b.rows {
		if r.fate != unsent {
			settled = append(settled, rowName{r.seq, r.id})
		}
		if r.fate == setAside {
			held = append(held, place{r.lane, r.seq, r.reason, r.retry})
			t.heldLanes.add(r.lane)
			t.passLanes.add(r.lane)
		}
	}
	if len(settled) == 0 {
		return nil
	}
	return t.lease.change(ctx, func(ctx context.Context, conn sqlbox.Conn) error {
		if len(held) > 0 {
			if _, err := conn.Exec(ctx, t.sql.hold, sqlbox.List(held)); err != nil {
				return err
			}
		}
		removed, err := conn.Exec(ctx, t.sql.remove, sqlbox.List(settled))
		if err == nil && removed != int64(len(settled)) {
			return errors.New("the table changed under them, so they will be read again")
		}
		return err
	})
}

// report logs one line a topic, as a missing one refuses every key.
func (t *term) report(b *batch) {
	logged := map[string]bool{}
	for _, r := range b.rows {
		if r.reason == "" {
			continue
		}
		if !logged[r.record.Topic] {
			logged[r.record.Topic] = true
			t.config.Logger.Error("an outbox row is set aside and holds back its key; keepup_outbox_held lists them all",
				"id", r.id, "topic", r.record.Topic, "reason", r.reason, "will_retry", r.retry)
		}
		if t.config.OnRefused != nil {
			t.config.OnRefused(Refusal{r.id, r.record.Topic, r.record.Key, r.reason, r.retry})
		}
	}
}

// due reports whether next has come, and if so puts it off.
func due(next *time.Time, interval time.Duration) bool {
	now := time.Now()
	if now.Before(*next) {
		return false
	}
	*next = now.Add(interval)
	return true
}
