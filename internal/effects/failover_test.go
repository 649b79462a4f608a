package effects_test

import (
	"context"
	"encoding/binary"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// freezer stops a relay inside the write of its first produce request, after every check of its own.
type freezer struct {
	frozen atomic.Bool
	thaw   chan struct{}
}

func (f *freezer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return freezingConn{conn, f}, nil
}

type freezingConn struct {
	net.Conn
	*freezer
}

func (c freezingConn) Write(request []byte) (int, error) {
	if kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.Produce {
		c.frozen.Store(true)
		<-c.thaw
		_ = c.SetWriteDeadline(time.Time{}) // however long the test took, the request is to arrive
	}
	return c.Conn.Write(request)
}

// awaitCoordinator has a new cluster make its transaction log, which on a busy machine takes longer than a relay waits.
func awaitCoordinator(t *testing.T, kafka *testbed.Cluster) {
	testbed.Eventually(t, func() error {
		client := kafka.Client(kgo.TransactionalID(testbed.Name("warm-up")))
		defer client.Close()
		_, _, err := client.ProducerID(t.Context())
		return err
	})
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

		"a relay that thaws after losing its lease is fenced by Kafka": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			awaitCoordinator(w.t, kafka)
			topic := kafka.Topic(1)
			records, values := numbered(topic, "k", 6)
			w.add(records[:3]...)
			f, log := &freezer{thaw: make(chan struct{})}, &logWatch{phrase: "passed to another relay"}
			w.relay(kafka, outbox.RelayConfig{Lease: time.Hour, SendTimeout: time.Hour, Client: []kgo.Opt{kgo.Dialer(f.dial)}, Logger: log.logger()})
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
			equal(w.t, "records", len(awaitRecords(w.t, kafka, topic, 0)), 5)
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
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second, Client: []kgo.Opt{kgo.Dialer(f.dial)}})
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
