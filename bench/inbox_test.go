//go:build linux

package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// effect is a handler's SQL for one record.
type effect func(context.Context, sqlbox.Conn) error

func insertEntry(ctx context.Context, conn sqlbox.Conn) error {
	_, err := conn.Exec(ctx, "INSERT INTO entries (account, amount) VALUES ($1, 1)", rand.Int64N(100_000))
	return err
}

func moveMoney(ctx context.Context, conn sqlbox.Conn) error {
	const update = "UPDATE balances SET balance = balance + $2 WHERE account = $1"
	_, debit := conn.Exec(ctx, update, rand.Int64N(50_000), -1)
	_, credit := conn.Exec(ctx, update, 50_000+rand.Int64N(50_000), 1)
	return errors.Join(debit, credit, insertEntry(ctx, conn))
}

// BenchmarkInbox runs the same transactions with and without the inbox, on PostgreSQL with its default durability.
func BenchmarkInbox(b *testing.B) {
	postgres := testbed.DedicatedPostgres(b)
	table := [][]string{{"driver", "transaction", "without, records/s", "with", "median ratio", "rounds"}}
	table = append(table, inboxCost(b, "pgx", inboxpgx.Pool(openPgx(b, postgres.Database(b))))...)
	table = append(table, inboxCost(b, "database/sql", openStd(b, postgres.Database(b)))...)
	printTable("The inbox's cost: 16 handlers, 9 rounds, each side first in turn", table)
	b.ReportMetric(0, "ns/op")
}

func inboxCost[Tx any](b *testing.B, name string, db inbox.DB[Tx]) (table [][]string) {
	driver, err := sqlbox.Unwrap[Tx](db)
	succeed(b, err)
	in, err := inbox.New(db, inbox.Config{Group: "shipping"})
	succeed(b, err)
	succeed(b, in.Migrate(b.Context()))
	execute(b, driver.Pool, `CREATE TABLE entries (id bigserial PRIMARY KEY, account bigint, amount bigint);
		CREATE TABLE balances (account bigint PRIMARY KEY, balance bigint);
		INSERT INTO balances SELECT generate_series(0, 99999), 0; ANALYZE balances`)

	var offset atomic.Int64
	for _, c := range []struct {
		name         string
		effect       effect
		batch, calls int
	}{{"a transfer", moveMoney, 1, 2000}, {"one insert", insertEntry, 1, 4000}, {"100 inserts, batched", insertEntry, 100, 96}} {
		applyAll := func(ctx context.Context, tx Tx, batch []keepup.Message[int]) (err error) {
			for range batch {
				err = errors.Join(err, c.effect(ctx, driver.In(tx)))
			}
			return err
		}
		each := inbox.Each(in, inbox.DefaultID, func(ctx context.Context, tx Tx, _ keepup.Message[int]) error { return c.effect(ctx, driver.In(tx)) })
		all := inbox.Batch(in, inbox.DefaultID, applyAll)
		rate := func(withInbox bool) float64 {
			return float64(c.batch) * callsPerSecond(b, scaled(b, c.calls), func(ctx context.Context, i int64) error {
				batch := make([]keepup.Message[int], c.batch)
				for j := range batch {
					batch[j].Origin = keepup.Origin{TopicID: [16]byte{1}, Partition: int32(i % 12), Offset: offset.Add(1)}
					batch[j].OriginEpoch = keepup.Epoch{Number: 1, Known: true}
				}
				switch {
				case !withInbox:
					return driver.Transact(ctx, func(tx Tx) error { return applyAll(ctx, tx, batch) })
				case c.batch == 1:
					return each(ctx, batch[0])
				}
				return all(ctx, batch)
			})
		}
		rate(true) // opens the connections and prepares the statements
		rates := map[bool][]float64{}
		var ratios []float64
		for round := range 9 {
			for _, withInbox := range []bool{round%2 == 0, round%2 != 0} {
				rates[withInbox] = append(rates[withInbox], rate(withInbox))
			}
			ratios = append(ratios, 100*rates[true][round]/rates[false][round])
		}
		table = append(table, []string{
			name, c.name, cell("%.0f", median(rates[false])), cell("%.0f", median(rates[true])), cell("%.0f%%", median(ratios)), spreadOf("%.0f%%", ratios),
		})
	}
	if entries := countRows(b, driver.Pool, "entries"); int64(entries) != offset.Load() {
		b.Fatalf("%d effects for %d records", entries, offset.Load())
	}
	return table
}
