package effects_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

const smallPool = 4

func openSmallStdPool(_ *testing.T, url string) (inbox.DB[*sql.Tx], outbox.DB[*sql.Tx], func()) {
	db := must(sql.Open("pgx", url))
	db.SetMaxOpenConns(smallPool)
	return inbox.Postgres(db), outbox.Postgres(db), func() { db.Close() }
}

func openSmallPgxPool(t *testing.T, url string) (inbox.DB[pgx.Tx], outbox.DB[pgx.Tx], func()) {
	pool := must(pgxpool.New(t.Context(), fmt.Sprint(url, "&pool_max_conns=", smallPool)))
	return inboxpgx.Pool(pool), outboxpgx.Pool(pool), pool.Close
}

func TestHandlersLeaveAConnectionForTheRelayAndTheScrape(t *testing.T) {
	t.Parallel()
	t.Run("database/sql", func(t *testing.T) { fillThePool(newWorld(t, newSchema, openSmallStdPool)) })
	t.Run("pgx", func(t *testing.T) { fillThePool(newWorld(t, newSchema, openSmallPgxPool)) })
}

func fillThePool[Tx any](w *world[Tx]) {
	ctx, cancel := context.WithTimeout(w.t.Context(), testbed.Patience)
	defer cancel()
	kafka := testbed.Kafka(w.t)
	topic := kafka.Topic(1)
	w.add(record(topic, "k", "v"))

	// Two inboxes share the pool, so each alone stays within it.
	inboxes := []*inbox.Inbox[Tx]{w.in, must(inbox.New(w.inboxDB, inbox.Config{Group: "billing"}))}
	var handlers sync.WaitGroup
	var running atomic.Int64
	slow, finish := context.WithCancel(ctx)
	defer handlers.Wait()
	defer finish()
	for i := range smallPool {
		handlers.Go(func() {
			err := inbox.Each(inboxes[i%2], dataAsID, func(ctx context.Context, tx Tx, m message) error {
				running.Add(1)
				<-slow.Done()
				return w.applyOne(ctx, tx, m)
			})(ctx, message{Data: fmt.Sprint(i)})
			if err != nil {
				w.t.Error(err)
			}
		})
	}
	testbed.Eventually(w.t, func() error { return differs("the handlers have started", running.Load() >= smallPool-1, true) })
	time.Sleep(100 * time.Millisecond) // for the last one to take a connection, if it can
	equal(w.t, "handlers that hold a connection", running.Load(), smallPool-1)

	w.relay(kafka, outbox.RelayConfig{})
	w.awaitDrained(0, 0)
	equal(w.t, "relaying", must(w.box.Status(ctx)).Relaying, true)
	finish()
	handlers.Wait()
	equal(w.t, "effects", w.effects(), "0 1 2 3")

	for range smallPool {
		w.begin()
	}
	brief, cancelBrief := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancelBrief()
	says(w.t, errorOf(w.box.Status(brief)), "all its connections in use (4): make it larger")
}
