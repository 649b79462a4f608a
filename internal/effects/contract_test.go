package effects_test

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

func TestSQLite(t *testing.T) {
	t.Parallel()
	contract(t, newSQLiteFile, openSQLite)
}

func newSQLiteFile(t *testing.T) string { return filepath.Join(t.TempDir(), "test.db") }

func openSQLite(t *testing.T, path string) (inbox.DB[*sql.Tx], outbox.DB[*sql.Tx], func()) {
	db := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=foreign_keys(on)"))
	check(t, db.Ping())
	return inbox.SQLite(db), outbox.SQLite(db), func() { db.Close() }
}

func TestPostgresThroughDatabaseSQL(t *testing.T) {
	t.Parallel()
	sharedPostgres(t)
	contract(t, newSchema, func(_ *testing.T, url string) (inbox.DB[*sql.Tx], outbox.DB[*sql.Tx], func()) {
		db := must(sql.Open("pgx", url))
		return inbox.Postgres(db), outbox.Postgres(db), func() { db.Close() }
	})
}

func TestPostgresThroughPgx(t *testing.T) {
	t.Parallel()
	sharedPostgres(t)
	contract(t, newSchema, func(t *testing.T, url string) (inbox.DB[pgx.Tx], outbox.DB[pgx.Tx], func()) {
		pool := must(pgxpool.New(t.Context(), url+"&pool_max_conns=12"))
		return inboxpgx.Pool(pool), outboxpgx.Pool(pool), pool.Close
	})
}

// newSchema is much quicker than a new database.
func newSchema(t *testing.T) string {
	_, url := sharedPostgres(t)
	db := must(sql.Open("pgx", url))
	defer db.Close()
	schema := strings.ReplaceAll(testbed.Name("s"), "-", "_")
	must(db.Exec("CREATE SCHEMA " + schema))
	return url + "&search_path=" + schema
}

// contract is what must hold on every database. Each test starts with empty tables.
func contract[Tx any](t *testing.T, create func(*testing.T) string, open opener[Tx]) {
	run := func(tests map[string]func(*world[Tx])) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newWorld(t, create, open))
			})
		}
	}
	run(inboxContract[Tx]())
	run(epochContract[Tx]())
	run(batchContract[Tx]())
	run(jobContract[Tx]())
	run(consumerContract[Tx]())
	run(outboxContract[Tx]())
	run(refusalContract[Tx]())
	run(stallContract[Tx]())
	run(failoverContract[Tx]())
	run(schemaContract[Tx]())
	if !strings.Contains(t.Name(), "SQLite") {
		run(postgresContract[Tx]())
		run(contentionContract[Tx]())
	}
}

type opener[Tx any] func(t *testing.T, address string) (inbox.DB[Tx], outbox.DB[Tx], func())

// world is one test's database.
type world[Tx any] struct {
	t      *testing.T
	create func(*testing.T) string
	open   opener[Tx]

	address string
	inboxDB inbox.DB[Tx]
	driver  *sqlbox.Driver[Tx]
	close   func()
	in      *inbox.Inbox[Tx]
	box     *outbox.Outbox[Tx]
}

func newWorld[Tx any](t *testing.T, create func(*testing.T) string, open opener[Tx]) *world[Tx] {
	w := (&world[Tx]{t: t, open: open, create: create}).at(create(t))
	check(t, w.in.Migrate(t.Context()))
	check(t, w.box.Migrate(t.Context()))
	w.exec("CREATE TABLE effects (name text)")
	return w
}

// at opens a database, with a pool of its own.
func (w *world[Tx]) at(address string) *world[Tx] {
	inboxDB, outboxDB, closeDB := w.open(w.t, address)
	w.t.Cleanup(closeDB)
	return &world[Tx]{
		t: w.t, create: w.create, open: w.open, address: address, inboxDB: inboxDB, driver: must(sqlbox.Unwrap[Tx](inboxDB)), close: closeDB,
		in:  must(inbox.New(inboxDB, inbox.Config{Group: "shipping"})),
		box: must(outbox.New(outboxDB, outbox.Config{})),
	}
}

func (w *world[Tx]) logger() *slog.Logger { return slog.New(slog.NewTextHandler(w.t.Output(), nil)) }

func (w *world[Tx]) exec(statement string, args ...any) {
	w.t.Helper()
	_, err := w.driver.Pool.Exec(w.t.Context(), w.driver.Dialect.SQL(statement), args...)
	check(w.t, err)
}

// column returns a query's only column, as text.
func (w *world[Tx]) column(query string) (values []string) {
	w.t.Helper()
	check(w.t, w.driver.Pool.Query(w.t.Context(), func(row sqlbox.Row) error {
		values = append(values, "")
		return row.Scan(&values[len(values)-1])
	}, query))
	return values
}

func (w *world[Tx]) commit(work func(Tx) error) {
	w.t.Helper()
	check(w.t, w.driver.Transact(w.t.Context(), work))
}

// begin returns a transaction that is rolled back at the end of the test, if it is still open.
func (w *world[Tx]) begin() Tx {
	tx := must(w.driver.Begin(w.t.Context()))
	w.t.Cleanup(func() { _ = w.driver.Rollback(w.t.Context(), tx) })
	return tx
}

func (w *world[Tx]) addEffect(tx Tx, name string) error {
	_, err := w.driver.In(tx).Exec(w.t.Context(), w.driver.Dialect.SQL("INSERT INTO effects VALUES ($1)"), name)
	return err
}

func (w *world[Tx]) effects() string {
	return strings.Join(w.column("SELECT name FROM effects ORDER BY name"), " ")
}
