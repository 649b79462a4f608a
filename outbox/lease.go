package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	takeLease = `INSERT INTO keepup_outbox_lease (one, holder, turn, expires_at) SELECT 1, $1, 0, {after $2} WHERE {durably}
		ON CONFLICT (one) DO UPDATE SET holder = excluded.holder, turn = 0, expires_at = excluded.expires_at
		WHERE keepup_outbox_lease.expires_at <= {now}`
	renewLease = `UPDATE keepup_outbox_lease SET expires_at = {after $2} WHERE holder = $1 AND {durably}`
	nextTurn   = `UPDATE keepup_outbox_lease SET turn = turn + 1 WHERE holder = $1 AND turn = $2 AND {durably}`
)

var errLeaseLost = errors.New("the lease has passed to another relay, or the database went back to an earlier state")

// lease is one term's right to send. Clocks decide only when another relay may take it.
// Safety comes from the row: every change to the tables locks it and checks that it is still ours.
type lease struct {
	store  *store
	holder string // new for each term
	length time.Duration
	// turn counts this term's changes. A database restored from a backup, or a replica promoted
	// without the latest commits, shows another count, and may give out a seq for the second time.
	turn int64
}

func (l *lease) take(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	if err := tables.Check(ctx, l.store.dialect, l.store.pool); err != nil {
		return false, err
	}
	return l.expireIn(ctx, takeLease, l.length)
}

func (l *lease) expireIn(ctx context.Context, statement string, length time.Duration) (bool, error) {
	changed, err := l.store.pool.Exec(ctx, l.store.dialect.SQL(statement), l.holder, length.Milliseconds())
	return changed == 1, l.store.gate.Explain(err)
}

// keep renews the lease until ctx ends or the lease may be another's.
func (l *lease) keep(ctx context.Context) error {
	for renewed := time.Now(); sqlbox.Sleep(ctx, l.length/4); {
		attempt, cancel := context.WithTimeout(ctx, l.length)
		held, err := l.expireIn(attempt, renewLease, l.length)
		cancel()
		switch {
		case held:
			renewed = time.Now()
		case err == nil:
			return errLeaseLost
		case time.Since(renewed) > l.length:
			return fmt.Errorf("renew the lease: %w", err)
		}
	}
	return nil
}

func (l *lease) giveUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	_, _ = l.expireIn(ctx, renewLease, 0) // if this fails, the lease runs out by itself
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
