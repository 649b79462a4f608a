// Package outboxpgx runs the outbox on native pgx. It stands apart so that only those who choose pgx compile it.
package outboxpgx

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox/pgxbox"
	"github.com/keepup-kafka/keepup/outbox"
)

// Pool is PostgreSQL 13 or later, for outbox.New. Transactions are then pgx.Tx.
func Pool(pool *pgxpool.Pool) outbox.DB[pgx.Tx] {
	var db outbox.DB[pgx.Tx]
	sqlbox.Set(&db, pgxbox.Pool(pool))
	return db
}
