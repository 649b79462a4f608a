package keepup_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestKeysStayInOrderThroughRetries(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		s := newStage(t, 3)
		for partition := range int32(3) {
			s.send(partition, cycle(2000, 37)...)
		}
		route := s.route(func(_ context.Context, m message) error {
			if m.Offset%11 == 0 && m.Attempt < 3 {
				return errors.New("not yet")
			}
			return nil
		})
		route.Breaker.Disabled = true
		config := s.config(route)
		config.Protocol = protocol
		s.run(config)
		s.expectEachOnceInOrder(2000, 2000, 2000)
	})
}

func TestConcurrencyPassesThePartitionCountAndStopsAtItsLimit(t *testing.T) {
	t.Parallel() // it may wait for a note to be refreshed with no news
	s := newStage(t, 1)
	s.send(0, cycle(300, 300)...)
	gate := newGate(t)
	config := s.config(s.route(gate.holding(func(message) bool { return true })))
	config.Concurrency, config.AppVersion = 100, "v1.2"
	s.run(config)

	s.awaitJournal(100, 0)
	note := s.awaitNote(func(n *wire.Note) bool { return n.Running == 100 })
	if calls, _ := s.journal(); len(calls) != 100 || note.Offset != 0 || note.Concurrency != 100 || note.AppVersion != "v1.2" {
		t.Errorf("%d calls, note %+v", len(calls), note)
	}
	gate.open()
	s.expectEachOnceInOrder(300)
}

func TestOrders(t *testing.T) {
	// The first record is held. What else has started shows what waits for it.
	for name, c := range map[string]struct {
		order   keepup.Order
		started []int64
	}{
		"by key":       {keepup.ByKey, []int64{0, 2, 3, 4}},
		"by partition": {keepup.ByPartition, []int64{0}},
		"unordered":    {keepup.Unordered, []int64{0, 1, 2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, "a", "a", "b")
			s.Produce(&kgo.Record{Topic: s.topic}, &kgo.Record{Topic: s.topic})
			gate, started := newGate(t), make(chan int64, 5)
			m := s.run(s.config(keepup.Route{Topic: s.topic, Order: c.order, Handler: keepup.Each(keepup.Raw, func(ctx context.Context, m message) error {
				started <- m.Offset
				return gate.wait(ctx)
			})}))
			m.awaitHealth("all buffered", func(h keepup.Health) bool {
				return h.Running == len(c.started) && len(started) == h.Running && h.Partitions[0].BufferedRecords == 5
			})
			var got []int64
			for len(started) > 0 {
				got = append(got, <-started)
			}
			if slices.Sort(got); !slices.Equal(got, c.started) {
				t.Errorf("started %v, want %v", got, c.started)
			}
			gate.open()
			s.awaitCommits(5)
		})
	}
}

func TestSlowCallAfterManyQuickOnesHoldsOnlyItsKey(t *testing.T) {
	s := newStage(t, 1)
	const total, slow = 60_000, 50_000
	s.send(0, cycle(total, total)...)
	gate := newGate(t)
	var others atomic.Int64
	s.run(s.config(keepup.Route{Topic: s.topic, Timeout: time.Hour, Handler: keepup.Each(keepup.Raw, func(ctx context.Context, m message) error {
		if m.Offset == slow {
			return gate.wait(ctx)
		}
		others.Add(1)
		return nil
	})}))
	s.awaitNote(func(n *wire.Note) bool { return n.Offset == slow && n.DoneCount == total-slow-1 })
	if others.Load() != total-1 {
		t.Errorf("%d other calls", others.Load())
	}
}

func TestBlockedKeyHoldsOnlyItself(t *testing.T) {
	s := newStage(t, 2)
	s.send(0, slices.Concat(slices.Repeat([]string{"poison"}, 20), cycle(2000, 50))...)
	s.send(1, cycle(2000, 50)...)
	var cured atomic.Bool
	route := s.route(func(_ context.Context, m message) error {
		if string(m.Key) == "poison" && !cured.Load() {
			return errors.New("no such customer")
		}
		return nil
	})
	route.OnFailure = keepup.Block
	config := s.config(route)
	config.Buffer.MaxRecords = 200
	m := s.run(config)

	note := s.awaitNote(func(n *wire.Note) bool { return n.DoneCount == 2000 && n.Blocked != nil && n.Blocked.Attempts > 10 })
	s.awaitCommits(0, 2000)
	if *note.HotKey != (wire.HotKey{Key: "poison", Waiting: 20}) || note.Blocked.Offset != 0 || note.Blocked.Error != "no such customer" || note.Pause != nil {
		t.Errorf("note %+v, blocked %+v, hot key %+v", note, note.Blocked, note.HotKey)
	}
	m.awaitProblem("offset 0 is held up")
	cured.Store(true)
	s.expectEachOnceInOrder(2020, 2000)
}

