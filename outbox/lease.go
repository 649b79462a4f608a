package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	takeLease = `INSERT INTO keepup_outbox_lease (one, holder, turn, expires_at, name) SELECT 1, $1, 0, {after $2}, $3 WHERE {durably}
		ON CONFLICT (one) DO UPDATE SET holder = excluded.holder, turn = 0, expires_at = excluded.expires_at,
			name = coalesce(keepup_outbox_lease.name, excluded.name)
		WHERE keepup_outbox_lease.expires_at <= {now} RETURNING name`
	renewLease = `UPDATE keepup_outbox_lease SET expires_at = {after $2} WHERE holder = $1 AND {durably}`
	nextTurn   = `UPDATE keepup_outbox_lease SET turn = turn + 1 WHERE holder = $1 AND turn = $2 AND {durably}`
)

var (
	errLeaseLost   = errors.New("the lease has passed to another relay, or the database went back to an earlier state")
	errLeaseLapsed = errors.New("the lease was not renewed in time, as after a freeze, and may have passed to another relay")
)

// lease is one term's right to send. The tables are safe whatever the clocks say, because every change
// to them locks the lease's row and checks that it is still ours. Sending stops by this host's clocks.
type lease struct {
	store  *store
	holder string // new for each term
	length time.Duration
	// turn counts this term's changes. A database restored from a backup, or a replica promoted
	// without the latest commits, shows another count, and may give out a seq for the second time.
	turn int64

	outboxName string // the same for every relay of the outbox; take reads it
	// renewedAt is taken before the request that renewed the lease, so the database's count starts later.
	renewedAt atomic.Pointer[time.Time]
}

func (l *lease) take(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	if err := tables.Check(ctx, l.store.dialect, l.store.pool); err != nil {
		return false, err
	}
	l.renewedAt.Store(new(time.Now()))
	err := l.store.pool.Query(ctx, sqlbox.Into(&l.outboxName), l.store.dialect.SQL(takeLease), l.holder, l.length.Milliseconds(), rand.Text())
	return err == nil && l.outboxName != "", l.store.gate.Explain(err)
}

func (l *lease) expireIn(ctx context.Context, length time.Duration) (bool, error) {
	changed, err := l.store.pool.Exec(ctx, l.store.dialect.SQL(renewLease), l.holder, length.Milliseconds())
	return changed == 1, l.store.gate.Explain(err)
}

// keep renews the lease until ctx ends or the lease may be another's.
func (l *lease) keep(ctx context.Context) error {
	for sqlbox.Sleep(ctx, l.length/4) {
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, l.length)
		held, err := l.expireIn(attempt, l.length)
		cancel()
		switch {
		case held:
			l.renewedAt.Store(&began)
		case err == nil:
			return errLeaseLost
		case l.mayHaveEnded():
			return fmt.Errorf("renew the lease: %w", err)
		}
	}
	return nil
}

// mayHaveEnded asks both clocks: the monotonic one stands still while a host is suspended, and the wall clock can be set back.
func (l *lease) mayHaveEnded() bool {
	renewed := *l.renewedAt.Load()
	return time.Since(renewed) >= l.length || time.Since(renewed.Round(0)) >= l.length
}

// leasedContext ends the term as soon as anyone asks after the lease may have ended. The Kafka client
// asks just before it writes a request. A timer would not do: after a thaw it races with the write.
type leasedContext struct {
	context.Context
	lease   *lease
	endTerm context.CancelCauseFunc // it must cancel the embedded context
}

func (c leasedContext) Done() <-chan struct{} {
	if c.lease.mayHaveEnded() {
		c.endTerm(errLeaseLapsed)
	}
	return c.Context.Done()
}

func (l *lease) giveUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	_, _ = l.expireIn(ctx, 0) // if this fails, the lease runs out by itself
}

// check shows that no other relay has changed the tables up to now.
// Once its transaction has committed, the rows that were read before it are durable.
func (l *lease) check(ctx context.Context, conn sqlbox.Conn) error {
	var held bool
	err := conn.Query(ctx, sqlbox.Into(&held), l.store.dialect.SQL(l.store.sql.checkLease), l.holder, l.turn)
	if err == nil && !held {
		return errLeaseLost
	}
	return err
}

// change runs a transaction that commits only while the lease is ours. After an error the term must end.
func (l *lease) change(ctx context.Context, work func(context.Context, sqlbox.Conn) error) error {
	return l.store.transact(ctx, func(ctx context.Context, conn sqlbox.Conn) error {
		changed, err := conn.Exec(ctx, l.store.dialect.SQL(nextTurn), l.holder, l.turn)
		if err != nil {
			return err
		}
		if changed == 0 {
			return errLeaseLost
		}
		l.turn++
		return work(ctx, conn)
	})
}
