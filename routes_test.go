package keepup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestARouteWhoseCallsHangStopsNoOther(t *testing.T) {
	t.Parallel()
	hanging := newStage(t, 1)
	healthy := stageOn(t, hanging.Cluster, 1)
	healthy.group = hanging.group
	downstream := newGate(t)
	hangingRoute := hanging.route(downstream.holding(func(message) bool { return true }))
	hangingRoute.Timeout = 10 * testbed.Patience
	config := hanging.config(hangingRoute, healthy.route(nil))
	config.Concurrency = 16
	hanging.send(0, cycle(100, 100)...)
	m := hanging.run(config)
	hanging.awaitJournal(12, 0)

	healthy.send(0, cycle(200, 50)...)
	healthy.expectEachOnceInOrder(200)
	m.awaitProblem(hanging.topic + ": records are waiting, as all the 12 calls")
	downstream.open()
	hanging.expectEachOnceInOrder(100)
	m.awaitHealth("no problem", func(h keepup.Health) bool { return len(h.Problems) == 0 })
}

func TestRouteConcurrency(t *testing.T) {
	s := newStage(t, 2)
	downstream := newGate(t)
	route := s.route(downstream.holding(func(message) bool { return true }))
	route.Concurrency = 3
	s.send(0, cycle(20, 20)...)
	s.send(1, cycle(20, 20)...)
	m := s.run(s.config(route))
	h := m.awaitHealth("both partitions fetched", func(h keepup.Health) bool {
		return h.Running >= 3 && len(h.Partitions) == 2 && h.Partitions[0].BufferedRecords+h.Partitions[1].BufferedRecords == 40
	})
	if h.Running != 3 {
		t.Errorf("%d calls are running", h.Running)
	}
	downstream.open()
	s.expectEachOnceInOrder(20, 20)
}

func TestAFailedBatchLogsOneLine(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, cycle(8, 8)...)
	config := s.config(keepup.Route{Topic: s.topic, Retry: quickRetry, Handler: keepup.Batch(keepup.Raw, func(_ context.Context, batch []message) error {
		if len(batch) > 1 {
			return errors.New("deadlock")
		}
		return nil
	})})
	var log bytes.Buffer
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	m := s.run(config)
	s.awaitCommits(8)
	m.stop()
	if strings.Count(log.String(), "deadlock") != 1 || !strings.Contains(log.String(), "failed_records=8") {
		t.Errorf("got:\n%s", &log)
	}
}

func TestDispatch(t *testing.T) {
	type placed struct{ Item string }
	type refunded struct{ Cents int }
	s := newStage(t, 1)
	event := func(eventType, value string) *kgo.Record {
		record := &kgo.Record{Topic: s.topic, Key: []byte("order-1"), Value: []byte(value)}
		if eventType != "" {
			record.Headers = []kgo.RecordHeader{{Key: "type", Value: []byte(eventType)}}
		}
		return record
	}
	s.Produce(
		event("placed", `{"Item": "lamp"}`),
		event("viewed", "not JSON"),
		event("refunded", `{"Cents": "many"}`),
		event("lost", "{}"),
		event("", "{}"),
		event("refunded", `{"Cents": 250}`),
	)
	var seen []string // One key's calls never overlap.
	handlers := map[string]keepup.Handler{
		"viewed": keepup.Ignore(),
		"placed": keepup.Each(keepup.JSON, func(_ context.Context, m keepup.Message[placed]) error {
			seen = append(seen, m.Data.Item)
			return nil
		}),
		"refunded": keepup.Each(keepup.JSON, func(_ context.Context, m keepup.Message[refunded]) error {
			seen = append(seen, fmt.Sprint(m.Data.Cents))
			return nil
		}),
	}
	m := s.run(s.config(keepup.Route{Topic: s.topic, Handler: keepup.Dispatch("type", handlers)}))
	s.awaitCommits(6)
	m.stop()
	if !slices.Equal(seen, []string{"lamp", "250"}) {
		t.Errorf("handled %q", seen)
	}
	letters := eventsOf[keepup.DeadLetterEvent](m)
	causes := []string{"cannot unmarshal", `no handler takes type "lost"`, "no type header"}
	if !slices.EqualFunc(letters, causes, func(e keepup.DeadLetterEvent, cause string) bool {
		return keepup.OutcomeOf(e.Cause) == keepup.OutcomeUndecodable && e.Attempts == 1 && strings.Contains(e.Cause.Error(), cause)
	}) {
		t.Errorf("dead-lettered %+v", letters)
	}

	s.Produce(event("lost", "{}"), event("", "{}"))
	handlers[keepup.OtherTypes] = keepup.Ignore()
	m = s.run(s.config(keepup.Route{Topic: s.topic, Handler: keepup.Dispatch("type", handlers)}))
	s.awaitCommits(8)
	if letters := eventsOf[keepup.DeadLetterEvent](m); len(letters) > 0 {
		t.Errorf("with a handler for other types, dead-lettered %+v", letters)
	}
}