func TestSeveralTopicsPauseAndResume(t *testing.T) {
	s := newStage(t, 1)
	other := stageOn(t, s.Cluster, 1)
	other.group = s.group
	m := s.run(s.config(s.route(nil), other.route(nil)))
	if err := m.Pause(s.topic); err != nil || m.Pause("misspelt") == nil {
		t.Fatalf("want only a known topic paused: %v", err)
	}
	s.send(0, "a", "b")
	other.send(0, "a", "b", "c")

	other.expectEachOnceInOrder(3)
	s.awaitNote(func(n *wire.Note) bool { return n.Pause != nil && n.Pause.Reason == wire.Manual })
	awaitEvent(m, func(e keepup.PauseEvent) bool { return e.Reason == keepup.PausedManually })
	if calls, _ := s.journal(); len(calls) > 0 {
		t.Errorf("the paused route ran %v", offsetsOf(calls))
	}
	if err := m.Resume(); err != nil {
		t.Fatal(err)
	}
	s.expectEachOnceInOrder(2)
	awaitEvent(m, func(e keepup.PauseEvent) bool { return e.Reason == "" })
}

func TestRateLimit(t *testing.T) {
	s := newStage(t, 2)
	s.send(0, cycle(30, 30)...)
	s.send(1, cycle(30, 30)...)
	route := s.route(nil)
	route.RateLimit = 100
	started := time.Now()
	s.run(s.config(route))
	s.expectEachOnceInOrder(30, 30)
	if took := time.Since(started); took < 570*time.Millisecond { // a slow machine can only take longer
		t.Errorf("60 records at 100 a second took %s", took)
	}
}

func TestOnlyCommittedRecordsAreHandledAndTheCommitPassesMarkers(t *testing.T) {
	s := newStage(t, 1)
	s.Begin(testbed.Records(s.topic, 0, 3, time.Now())...).End(kgo.TryAbort)
	s.Begin(testbed.Records(s.topic, 0, 2, time.Now())...).End(kgo.TryCommit)
	s.Begin(testbed.Records(s.topic, 0, 1, time.Now())...).End(kgo.TryAbort)
	config := s.config(s.route(nil))
	config.Client = append(config.Client, kgo.FetchIsolationLevel(kgo.ReadUncommitted())) // overridden
	s.run(config)

	s.awaitCommits(9)
	if _, handled := s.journal(); !slices.Equal(slices.Sorted(slices.Values(offsetsOf(handled))), []int64{4, 5}) {
		t.Errorf("handled %v", offsetsOf(handled))
	}
}

func TestShutdownFinishesRunningWorkAndLeavesNothingBehind(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, "a", "a", "b")
	before := goleak.IgnoreCurrent()
	gate := newGate(t)
	m := s.run(s.config(s.route(func(ctx context.Context, _ message) error {
		if deadline, _ := ctx.Deadline(); ctx.Value(runKey{}) != "from Run" || time.Until(deadline) > 30*time.Second {
			t.Errorf("the context has value %v and deadline %s", ctx.Value(runKey{}), deadline)
		}
		return gate.wait(ctx)
	})))
	s.awaitJournal(2, 0)
	m.cancel()
	m.awaitHealth("stopping", func(h keepup.Health) bool { return h.Live && !h.Ready })
	gate.open()
	m.stop()
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/twmb/franz-go/pkg/kfake.(*group).manage"))

	s.awaitNote(func(n *wire.Note) bool { return n.Offset == 1 && n.DoneCount == 1 })
	if m.Health().Live || m.Run(t.Context()) == nil {
		t.Error("a stopped consumer is live, or runs again")
	}
	s.run(s.config(s.route(nil)))
	s.expectEachOnceInOrder(3)
}
