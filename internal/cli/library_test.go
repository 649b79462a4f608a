package cli_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	library "github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestLagShowsTheWorkReallyLeftForTheLibrary(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := testbed.Name("group"), kafka.Topic(1)
	records := testbed.Records(topic, 0, 1000, testbed.Ago(time.Hour))
	for _, record := range []*kgo.Record{records[10], records[500], records[999]} {
		record.Key = []byte("blocked")
	}
	kafka.Produce(records...)
	consumer, err := library.New(library.Config{
		Brokers: kafka.Brokers, Group: group, CommitInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
		Routes: []library.Route{{Topic: topic, OnFailure: library.Block, Handler: library.Each(library.Raw, func(_ context.Context, m library.Message[[]byte]) error {
			if m.Key != nil {
				return errors.New("no such customer")
			}
			return nil
		})}},
	})
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- consumer.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})

	testbed.Eventually(t, func() error {
		if got := keepup(t, kafka, "lag", group, "--json").stdout; !strings.Contains(got, `"unfinished_offsets": 3,`) || !strings.Contains(got, `"lag_offsets": 990,`) {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
	keepup(t, kafka, "lag", group).expect(0, `/0 +behind +1h\d*m? +3 .*987 later offsets already done`)
}
