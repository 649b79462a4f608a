package effects_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var quickFailover = []string{"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=300"}

func TestRecordsWrittenAfterATruncationAreApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newSchema, openSmallStdPool)
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Properties: quickFailover})
	topic := kafka.Topic(1)
	batchOf := func(name string, n int) (batch []*kgo.Record) {
		for i := range n {
			batch = append(batch, &kgo.Record{Topic: topic, Value: fmt.Append(nil, name, i)})
		}
		return batch
	}
	// One of the lost records is a dead letter, which comes back after a new record has taken its offset.
	var cured atomic.Bool
	handler := keepup.Each(text, inbox.Each(w.in, inbox.DefaultID, func(ctx context.Context, tx *sql.Tx, m message) error {
		if m.Data == "lost7" && !cured.Load() {
			return keepup.Permanent(errHandler)
		}
		return w.applyOne(ctx, tx, m)
	}))
	applied := func() []string {
		return w.column("SELECT rtrim(name, '0123456789') || ' ' || count(*) FROM effects GROUP BY rtrim(name, '0123456789') ORDER BY 1")
	}
	kafka.ProduceBatch(kgo.NoCompression(), batchOf("kept", 100)...)
	kafka.ProduceBatch(kgo.NoCompression(), batchOf("lost", 100)...)
	w.consume(kafka, topic, 200, handler)

	// A power cut does this to what was not flushed.
	kafka.Apache.Node(1).Kill()
	segment := filepath.Join(kafka.Apache.LogDir(1), topic+"-0", "00000000000000000000.log")
	check(t, os.Truncate(segment, int64(records.FirstBatchSize(must(os.ReadFile(segment))))))
	check(t, kafka.Apache.Restart(t.Context(), 1))
	kafka.Produce(batchOf("new", 150)...)
	w.consume(kafka, topic, 250, handler)
	equal(t, "applied", applied(), []string{"kept 100", "lost 99", "new 150"})

	var out strings.Builder
	args := []string{"dlt", "replay", topic + "-dlt", "--execute", "--brokers", strings.Join(kafka.Brokers, ",")}
	if code := cli.Run(t.Context(), args, cli.Environment{Stdout: &out, Stderr: t.Output(), Getenv: func(string) string { return "" }}); code != 0 {
		t.Fatalf("exit code %d: %s", code, &out)
	}
	// A replay is meant for the group that gave the record up, so each of the two groups is run again.
	cured.Store(true)
	for _, group := range must(kafka.Admin.ListGroups(t.Context())).Groups() {
		background(t, must(keepup.New(keepup.Config{
			Brokers: kafka.Brokers, Group: group, Logger: w.logger(), Routes: []keepup.Route{{Topic: topic, Handler: handler}},
		})).Run)
	}
	testbed.Eventually(t, func() error { return differs("applied", applied(), []string{"kept 100", "lost 100", "new 150"}) })
}
