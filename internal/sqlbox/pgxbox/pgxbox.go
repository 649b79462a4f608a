// Package pgxbox adapts native pgx. It stands apart so that only those who choose pgx compile it.
package pgxbox

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Pool adapts a pool. It returns nil for nil.
func Pool(pool *pgxpool.Pool) *sqlbox.Driver[pgx.Tx] {
	if pool == nil {
		return nil
	}
	return &sqlbox.Driver[pgx.Tx]{
		Dialect: sqlbox.Postgres,
		Pool:    conn{pool},
		In:      func(tx pgx.Tx) sqlbox.Conn { return conn{tx} },
		BeginAt: func(ctx context.Context, level sql.IsolationLevel) (pgx.Tx, error) {
			return pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: levels[level]})
		},
		Commit:   func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) },
		Rollback: func(ctx context.Context, tx pgx.Tx) error { return tx.Rollback(ctx) },
		Gate: sqlbox.NewGate(pool, func() (inUse, size int) {
			stats := pool.Stat()
			return int(stats.AcquiredConns()), int(stats.MaxConns())
		}),
	}
}

// levels leaves out the default, which pgx spells as the empty string.
var levels = map[sql.IsolationLevel]pgx.TxIsoLevel{
	sql.LevelReadCommitted: pgx.ReadCommitted, sql.LevelRepeatableRead: pgx.RepeatableRead, sql.LevelSerializable: pgx.Serializable,
}

type conn struct {
	on interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
	}
}

func (c conn) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	tag, err := c.on.Exec(ctx, query, args...)
	return tag.RowsAffected(), err
}

func (c conn) Query(ctx context.Context, each func(sqlbox.Row) error, query string, args ...any) error {
	rows, err := c.on.Query(ctx, query, args...)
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
