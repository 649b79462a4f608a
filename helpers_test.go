package keepup_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type message = keepup.Message[[]byte]

var quickRetry = keepup.Retry{Backoff: time.Millisecond, MaxBackoff: 20 * time.Millisecond}

// stage is one topic and one group, with a journal of what the group's handlers did.
type stage struct {
	*testbed.Cluster
	t            *testing.T
	topic, group string

	mu      sync.Mutex
	calls   []message // as they started
	handled []message // as they succeeded
	busy    map[string]bool
}

func newStage(t *testing.T, partitions int32, configs ...string) *stage {
	return stageOn(t, testbed.Kafka(t), partitions, configs...)
}

func stageOn(t *testing.T, kafka *testbed.Cluster, partitions int32, configs ...string) *stage {
	return &stage{Cluster: kafka, t: t, topic: kafka.Topic(partitions, configs...), group: testbed.Name("group"), busy: map[string]bool{}}
}

// send produces one record for each key, in order.
func (s *stage) send(partition int32, keys ...string) {
	s.t.Helper()
	var records []*kgo.Record
	for _, key := range keys {
		records = append(records, &kgo.Record{Topic: s.topic, Partition: partition, Key: []byte(key), Value: []byte("value")})
	}
	s.Produce(records...)
}

// cycle returns n keys, going round so many distinct ones.
func cycle(n, distinct int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint("key-", i%distinct)
	}
	return keys
}

// route journals each call around handle, which may be nil, and fails the test if a key ever runs beside itself.
func (s *stage) route(handle func(context.Context, message) error) keepup.Route {
	return keepup.Route{Topic: s.topic, Retry: quickRetry, Handler: keepup.Each(keepup.Raw, func(ctx context.Context, m message) (err error) {
		lane := fmt.Sprint(m.Partition, "/", string(m.Key))
		s.mu.Lock()
		if s.busy[lane] && m.Key != nil {
			s.t.Errorf("key %s is running twice", lane)
		}
		s.busy[lane], s.calls = true, append(s.calls, m)
		s.mu.Unlock()
		returned := false
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.busy[lane] = false; returned && err == nil {
				s.handled = append(s.handled, m)
			}
		}()
		if handle != nil {
			err = handle(ctx, m)
		}
		returned = true
		return err
	})}
}

func (s *stage) config(routes ...keepup.Route) keepup.Config {
	return keepup.Config{
		Brokers: s.Brokers, Group: s.group, Routes: routes, CommitInterval: 20 * time.Millisecond,
		Logger: slog.New(slog.DiscardHandler),
		Client: []kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond), kgo.MetadataMinAge(50 * time.Millisecond)},
	}
}

type member struct {
	*keepup.Consumer
	t      *testing.T
	cancel context.CancelFunc
	result func() error // waits for Run

	mu     sync.Mutex
	events []any
}

func remember[Event any](m *member) func(Event) {
	return func(event Event) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.events = append(m.events, event)
	}
}

func (s *stage) run(config keepup.Config) *member {
	s.t.Helper()
	m := &member{t: s.t}
	config.Observers = append(slices.Clip(config.Observers), keepup.Observer{
		OnDeadLetter: remember[keepup.DeadLetterEvent](m), OnPause: remember[keepup.PauseEvent](m), OnStuck: remember[keepup.StuckEvent](m),
		OnBadDeploy: remember[keepup.BadDeployEvent](m), OnRebalance: remember[keepup.RebalanceEvent](m),
		OnCommit: remember[keepup.CommitEvent](m), OnLoss: remember[keepup.LossEvent](m), OnError: remember[keepup.ErrorEvent](m),
	})
	var err error
	if m.Consumer, err = keepup.New(config); err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), runKey{}, "from Run"))
	done := make(chan error, 1)
	go func() { done <- m.Run(ctx) }()
	m.cancel, m.result = cancel, sync.OnceValue(func() error { return <-done })
	s.t.Cleanup(func() {
		cancel()
		if err := m.result(); s.t.Failed() {
			s.t.Logf("Run returned %v; errors: %v", err, eventsOf[keepup.ErrorEvent](m))
		}
	})
	return m
}

type runKey struct{}

func (m *member) stop() {
	m.t.Helper()
	m.cancel()
	if err := m.result(); err != nil {
		m.t.Fatal(err)
	}
}

func eventsOf[Event any](m *member) (events []Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, event := range m.events {
		if event, ok := event.(Event); ok {
			events = append(events, event)
		}
	}
	return events
}

func awaitEvent[Event any](m *member, matches func(Event) bool) (found Event) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		events := eventsOf[Event](m)
		i := slices.IndexFunc(events, matches)
		if i < 0 {
			return fmt.Errorf("no such %T among %+v", found, events)
		}
		found = events[i]
		return nil
	})
	return found
}

