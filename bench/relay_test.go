//go:build linux

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

// outboxCase is one outbox, in a state that might slow its relay.
type outboxCase struct {
	b      *testing.B
	kafka  *testbed.Cluster
	topic  string
	driver *sqlbox.Driver[pgx.Tx]
	box    *outbox.Outbox[pgx.Tx]
	keys   int

	rates, starts []float64 // rows a second, and seconds to get going
}

func newOutboxCase(b *testing.B, kafka *testbed.Cluster, url string) *outboxCase {
	db := outboxpgx.Pool(openPgx(b, url))
	driver, err := sqlbox.Unwrap[pgx.Tx](db)
	succeed(b, err)
	box, err := outbox.New(db, outbox.Config{})
	succeed(b, err)
	succeed(b, box.Migrate(b.Context()))
	return &outboxCase{b: b, kafka: kafka, topic: kafka.Topic(12), driver: driver, box: box, keys: 10_000}
}

// load adds rows of 100 bytes in bulk.
func (l *outboxCase) load(rows, keys int, prefix string) {
	execute(l.b, l.driver.Pool, `INSERT INTO keepup_outbox (topic, key, value)
		SELECT $1, ($4 || i % $3)::bytea, left(repeat(md5(i::text), 4), 100)::bytea FROM generate_series(1, $2) AS i`, l.topic, rows, keys, prefix)
}

func (l *outboxCase) startRelay() (stop func()) {
	relay, err := outbox.NewRelay(l.box, outbox.RelayConfig{Brokers: l.kafka.Brokers, Logger: slog.New(slog.DiscardHandler)})
	succeed(l.b, err)
	ctx, cancel := context.WithCancel(l.b.Context())
	var running sync.WaitGroup
	running.Go(func() { err = relay.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
		succeed(l.b, err)
	}
}

// await polls Kafka, not the table, until the topic has n records, and returns how many it has.
func (l *outboxCase) await(n int) (published int) {
	testbed.Eventually(l.b, func() error {
		ends, err := l.kafka.Admin.ListEndOffsets(l.b.Context(), l.topic)
		published = 0
		for _, end := range ends[l.topic] {
			published += int(end.Offset)
		}
		if err == nil && published < n {
			err = fmt.Errorf("%d of %d records", published, n)
		}
		return err
	})
	return published
}

// drain adds rows and has a new relay publish as many. Its first rounds, which read the table from the start, are timed apart.
func (l *outboxCase) drain(rows int) {
	l.load(rows, l.keys, "key-")
	before, began := l.await(0), time.Now()
	stop := l.startRelay()
	started := l.await(before + rows/20)
	going := time.Now()
	after := l.await(before + rows)
	l.rates, l.starts = append(l.rates, float64(after-started)/time.Since(going).Seconds()), append(l.starts, going.Sub(began).Seconds())
	stop()
}

// clear has the relay deal with every row that waits.
func (l *outboxCase) clear() {
	defer l.startRelay()()
	for countRows(l.b, l.driver.Pool, "(SELECT FROM keepup_outbox ORDER BY seq DESC LIMIT 1) AS last") > 0 {
		time.Sleep(500 * time.Millisecond)
	}
}

// fill times 16 writers, each transaction of which only adds one record.
func (l *outboxCase) fill(rows int) {
	value := []byte(rand.Text() + rand.Text() + rand.Text() + rand.Text())[:100]
	l.rates = append(l.rates, callsPerSecond(l.b, rows, func(ctx context.Context, i int64) error {
		return l.driver.Transact(ctx, func(tx pgx.Tx) error {
			return l.box.Add(ctx, tx, outbox.Record{Topic: l.topic, Key: fmt.Append(nil, "key-", i%10_000), Value: value})
		})
	}))
}

// BenchmarkRelay compares the relay with 16 writers, and with itself in the states that slow a polled table.
func BenchmarkRelay(b *testing.B) {
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Optimized: true})
	// Vacuum would run during whichever case came next, and the relay must do without it.
	postgres := testbed.DedicatedPostgres(b, "autovacuum=off", "max_wal_size=8GB")
	open := func() *outboxCase { return newOutboxCase(b, kafka, postgres.Database(b)) }
	million, rows := scaled(b, 1_000_000), scaled(b, 100_000)
	writers, plain, hot, waiting, held, dead := open(), open(), open(), open(), open(), open()

	hot.keys = 1
	waiting.load(million, waiting.keys, "key-")

	execute(b, held.driver.Pool, `INSERT INTO keepup_outbox (topic, key, value)
		SELECT $1, 'bad0', string_agg(sha256(i::text::bytea), '') FROM generate_series(1, 50000) AS i`, held.topic)
	held.load(million, 1, "bad")
	held.clear()
	if n := countRows(b, held.driver.Pool, "keepup_outbox_held"); n != million+1 {
		b.Fatalf("%d rows are held, want %d", n, million+1)
	}

	// As a pg_dump does, this keeps every deleted row in the table and its index.
	snapshot, err := dead.driver.Begin(b.Context())
	succeed(b, err)
	defer func() { _ = dead.driver.Rollback(b.Context(), snapshot) }()
	execute(b, dead.driver.In(snapshot), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	dead.load(million, dead.keys, "key-")
	dead.clear()

	cases := []struct {
		name string
		*outboxCase
	}{
		{"16 writers fill", writers}, {"the relay drains", plain}, {"all rows have one key", hot}, {"a million more are waiting", waiting},
		{"a million are held", held}, {"a million are dead, under an open snapshot", dead},
	}
	drains := cases[1:]
	for round := range drains { // each case gets each place in the order
		writers.fill(rows / 10)
		for i := range drains {
			drains[(round+i)%len(drains)].drain(rows)
		}
	}
	table := [][]string{{"", "rows/s", "rounds", "of the writers", "of the plain drain", "first 5%, s"}}
	for _, c := range cases {
		rate, start := median(c.rates), "-"
		if len(c.starts) > 0 {
			start = cell("%.2f", median(c.starts))
		}
		table = append(table, []string{
			c.name, cell("%.0f", rate), spreadOf("%.0f", c.rates), cell("%.1f", rate/median(writers.rates)), cell("%.2f", rate/median(plain.rates)), start,
		})
	}
	printTable("The outbox relay: the median of 5 interleaved rounds", table)
	reportHeadline(b, median(plain.rates)/median(writers.rates), "times-the-writers")
}
