//go:build unix

package effects_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

const accounts = 50

// bank is both ends of the ledger. The payers and transfers tables are the truth; only consumers write the other two.
type bank struct {
	t     *testing.T
	pool  *pgxpool.Pool
	box   *outbox.Outbox[pgx.Tx]
	topic string
}

func openBank(t *testing.T, url, topic string) *bank {
	pool := must(pgxpool.New(t.Context(), url+"&pool_max_conns=8"))
	t.Cleanup(pool.Close)
	b := &bank{t, pool, must(outbox.New(outboxpgx.Pool(pool), outbox.Config{})), topic}
	check(t, b.box.Migrate(t.Context()))
	check(t, must(inbox.New(inboxpgx.Pool(pool), inbox.Config{Group: "any"})).Migrate(t.Context()))
	must(pool.Exec(t.Context(), fmt.Sprintf(`
		CREATE TABLE payers (account bigint PRIMARY KEY, n bigint NOT NULL DEFAULT 0);
		CREATE TABLE transfers (account bigint, n bigint, payee bigint, amount bigint);
		CREATE TABLE balances (account bigint PRIMARY KEY, balance bigint NOT NULL DEFAULT 0);
		CREATE TABLE applied (place bigserial, account bigint, n bigint);
		-- Whoever holds advisory lock 1 makes the relay's deletes wait.
		CREATE FUNCTION wait_for_lock() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
		CREATE TRIGGER wait_for_lock BEFORE DELETE ON keepup_outbox EXECUTE FUNCTION wait_for_lock();
		INSERT INTO payers SELECT generate_series(0, %d);
		INSERT INTO balances SELECT account FROM payers`, accounts-1)))
	return b
}

// pay makes transfers until ctx ends. Some linger, so that rows commit out of order, and some roll back.
func (b *bank) pay(ctx context.Context, random *rand.Rand, pause time.Duration) error {
	for sqlbox.Sleep(ctx, pause) {
		t := transfer{From: random.Int64N(accounts), To: random.Int64N(accounts), Amount: 1 + random.Int64N(1000)}
		ctx := context.WithoutCancel(ctx) // so that no commit is still under way at the audit
		// A failure needs no care: whatever committed is in the transfers table.
		_ = pgx.BeginFunc(ctx, b.pool, func(tx pgx.Tx) error {
			if err := tx.QueryRow(ctx, "UPDATE payers SET n = n + 1 WHERE account = $1 RETURNING n", t.From).Scan(&t.N); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "INSERT INTO transfers VALUES ($1, $2, $3, $4)", t.From, t.N, t.To, t.Amount)
			err = errors.Join(err, b.box.Add(ctx, tx, record(b.topic, fmt.Sprint(t.From), string(must(json.Marshal(t))))))
			switch luck := random.IntN(200); {
			case luck < 10:
				return errHandler
			case luck == 10:
				time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
			}
			return err
		})
	}
	return nil
}

// count retries, as the pool may hold connections from before a crash.
func (b *bank) count(query string) (n int) {
	b.t.Helper()
	testbed.Eventually(b.t, func() error {
		return b.pool.QueryRow(b.t.Context(), "SELECT count(*) FROM ("+query+") AS found").Scan(&n)
	})
	return n
}

// audit fails the test for each way in which the consumers' tables differ from the truth.
func (b *bank) audit() {
	for fault, query := range map[string]string{
		"transfers never took effect":                      "SELECT account, n FROM transfers EXCEPT SELECT account, n FROM applied",
		"transfers took effect more than once":             "SELECT FROM applied GROUP BY account, n HAVING count(*) > 1",
		"transfers that were rolled back took effect":      "SELECT account, n FROM applied EXCEPT SELECT account, n FROM transfers",
		"transfers took effect out of their payer's order": "SELECT FROM (SELECT n - lag(n, 1, 0::bigint) OVER (PARTITION BY account ORDER BY place) AS step FROM applied) AS steps WHERE step <> 1",
		"balances are wrong": `SELECT FROM balances b WHERE balance <>
			(SELECT coalesce(sum(amount), 0) FROM transfers WHERE payee = b.account) - (SELECT coalesce(sum(amount), 0) FROM transfers WHERE account = b.account)`,
	} {
		if n := b.count(query); n > 0 {
			b.t.Errorf("%d %s", n, fault)
		}
	}
}