func (m *member) awaitHealth(want string, matches func(keepup.Health) bool) (h keepup.Health) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		if h = m.Health(); !matches(h) {
			return fmt.Errorf("want %s, got %+v", want, h)
		}
		return nil
	})
	return h
}

func (m *member) awaitOwning(n int) keepup.Health {
	m.t.Helper()
	return m.awaitHealth(fmt.Sprint(n, " partitions"), func(h keepup.Health) bool { return h.Ready && len(h.Partitions) == n })
}

func (m *member) awaitProblem(text string) {
	m.t.Helper()
	m.awaitHealth(text, func(h keepup.Health) bool { return strings.Contains(strings.Join(h.Problems, "\n"), text) })
}

func (s *stage) journal() (calls, handled []message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls), slices.Clone(s.handled)
}

func (s *stage) awaitJournal(calls, handled int) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		if started, succeeded := s.journal(); len(started) < calls || len(succeeded) < handled {
			return fmt.Errorf("%d calls and %d successes, want %d and %d", len(started), len(succeeded), calls, handled)
		}
		return nil
	})
}

// awaitCommits waits for partitions 0, 1, 2 … to be committed at exactly these offsets.
func (s *stage) awaitCommits(offsets ...int64) {
	s.t.Helper()
	want := map[int32]int64{}
	for partition, offset := range offsets {
		want[int32(partition)] = offset
	}
	testbed.Eventually(s.t, func() error {
		if got, err := s.Committed(s.group, s.topic); err != nil || !maps.Equal(got, want) {
			return fmt.Errorf("committed %v, want %v: %w", got, want, err)
		}
		return nil
	})
}

// awaitNote waits for partition 0's commit to carry a note that matches.
func (s *stage) awaitNote(matches func(*wire.Note) bool) (note *wire.Note) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		fetched, err := s.Admin.FetchOffsets(s.t.Context(), s.group)
		commit, _ := fetched.Lookup(s.topic, 0)
		if note = wire.DecodeNote(commit.Metadata, commit.At); note == nil || !matches(note) {
			return fmt.Errorf("the note at %d is %+v: %w", commit.At, note, err)
		}
		return nil
	})
	return note
}

// expectEachOnceInOrder checks that every record up to the partitions' ends succeeded once, each key's in order.
func (s *stage) expectEachOnceInOrder(ends ...int64) {
	s.t.Helper()
	s.awaitCommits(ends...)
	_, handled := s.journal()
	latest, counts := map[string]int64{}, make([]int64, len(ends))
	for _, m := range handled {
		lane := fmt.Sprint(m.Partition, "/", string(m.Key))
		if before, seen := latest[lane]; seen && m.Offset <= before {
			s.t.Fatalf("key %s: offset %d came after %d", lane, m.Offset, before)
		}
		latest[lane] = m.Offset
		counts[m.Partition]++
	}
	if !slices.Equal(counts, ends) {
		s.t.Errorf("handled %v records, want %v", counts, ends)
	}
}

// read returns all the records of a topic.
func (s *stage) read(topic string) (records []*kgo.Record) {
	s.t.Helper()
	ends, err := s.Admin.ListEndOffsets(s.t.Context(), topic)
	if err != nil {
		s.t.Fatal(err)
	}
	var total int64
	for _, end := range ends[topic] {
		total += end.Offset
	}
	reader := s.Client(kgo.ConsumeTopics(topic))
	defer reader.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbed.Patience)
	defer cancel()
	for int64(len(records)) < total && ctx.Err() == nil {
		records = append(records, reader.PollFetches(ctx).Records()...)
	}
	return records
}

func (s *stage) deadLetters() []*kgo.Record { return s.read(s.topic + "-dlt") }

func header(record *kgo.Record, key string) string {
	value, _ := message{Headers: record.Headers}.Header(key)
	return string(value)
}

// gate holds handlers back until it is opened. The end of the test opens it.
type gate struct {
	opened chan struct{}
	open   func()
}

func newGate(t *testing.T) *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(t.Context(), g.open)
	return g
}

func (g *gate) isOpen() bool {
	select {
	case <-g.opened:
		return true
	default:
		return false
	}
}

func (g *gate) wait(ctx context.Context) error {
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// holding returns a handler that waits at the gate for the records that match.
func (g *gate) holding(matches func(message) bool) func(context.Context, message) error {
	return func(ctx context.Context, m message) error {
		if matches(m) {
			return g.wait(ctx)
		}
		return nil
	}
}

func atOffset(offset int64) func(message) bool {
	return func(m message) bool { return m.Offset == offset }
}

func offsetsOf(messages []message) (offsets []int64) {
	for _, m := range messages {
		offsets = append(offsets, m.Offset)
	}
	return offsets
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol keepup.Protocol)) {
	t.Run("classic", func(t *testing.T) { test(t, keepup.ClassicProtocol) })
	t.Run("consumer", func(t *testing.T) { test(t, keepup.ConsumerProtocol) })
}
