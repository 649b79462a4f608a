package keepuptest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepuptest"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type message = keepup.Message[[]byte]

// start uses the kit's own broker, or Apache Kafka in a run against that.
func start(t *testing.T, config keepuptest.Config) *keepuptest.Kit {
	t.Helper()
	if config.Timeout = testbed.Patience; testbed.OnApache() {
		config.Brokers = testbed.Kafka(t).Brokers
	}
	return keepuptest.Start(t, config)
}

func each(topic string, handle func(context.Context, message) error) keepup.Route {
	return keepup.Route{Topic: topic, Handler: keepup.Each(keepup.Raw, handle)}
}

func routes(routes ...keepup.Route) keepup.Config { return keepup.Config{Routes: routes} }

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// journal lists what handlers saw.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(parts ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, strings.TrimSpace(fmt.Sprintln(parts...)))
}

func (j *journal) sorted() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(slices.Values(j.lines))
}

func TestRecordsArriveAndFailuresAreDeadLettered(t *testing.T) {
	t.Parallel()
	topic, other, seen := testbed.Name("orders"), testbed.Name("refunds"), &journal{}
	service := routes(each(topic, func(_ context.Context, m message) error {
		if string(m.Key) == "bad" {
			return errors.New("no such customer")
		}
		trace, _ := m.Header("trace")
		seen.add(string(m.Data), m.Key == nil, m.Tombstone, string(trace))
		return nil
	}), each(other, func(context.Context, message) error { return keepup.Permanent(errors.New("never")) }))
	service.Routes[1].DeadLetterTopic = topic + "-dlt"
	// None of what is meant for production may be used.
	service.Brokers, service.Client, service.StartAt = []string{"unused.invalid:9092"}, []kgo.Opt{kgo.DialTLS()}, keepup.Latest
	kit := start(t, keepuptest.Config{Consumer: service})

	bad := keepuptest.Record{Topic: topic, Key: "bad", Value: "2", Headers: map[string]string{"trace": "b"}}
	kit.Produce(keepuptest.Record{Topic: topic, Value: "1", Headers: map[string]string{"trace": "a"}}, bad,
		keepuptest.Record{Topic: topic, Key: "gone", Tombstone: true}, keepuptest.Record{Topic: topic, Key: "empty"}, keepuptest.Record{Topic: other})
	kit.Wait()
	expect(t, seen.sorted(), []string{"1 true false a", "false false", "false true"})
	expect(t, kit.DeadLetters(topic), []keepuptest.DeadLetter{{Record: bad, Error: "no such customer", Attempts: 4}})
	expect(t, kit.DeadLetters(other), []keepuptest.DeadLetter{{Record: keepuptest.Record{Topic: other}, Error: "never", Attempts: 1}})
}

func TestWaitFollowsRecordsFromRouteToRoute(t *testing.T) {
	t.Parallel()
	first, second, third := testbed.Name("first"), testbed.Name("second"), testbed.Name("third")
	kit := start(t, keepuptest.Config{Topics: []string{third}, Consumer: routes(
		each(first, func(context.Context, message) error { return keepup.HandOff(second) }),
		keepup.Route{Topic: second, Handler: keepup.Transform(keepup.Raw, func(_ context.Context, m message) ([]keepup.Output, error) {
			return []keepup.Output{{Topic: third, Key: m.Key, Value: append([]byte("after "), m.Data...)}}, nil
		})},
	)})
	kit.Produce(keepuptest.Record{Topic: first, Key: "k", Value: "1"}, keepuptest.Record{Topic: first, Key: "k", Value: "2"})
	kit.Wait()
	expect(t, kit.Records(second), []keepuptest.Record{{Topic: second, Key: "k", Value: "1"}, {Topic: second, Key: "k", Value: "2"}})
	expect(t, kit.Records(third), []keepuptest.Record{{Topic: third, Key: "k", Value: "after 1"}, {Topic: third, Key: "k", Value: "after 2"}})
}

func TestRedeliverRepeatsEveryRecordWithItsOrigin(t *testing.T) {
	t.Parallel()
	topic, seen := testbed.Name("orders"), &journal{}
	kit := start(t, keepuptest.Config{Consumer: routes(each(topic, func(_ context.Context, m message) error {
		seen.add(string(m.Key), m.Origin)
		return nil
	}))})
	for i := range 10 {
		kit.Produce(keepuptest.Record{Topic: topic, Key: fmt.Sprint(i)})
	}
	kit.Redeliver()
	if lines := seen.sorted(); len(lines) != 20 || len(slices.Compact(lines)) != 10 {
		t.Errorf("want ten records twice, got %q", seen.sorted())
	}
}

func TestRebalanceHandsOverWithoutARepeat(t *testing.T) {
	t.Parallel()
	topic, seen, moves := testbed.Name("orders"), &journal{}, &journal{}
	service := routes(each(topic, func(_ context.Context, m message) error {
		seen.add(string(m.Key))
		return nil
	}))
	service.DrainTimeout = testbed.Patience
	service.Observers = []keepup.Observer{{OnRebalance: func(e keepup.RebalanceEvent) {
		for _, p := range e.Partitions {
			moves.add(e.Change, p.Partition)
		}
	}}}
	kit := start(t, keepuptest.Config{Consumer: service, Partitions: 2})
	kit.Produce(keepuptest.Record{Topic: topic, Key: "a"}, keepuptest.Record{Topic: topic, Key: "b"})
	kit.Rebalance()
	expect(t, slices.Compact(moves.sorted()), []string{"assigned 0", "assigned 1", "revoked 0", "revoked 1"})
	kit.Produce(keepuptest.Record{Topic: topic, Key: "c"})
	kit.Rebalance()
	kit.Wait()
	expect(t, seen.sorted(), []string{"a", "b", "c"})
}

func TestCrashRepeatsTheWorkAndNotTheOutput(t *testing.T) {
	t.Parallel()
	topic, out, seen := testbed.Name("orders"), testbed.Name("invoices"), &journal{}
	var crashed atomic.Bool
	reached := make(chan struct{})
	service := routes(keepup.Route{Topic: topic, Timeout: time.Hour, Handler: keepup.Transform(keepup.Raw, func(ctx context.Context, m message) ([]keepup.Output, error) {
		if seen.add(string(m.Data)); string(m.Data) == "2" && !crashed.Swap(true) {
			close(reached)
			<-ctx.Done()
		}
		return []keepup.Output{{Topic: out, Key: m.Key, Value: m.Data}}, nil
	})})
	service.DrainTimeout = time.Hour // a crash must not drain
	kit := start(t, keepuptest.Config{Consumer: service, Topics: []string{out}})
	kit.Produce(keepuptest.Record{Topic: topic, Key: "k", Value: "1"})
	kit.Wait()
	kit.Produce(keepuptest.Record{Topic: topic, Key: "k", Value: "2"})
	<-reached
	kit.Crash()
	kit.Wait()
	expect(t, seen.sorted(), []string{"1", "2", "2"})
	expect(t, kit.Records(out), []keepuptest.Record{{Topic: out, Key: "k", Value: "1"}, {Topic: out, Key: "k", Value: "2"}})
}
