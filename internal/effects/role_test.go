package effects_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

// role is one process of the proof: a relay, or with an InstanceID a consumer.
type role struct {
	Brokers                []string
	Database, Topic, Group string
	InstanceID             string
	Deliveries             string // a file that gains a line each time that the handler succeeds
	NoInbox                bool
	WaitFor                string // a file; until it exists, a relay holds the rows that it has read
}

// transfer is the Nth payment out of an account.
type transfer struct{ From, N, To, Amount int64 }

const (
	proofLease   = time.Second
	proofSession = 2 * time.Second
)

func playRole(encoded string) error {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	ctx := context.Background()
	pool := must(pgxpool.New(ctx, r.Database))
	if r.InstanceID == "" {
		box := must(outbox.New(outboxpgx.Pool(pool), outbox.Config{}))
		config := outbox.RelayConfig{Brokers: r.Brokers, Lease: proofLease, PollInterval: 10 * time.Millisecond}
		if r.WaitFor != "" {
			config.Partitioner = waitingFor(r.WaitFor)
			config.TransactionalIDPrefix = "unshared-" // so that Kafka does not fence it
		}
		return must(outbox.NewRelay(box, config)).Run(ctx)
	}

	handle := inbox.Each(must(inbox.New(inboxpgx.Pool(pool), inbox.Config{Group: r.Group})), inbox.DefaultID, applyTransfer)
	if r.NoInbox {
		handle = func(ctx context.Context, m keepup.Message[transfer]) error {
			return keepup.Unavailable(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return applyTransfer(ctx, tx, m) }), 0)
		}
	}
	deliveries := must(os.OpenFile(r.Deliveries, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	return must(keepup.New(keepup.Config{
		Brokers: r.Brokers, Group: r.Group, InstanceID: r.InstanceID, Concurrency: 4,
		Client: []kgo.Opt{kgo.SessionTimeout(proofSession), kgo.HeartbeatInterval(proofSession / 10)},
		Routes: []keepup.Route{{Topic: r.Topic, Handler: keepup.Each(keepup.JSON, func(ctx context.Context, m keepup.Message[transfer]) error {
			err := handle(ctx, m)
			if err == nil {
				must(fmt.Fprintln(deliveries, m.Origin))
			}
			return err
		})}},
	})).Run(ctx)
}

const holdingRows = "the relay is holding its rows"

func waitingFor(file string) kgo.Partitioner {
	return kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(*kgo.Record, int) int {
			fmt.Println(holdingRows)
			for errorOf(os.Stat(file)) != nil {
				time.Sleep(time.Millisecond)
			}
			return 0
		}
	})
}

// applyTransfer is not idempotent, and no constraint would stop it from running twice.
func applyTransfer(ctx context.Context, tx pgx.Tx, m keepup.Message[transfer]) error {
	t, batch := m.Data, &pgx.Batch{}
	batch.Queue("SELECT FROM balances WHERE account IN ($1, $2) ORDER BY account FOR UPDATE", t.From, t.To)
	batch.Queue("UPDATE balances SET balance = balance - $2 WHERE account = $1", t.From, t.Amount)
	batch.Queue("UPDATE balances SET balance = balance + $2 WHERE account = $1", t.To, t.Amount)
	batch.Queue("INSERT INTO applied (account, n) VALUES ($1, $2)", t.From, t.N)
	return tx.SendBatch(ctx, batch).Close()
}
