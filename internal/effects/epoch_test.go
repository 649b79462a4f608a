package effects_test

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// inEpoch is a record at an offset. A negative epoch is unknown.
func inEpoch(data string, offset int64, epoch int32) message {
	return message{
		Data: data, Origin: keepup.Origin{TopicID: [16]byte{1}, Offset: offset},
		OriginEpoch: keepup.Epoch{Number: max(epoch, 0), Known: epoch >= 0},
	}
}

// These are the statements of the builds that know only version 1, word for word.
const (
	version1Check     = `SELECT version FROM keepup_versions WHERE name = $1`
	version1ClaimOne  = `INSERT INTO keepup_inbox (consumer_group, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	version1ClaimMany = `INSERT INTO keepup_inbox (consumer_group, id) SELECT $1, value FROM {texts $2} ORDER BY value
		ON CONFLICT DO NOTHING RETURNING id`
	version1TakeLease = `INSERT INTO keepup_outbox_lease (one, holder, turn, expires_at) VALUES (1, $1, 0, {after $2})
		ON CONFLICT (one) DO UPDATE SET holder = excluded.holder, turn = 0, expires_at = excluded.expires_at
		WHERE keepup_outbox_lease.expires_at <= {now}`
	version1TakeJob = `UPDATE keepup_jobs SET attempts = attempts + 1, due_at = {after $2}
		WHERE seq = (SELECT seq FROM keepup_jobs WHERE consumer_group = $1 AND due_at <= {now} ORDER BY due_at, seq LIMIT 1 {skipLocked})
		RETURNING seq, id, topic, key, key IS NULL, value, value IS NULL, headers, attempts`
)

// countRows runs a statement, and counts the rows that it returns.
func (w *world[Tx]) countRows(statement string, args ...any) (rows int) {
	w.t.Helper()
	check(w.t, w.driver.Pool.Query(w.t.Context(), func(sqlbox.Row) error {
		rows++
		return nil
	}, w.driver.Dialect.SQL(statement), args...))
	return rows
}

func (w *world[Tx]) claimAsVersion1(m message) bool {
	return must(w.driver.Pool.Exec(w.t.Context(), w.driver.Dialect.SQL(version1ClaimOne), "shipping", m.Origin.String())) == 1
}

// atVersion1 is a new database that holds the dump of version 1.
func (w *world[Tx]) atVersion1() *world[Tx] {
	old := w.at(w.create(w.t))
	must(old.driver.Pool.Exec(w.t.Context(), string(must(os.ReadFile("testdata/tables-v1."+w.driver.Dialect.Name+".sql")))))
	old.exec("CREATE TABLE effects (name text)")
	return old
}

func epochContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"an offset is new once in each epoch, and an id with no epoch always matches": func(w *world[Tx]) {
			records := []message{
				inEpoch("a", 0, 1), inEpoch("b", 0, 11), inEpoch("c", 0, 0),
				inEpoch("repeat", 0, 1), inEpoch("repeat", 0, 11), inEpoch("repeat", 0, -1),
				inEpoch("d", 1, -1), inEpoch("repeat", 1, 5),
			}
			ctx := w.t.Context()
			for name, deliver := range map[string]func(*inbox.Inbox[Tx]){
				"Each": func(in *inbox.Inbox[Tx]) {
					for _, m := range records {
						check(w.t, inbox.Each(in, inbox.DefaultID, w.applyOne)(ctx, m))
					}
				},
				"Batch": func(in *inbox.Inbox[Tx]) { check(w.t, inbox.Batch(in, inbox.DefaultID, w.applyAll)(ctx, records)) },
				"ClaimMessage": func(in *inbox.Inbox[Tx]) {
					for _, m := range records {
						w.commit(func(tx Tx) error {
							if isNew, err := inbox.ClaimMessage(ctx, in, tx, m); !isNew {
								return err
							}
							return w.applyOne(ctx, tx, m)
						})
					}
				},
			} {
				w.exec("DELETE FROM effects")
				in := must(inbox.New(w.inboxDB, inbox.Config{Group: name}))
				deliver(in)
				deliver(in)
				equal(w.t, name+": effects", w.effects(), "a b c d")
			}
			equal(w.t, "ids", w.column("SELECT DISTINCT id FROM keepup_inbox ORDER BY id"), []string{records[0].Origin.String(), records[6].Origin.String()})
		},

		"an id that is no offset is a repeat in every epoch": func(w *world[Tx]) {
			check(w.t, inbox.Batch(w.in, dataAsID, w.applyAll)(w.t.Context(), []message{inEpoch("a", 0, 1), inEpoch("a", 9, 2)}))
			check(w.t, inbox.Each(w.in, dataAsID, w.applyOne)(w.t.Context(), inEpoch("a", 20, 3)))
			equal(w.t, "effects", w.effects(), "a")
		},

		"a hand-off keeps the epoch of its origin": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			from, direct, throughOutbox := kafka.Topic(1), kafka.Topic(1), kafka.Topic(1)
			for _, node := range []int32{0, 1, 2} {
				check(w.t, kafka.Fake.MoveTopicPartition(from, 0, node))
			}
			kafka.Produce(&kgo.Record{Topic: from, Value: []byte("a")})
			want := keepup.Epoch{Number: awaitRecords(w.t, kafka, from, 1)[0].LeaderEpoch, Known: true}
			equal(w.t, "the epoch has risen", want.Number > 0, true)

			w.consume(kafka, from, 1, keepup.Each(text, func(context.Context, message) error { return keepup.HandOff(direct) }))
			w.consume(kafka, direct, 1, w.box.HandOffHandler(throughOutbox))
			w.relay(kafka, outbox.RelayConfig{})
			var got atomic.Value
			w.consume(kafka, throughOutbox, 1, keepup.Each(text, func(_ context.Context, m message) error {
				got.Store(sqlbox.EpochOf(m, must(inbox.DefaultID(m))))
				return nil
			}))
			equal(w.t, "the epoch", got.Load(), any(want))
		},

		"a build that knows only version 1 works beside this one": func(w *world[Tx]) {
			w = w.atVersion1()
			ctx := w.t.Context()
			apply := inbox.Each(w.in, inbox.DefaultID, w.applyOne)
			equal(w.t, "it claims before the migration", w.claimAsVersion1(inEpoch("", 0, 1)), true)
			says(w.t, apply(ctx, inEpoch("too early", 0, 1)), "call Migrate")
			check(w.t, w.in.Migrate(ctx))
			check(w.t, w.box.Migrate(ctx))
			for _, name := range []string{"inbox", "outbox"} {
				var version int
				check(w.t, w.driver.Pool.Query(ctx, sqlbox.Into(&version), w.driver.Dialect.SQL(version1Check), name))
				equal(w.t, "the version that it sees of the "+name, version, 1)
			}

			equal(w.t, "it claims after the migration", w.claimAsVersion1(inEpoch("", 1, 1)), true)
			for offset, data := range []string{"repeat", "repeat", "new"} {
				check(w.t, apply(ctx, inEpoch(data, int64(offset), 1)))
			}
			equal(w.t, "effects", w.effects(), "new")
			ours := inEpoch("", 2, 1)
			equal(w.t, "it claims an id of ours", w.claimAsVersion1(ours), false)
			equal(w.t, "new in its batch", w.countRows(version1ClaimMany, "shipping", sqlbox.List([]string{ours.Origin.String(), "other"})), 1)
			w.exec(version1TakeLease, "older", time.Hour.Milliseconds())
			equal(w.t, "the lease's holder", w.column("SELECT holder FROM keepup_outbox_lease"), []string{"older"})
			equal(w.t, "jobs that it takes", w.countRows(version1TakeJob, "shipping", time.Hour.Milliseconds()), 1)
		},
	}
}