func TestDispatchToATransformCommitsItsOutputs(t *testing.T) {
	s := newStage(t, 1)
	copies := s.Topic(1)
	s.Produce(
		&kgo.Record{Topic: s.topic, Value: []byte("dropped")},
		&kgo.Record{Topic: s.topic, Value: []byte("kept"), Headers: []kgo.RecordHeader{{Key: "type", Value: []byte("copy")}}},
	)
	s.run(s.config(keepup.Route{Topic: s.topic, Handler: keepup.Dispatch("type", map[string]keepup.Handler{
		keepup.OtherTypes: keepup.Ignore(),
		"copy": keepup.Transform(keepup.Raw, func(_ context.Context, m message) ([]keepup.Output, error) {
			return []keepup.Output{{Topic: copies, Value: m.Data}}, nil
		}),
	})}))
	s.awaitCommits(2)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	written := s.Client(kgo.ConsumeTopics(copies), kgo.FetchIsolationLevel(kgo.ReadCommitted())).PollFetches(ctx).Records()
	if len(written) != 1 || string(written[0].Value) != "kept" {
		t.Errorf("wrote %+v", written)
	}
}

func TestBadRoutesAreRefused(t *testing.T) {
	batch := keepup.Batch(keepup.Raw, func(context.Context, []message) error { return nil })
	for want, route := range map[string]keepup.Route{
		"Dispatch has no header":       {Handler: keepup.Dispatch("", map[string]keepup.Handler{"a": keepup.Ignore()})},
		"Dispatch has no handlers":     {Handler: keepup.Dispatch("type", map[string]keepup.Handler{"a": keepup.Dispatch("version", nil)})},
		`"a" in Dispatch is missing`:   {Handler: keepup.Dispatch("type", map[string]keepup.Handler{"a": {}})},
		`"a" in Dispatch is a Batch`:   {Handler: keepup.Dispatch("type", map[string]keepup.Handler{"a": batch})},
		"above Config.Concurrency of ": {Handler: keepup.Ignore(), Concurrency: 65},
		"Concurrency is -1":            {Handler: keepup.Ignore(), Concurrency: -1},
	} {
		route.Topic = "orders"
		_, err := keepup.New(keepup.Config{Brokers: []string{"localhost:9092"}, Group: "shipping", Routes: []keepup.Route{route}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestProbes(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, "a")
	m := s.run(s.config(s.route(func(context.Context, message) error {
		return keepup.Unavailable(errors.New("no account for ada@example.com"), 0)
	})))
	expect := func(path string, status int) {
		t.Helper()
		answer := httptest.NewRecorder()
		m.Probes().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if answer.Code != status || strings.Contains(answer.Body.String(), "ada") {
			t.Errorf("%s: got %d %q, want %d and no error text", path, answer.Code, answer.Body, status)
		}
	}
	m.awaitOwning(1)
	m.awaitProblem("ada@example.com")
	expect("/livez", http.StatusOK)
	expect("/healthz", http.StatusOK)
	expect("/internal/readyz", http.StatusOK)
	expect("/", http.StatusNotFound)
	m.stop()
	expect("/livez", http.StatusServiceUnavailable)
	expect("/readyz", http.StatusServiceUnavailable)
}

// A refused hand-off fails its record after the call has ended, and must not count as the end of a second call.
func TestRouteConcurrencyHoldsAfterARefusedHandOff(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	small := s.Topic(1, "max.message.bytes=2000")
	downstream := newGate(t)
	route := s.route(func(ctx context.Context, m message) error {
		if m.Offset == 0 {
			return keepup.HandOff(small)
		}
		return downstream.wait(ctx)
	})
	route.Concurrency = 1
	s.Produce(&kgo.Record{Topic: s.topic, Value: incompressible(4000)})
	m := s.run(s.config(route))
	s.awaitCommits(1)

	s.send(0, cycle(10, 10)...)
	m.awaitProblem("records are waiting")
	if running := m.Health().Running; running != 1 {
		t.Errorf("%d calls are running", running)
	}
}
