package cli_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	library "github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// consume runs a group on the library, and returns a function that lists its calls so far.
func (o *office) consume(group string, result func() error) (calls func() []library.Message[[]byte]) {
	var mu sync.Mutex
	var seen []library.Message[[]byte]
	consumer, err := library.New(library.Config{
		Brokers: o.Brokers, Group: group, CommitInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
		Routes: []library.Route{{Topic: o.topic, Handler: library.Each(library.Raw, func(_ context.Context, m library.Message[[]byte]) error {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, m)
			return result()
		})}},
	})
	o.check(err)
	stopped := make(chan error)
	go func() { stopped <- consumer.Run(o.t.Context()) }()
	o.t.Cleanup(func() { o.check(<-stopped) })
	return func() []library.Message[[]byte] {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func (o *office) awaitCaughtUp(group string) {
	o.awaitMarkers(o.topic)
	testbed.Eventually(o.t, func() error {
		if commits, err := o.Committed(group, o.topic); err != nil || commits[0] != o.written() {
			return fmt.Errorf("%s is at %v: %w", group, commits, err)
		}
		return nil
	})
}

func TestLibrarysDeadLetterGoesBackToItsGroupAlone(t *testing.T) {
	o, billing := newOffice(t, testbed.Kafka(t), 1), testbed.Name("billing")
	var mended atomic.Bool
	shipped := o.consume(o.group, func() error {
		if mended.Load() {
			return nil
		}
		return library.Permanent(errors.New("no address"))
	})
	billed := o.consume(billing, func() error { return nil })
	o.Produce(&kgo.Record{Topic: o.topic, Key: []byte("cus-1"), Value: []byte("parcel"), Headers: []kgo.RecordHeader{header("trace", "t")}})
	o.awaitCount(1)
	o.awaitCaughtUp(billing)
	why := func() string { return keepup(t, o.Cluster, "why", o.group, "--for", "1ms").stdout }
	if got := why(); !strings.Contains(got, "1 dead letter is outstanding in "+o.dlt) || !strings.Contains(got, "keepup dlt show --group "+o.group) {
		t.Errorf("why says:\n%s", got)
	}

	o.run("replay", "--execute").expect(0, "skipping those meant for others: "+billing, "Replayed 1 of 1")
	o.awaitCount(1)
	o.run("show").expect(0, "after 1 attempt, back from 1 replay")
	mended.Store(true)
	o.run("replay", "--execute").expect(0, "Replayed 1 of 1")
	o.awaitCaughtUp(o.group)
	o.awaitCaughtUp(billing)
	calls := shipped()
	if len(calls) != 3 || len(billed()) != 1 {
		t.Fatalf("shipped %d times and billed %d", len(calls), len(billed()))
	}
	for i, m := range calls {
		if m.Origin != calls[0].Origin || m.Replays != i || string(m.Data) != "parcel" || len(m.Headers) != 1 {
			t.Errorf("call %d got %+v", i, m)
		}
	}
	if got := why(); strings.Contains(got, "dead letter") {
		t.Errorf("why says:\n%s", got)
	}

	o.run("export", "--status", "all").expect(0, `"partitions":1,`)
}
