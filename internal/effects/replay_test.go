package effects_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// A handler whose commit goes unanswered leaves both an effect and a dead letter.
func TestIDsSurviveTheReplayCommand(t *testing.T) {
	t.Parallel()
	w, kafka := newWorld(t, newSQLiteFile, openSQLite), testbed.Kafka(t)
	topic := kafka.Topic(1)
	w.add(record(topic, "k", "sent"), record(topic, "k", "sent-and-failed"))
	stopRelay := w.relay(kafka, outbox.RelayConfig{})
	w.awaitDrained(0, 0)
	stopRelay()
	kafka.Produce(&kgo.Record{Topic: topic, Value: []byte("plain")}, &kgo.Record{Topic: topic, Value: []byte("plain-and-failed")})

	apply := inbox.Each(w.in, inbox.DefaultID, func(ctx context.Context, tx *sql.Tx, m message) error {
		if m.Replays == 0 && strings.HasSuffix(m.Data, "failed") {
			return errHandler
		}
		return w.applyOne(ctx, tx, m)
	})
	var mu sync.Mutex
	ids := [2]map[string]string{{}, {}} // before and after the replay, by value
	w.startConsumer(kafka, topic, keepup.Each(text, func(ctx context.Context, m message) error {
		err := apply(ctx, m)
		if err != nil && !errors.Is(err, errHandler) {
			return keepup.Unavailable(err, 0)
		}
		mu.Lock()
		defer mu.Unlock()
		if ids[m.Replays][m.Data] = must(inbox.DefaultID(m)); m.Replays == 0 {
			return keepup.Permanent(errHandler)
		}
		return err
	}), keepup.Observer{})
	testbed.Eventually(t, func() error {
		ends, _ := kafka.Admin.ListEndOffsets(t.Context(), topic+"-dlt") // an error shows as none
		return differs("dead letters", ends[topic+"-dlt"][0].Offset, 4)
	})
	equal(t, "effects before", w.effects(), "plain sent")

	var out strings.Builder
	args := []string{"dlt", "replay", topic + "-dlt", "--execute", "--brokers", strings.Join(kafka.Brokers, ",")}
	if code := cli.Run(t.Context(), args, cli.Environment{Stdout: &out, Stderr: t.Output(), Getenv: func(string) string { return "" }}); code != 0 {
		t.Fatalf("exit code %d: %s", code, &out)
	}
	testbed.Eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		return differs("ids", ids[1], ids[0])
	})
	equal(t, "effects after", w.effects(), "plain plain-and-failed sent sent-and-failed")
}
