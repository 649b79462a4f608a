// Package inboxpgx runs the inbox on native pgx. It stands apart so that only those who choose pgx compile it.
package inboxpgx

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox/pgxbox"
)

// Pool is PostgreSQL 13 or later, for inbox.New. Transactions are then pgx.Tx.
func Pool(pool *pgxpool.Pool) inbox.DB[pgx.Tx] {
	var db inbox.DB[pgx.Tx]
	sqlbox.Set(&db, pgxbox.Pool(pool))
	return db
}
