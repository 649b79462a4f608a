package inbox

import (
	"database/sql"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// DB is your database, as New takes it. Make one with Postgres, SQLite or inboxpgx.Pool; New refuses
// the zero value. Tx is the type of its transactions: *sql.Tx or pgx.Tx. The inbox never closes it.
type DB[Tx any] struct {
	handle
}

type handle = sqlbox.Handle

// Postgres is PostgreSQL 13 or later, through a database/sql driver.
func Postgres(db *sql.DB) DB[*sql.Tx] { return std(db, sqlbox.Postgres) }

// SQLite is SQLite 3.42 or later, through a database/sql driver. Open it with a busy time-out.
func SQLite(db *sql.DB) DB[*sql.Tx] { return std(db, sqlbox.SQLite) }

func std(db *sql.DB, dialect *sqlbox.Dialect) (wrapped DB[*sql.Tx]) {
	sqlbox.Set(&wrapped, sqlbox.Std(db, dialect))
	return wrapped
}
