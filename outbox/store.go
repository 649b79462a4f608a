package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// statementTimeout bounds each transaction, so that a connection gone silent cannot stall the relay.
const statementTimeout = 30 * time.Second

// store is the relay's view of a database, whatever the type of its transactions.
type store struct {
	dialect *sqlbox.Dialect
	sql     *statements
	pool    sqlbox.Conn
	gate    *sqlbox.Gate
	// transact runs work in a transaction.
	transact func(ctx context.Context, work func(context.Context, sqlbox.Conn) error) error
}

// newStore has the database end a transaction that is idle for longer than mayIdle, as a frozen relay's is.
func newStore[Tx any](db *sqlbox.Driver[Tx], mayIdle time.Duration) *store {
	s := &store{dialect: db.Dialect, sql: dialects[db.Dialect], pool: db.Pool, gate: db.Gate}
	s.transact = func(ctx context.Context, work func(context.Context, sqlbox.Conn) error) error {
		ctx, cancel := context.WithTimeout(ctx, statementTimeout)
		defer cancel()
		return db.Transact(ctx, func(tx Tx) error {
			if s.sql.settings != "" {
				if _, err := db.In(tx).Exec(ctx, fmt.Sprintf(s.sql.settings, mayIdle.Milliseconds())); err != nil {
					return err
				}
			}
			return work(ctx, db.In(tx))
		})
	}
	return s
}
