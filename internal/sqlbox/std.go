package sqlbox

import (
	"context"
	"database/sql"
)

// Std adapts database/sql. It returns nil for nil.
func Std(db *sql.DB, dialect *Dialect) *Driver[*sql.Tx] {
	if db == nil {
		return nil
	}
	return &Driver[*sql.Tx]{
		Dialect: dialect,
		Pool:    stdConn{db},
		In:      func(tx *sql.Tx) Conn { return stdConn{tx} },
		BeginAt: func(ctx context.Context, level sql.IsolationLevel) (*sql.Tx, error) {
			if dialect == SQLite { // it is always serializable, and some drivers refuse to be told so
				level = sql.LevelDefault
			}
			return db.BeginTx(ctx, &sql.TxOptions{Isolation: level})
		},
		Commit:   func(_ context.Context, tx *sql.Tx) error { return tx.Commit() },
		Rollback: func(_ context.Context, tx *sql.Tx) error { return tx.Rollback() },
		Gate: NewGate(db, func() (inUse, size int) {
			stats := db.Stats()
			return stats.InUse, stats.MaxOpenConnections
		}),
	}
}

type stdConn struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (c stdConn) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := c.on.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c stdConn) Query(ctx context.Context, each func(Row) error, query string, args ...any) error {
	rows, err := c.on.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
