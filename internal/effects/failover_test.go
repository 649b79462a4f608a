package effects_test

import (
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// freezer stops a relay as it is about to send its first record.
type freezer struct {
	frozen atomic.Bool
	thaw   chan struct{}
}

func (f *freezer) OnProduceRecordBuffered(*kgo.Record) {
	f.frozen.Store(true)
	<-f.thaw
}

// logWatch notes whether a phrase has been logged.
type logWatch struct {
	phrase string
	seen   atomic.Bool
}

func (l *logWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), l.phrase) {
		l.seen.Store(true)
	}
	return len(line), nil
}

func (l *logWatch) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }
func (l *logWatch) check() error         { return differs("logged "+l.phrase, l.seen.Load(), true) }

func failoverContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"replicas send each row once, and hand over when they stop": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(2)
			records, values := numbered(topic, "k", 30)
			stop := w.relay(kafka, outbox.RelayConfig{Lease: time.Hour})
			w.add(records[:10]...)
			w.awaitDrained(0, 0)
			w.relay(kafka, outbox.RelayConfig{})
			w.relay(kafka, outbox.RelayConfig{})
			w.add(records[10:20]...)
			equal(w.t, "relaying", must(w.box.Status(w.t.Context())).Relaying, true)
			stop()
			w.add(records[20:]...)
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["k"], values)
			equal(w.t, "records", len(awaitRecords(w.t, kafka, topic, 0)), 30)
		},

		"a relay that thaws after losing its lease only repeats rows": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			records, values := numbered(topic, "k", 6)
			w.add(records[:3]...)
			f, log := &freezer{thaw: make(chan struct{})}, &logWatch{phrase: "passed to another relay"}
			w.relay(kafka, outbox.RelayConfig{Lease: time.Hour, SendTimeout: time.Hour, Client: []kgo.Opt{kgo.WithHooks(f)}, Logger: log.logger()})
			thaw := sync.OnceFunc(func() { close(f.thaw) })
			defer thaw()
			testbed.Eventually(w.t, func() error { return differs("frozen", f.frozen.Load(), true) })
			w.exec("UPDATE keepup_outbox_lease SET expires_at = {now}")
			stop := w.relay(kafka, outbox.RelayConfig{})
			w.add(records[3:5]...)
			w.awaitDrained(0, 0)
			stop()

			w.exec("UPDATE keepup_outbox_lease SET holder = 'a third', expires_at = {after 3600000}")
			w.add(records[5])
			thaw()
			testbed.Eventually(w.t, log.check)
			equal(w.t, "sent by now", published(w.t, kafka, topic)["k"], values[:5])
			equal(w.t, "records with the repeats", len(awaitRecords(w.t, kafka, topic, 0)), 8)
			equal(w.t, "unsent", w.unsent(), "1")
		},

		"an outage of Kafka sets nothing aside": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			var over atomic.Bool
			kafka.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
				kafka.Fake.KeepControl()
				return nil, kerr.NetworkException, !over.Load()
			})
			records, values := numbered(topic, "k", 5)
			w.add(records...)
			log := &logWatch{phrase: "cannot send"}
			stop := w.relay(kafka, outbox.RelayConfig{SendTimeout: 100 * time.Millisecond, Logger: log.logger()})
			testbed.Eventually(w.t, log.check)
			stop()
			equal(w.t, "refused", must(w.box.Status(w.t.Context())).Refused, 0)
			over.Store(true)
			w.relay(kafka, outbox.RelayConfig{})
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["k"], values)
		},

		"a row that took a sent row's number is not deleted in its place": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			w.add(record(topic, "k", "lost with the old primary"))
			f := &freezer{thaw: make(chan struct{})}
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second, Client: []kgo.Opt{kgo.WithHooks(f)}})
			thaw := sync.OnceFunc(func() { close(f.thaw) })
			defer thaw()
			testbed.Eventually(w.t, func() error { return differs("frozen", f.frozen.Load(), true) })
			w.exec("UPDATE keepup_outbox SET id = 'another', key = $1, value = $2", []byte("j"), []byte("new"))
			thaw()
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["j"], []string{"new"})
		},
	}
}
