// Package outboxpgx runs the outbox on native pgx.
package outboxpgx

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/internal/sqlbox/pgxbox"
	"github.com/keepup-kafka/keepup/outbox"
)

// Pool is PostgreSQL 13 or later, for outbox.New. Transactions are then pgx.Tx.
func Pool(pool *pgxpool.Pool) outbox.DB[pgx.Tx] { return pgxbox.Pool(pool) }
