package keepup_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/wire"
)

var (
	errDown     = errors.New("database is down")
	quickProbes = keepup.Breaker{Backoff: time.Millisecond, MaxBackoff: 5 * time.Millisecond}
)

func TestResultTable(t *testing.T) {
	for name, c := range map[string]struct {
		fail     func(context.Context) error
		attempts int
		message  string
	}{
		"error":     {func(context.Context) error { return errDown }, 4, "database is down"},
		"time-out":  {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, 4, "deadline exceeded"},
		"panic":     {func(context.Context) error { panic("boom") }, 4, "panic: boom"},
		"goexit":    {func(context.Context) error { runtime.Goexit(); return nil }, 4, "Goexit"},
		"permanent": {func(context.Context) error { return fmt.Errorf("wrapped: %w", keepup.Permanent(errDown)) }, 1, "wrapped: database is down"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, "a", "a")
			route := s.route(func(ctx context.Context, m message) error {
				if m.Offset == 0 {
					return c.fail(ctx)
				}
				return nil
			})
			route.Timeout = 20 * time.Millisecond
			config := s.config(route)
			config.Concurrency = 1
			s.run(config)

			s.awaitCommits(2)
			calls, _ := s.journal()
			if want := append(make([]int64, c.attempts), 1); !slices.Equal(offsetsOf(calls), want) || calls[c.attempts-1].Attempt != c.attempts {
				t.Errorf("calls %v, want %v", offsetsOf(calls), want)
			}
			dead := s.deadLetters()
			if len(dead) != 1 || header(dead[0], "keepup-dlt-attempts") != fmt.Sprint(c.attempts) ||
				!strings.Contains(header(dead[0], "kafka_dlt-exception-message"), c.message) ||
				strings.Contains(header(dead[0], "kafka_dlt-exception-stacktrace"), "failure_test.go") != (name == "panic") {
				t.Errorf("dead letters: %+v", dead)
			}
		})
	}
}

func TestDecoding(t *testing.T) {
	s := newStage(t, 1)
	s.Produce(&kgo.Record{Topic: s.topic, Value: []byte(`{"ID":7}`)}, &kgo.Record{Topic: s.topic, Value: []byte(`{`)}, &kgo.Record{Topic: s.topic})
	type order struct{ ID int }
	var decodes atomic.Int64
	decode := func(ctx context.Context, value []byte) (order, error) {
		if decodes.Add(1) <= 10 {
			return order{}, keepup.Unavailable(errors.New("the registry is down"), time.Millisecond)
		}
		return keepup.JSON[order](ctx, value)
	}
	got := make(chan keepup.Message[order], 10)
	s.run(s.config(keepup.Route{Topic: s.topic, Order: keepup.ByPartition, Handler: keepup.Each(decode, func(_ context.Context, m keepup.Message[order]) error {
		got <- m
		return nil
	})}))

	s.awaitCommits(3)
	if first, second := <-got, <-got; first.Data.ID != 7 || first.Attempt != 1 || first.Tombstone || !second.Tombstone || len(got) > 0 || decodes.Load() != 12 {
		t.Errorf("got %+v and %+v after %d decodes", first, second, decodes.Load())
	}
	if dead := s.deadLetters(); len(dead) != 1 || header(dead[0], "keepup-dlt-attempts") != "1" || header(dead[0], "kafka_dlt-exception-fqcn") != "*json.SyntaxError" {
		t.Errorf("dead letters: %+v", dead)
	}
}

func TestUnavailablePausesAndSpendsNoAttempt(t *testing.T) {
	for _, private := range []bool{false, true} {
		s := newStage(t, 1)
		s.send(0, cycle(50, 5)...)
		var recovered atomic.Bool
		config := s.config(s.route(func(_ context.Context, m message) error {
			if m.Attempt != 1 {
				t.Errorf("attempt %d", m.Attempt)
			}
			if !recovered.Load() {
				return keepup.Unavailable(errDown, 10*time.Millisecond)
			}
			return nil
		}))
		config.PrivateNotes = private
		m := s.run(config)

		s.awaitJournal(50, 0)
		pause := s.awaitNote(func(n *wire.Note) bool { return n.Pause != nil }).Pause
		if pause.Reason != wire.Unavailable || (pause.Error == "") != private || time.Since(pause.Since) > time.Minute {
			t.Errorf("private %v: pause %+v", private, pause)
		}
		awaitEvent(m, func(e keepup.PauseEvent) bool {
			return e.Reason == keepup.PausedUnavailable && e.LastError == errDown.Error()
		})
		recovered.Store(true)
		s.expectEachOnceInOrder(50)
		s.awaitNote(func(n *wire.Note) bool { return n.Pause == nil })
	}
}

func TestHandlerThatIgnoresItsContext(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "a", "a", "b")
	gate := newGate(t)
	route := s.route(func(_ context.Context, m message) error {
		if m.Offset == 0 {
			<-gate.opened
		}
		return nil
	})
	route.Timeout = 10 * time.Millisecond
	m := s.run(s.config(route))

	awaitEvent(m, func(e keepup.StuckEvent) bool { return e.Offset == 0 })
	s.awaitNote(func(n *wire.Note) bool { return n.Blocked != nil && n.Blocked.Reason == wire.Stuck && n.DoneCount == 1 })
	if calls, _ := s.journal(); len(calls) != 2 || m.Health().Live {
		t.Errorf("calls %v, health %+v", offsetsOf(calls), m.Health())
	}
	gate.open()
	s.expectEachOnceInOrder(3)
	m.awaitHealth("live again", func(h keepup.Health) bool { return h.Live })
}

func TestOutageDoesNotEmptyTheTopic(t *testing.T) {
	const records, outageCalls = 500, 60
	for name, c := range map[string]struct {
		keys     int
		order    keepup.Order
		mostDead int
	}{
		"many keys":    {records, keepup.ByKey, 0},
		"one key":      {1, keepup.ByKey, outageCalls / 4},
		"by partition": {records, keepup.ByPartition, outageCalls / 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 2)
			s.send(0, cycle(records, c.keys)...)
			s.send(1, cycle(records, c.keys)...)
			var calls atomic.Int64
			pausedSeen := newGate(t)
			route := s.route(func(ctx context.Context, _ message) error {
				switch call := calls.Add(1); {
				case call == outageCalls:
					_ = pausedSeen.wait(ctx)
					return errDown
				case call < outageCalls:
					return errDown
				}
				return nil
			})
			route.Order, route.Breaker = c.order, quickProbes
			config := s.config(route)
			config.Concurrency = 16
			m := s.run(config)

			awaitEvent(m, func(e keepup.PauseEvent) bool { return e.Reason == keepup.PausedBreakerOpen })
			pausedSeen.open()
			s.awaitCommits(records, records)
			_, handled := s.journal()
			if dead := len(s.deadLetters()); dead > c.mostDead || dead+len(handled) != 2*records {
				t.Errorf("%d dead letters and %d handled", dead, len(handled))
			}
		})
	}
}

func TestRunOfBadRecordsDrains(t *testing.T) {
	for name, order := range map[string]keepup.Order{"by key": keepup.ByKey, "by partition": keepup.ByPartition} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, cycle(200, 200)...)
			route := s.route(func(_ context.Context, m message) error {
				if m.Offset < 40 {
					return errors.New("bad record")
				}
				return nil
			})
			route.Order, route.Breaker = order, quickProbes
			s.run(s.config(route))

			s.awaitCommits(200)
			if _, handled := s.journal(); len(handled) != 160 || len(s.deadLetters()) != 40 {
				t.Errorf("%d handled, %d dead", len(handled), len(s.deadLetters()))
			}
		})
	}
}

func TestWhatNeverOpensTheBreaker(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		disabled bool
	}{"permanent errors": {keepup.Permanent(errDown), false}, "anything, when it is off": {errDown, true}} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, cycle(200, 200)...)
			route := s.route(func(context.Context, message) error { return c.err })
			route.Breaker = keepup.Breaker{Disabled: c.disabled, Backoff: time.Hour}
			s.run(s.config(route))

			s.awaitCommits(200)
			if dead := len(s.deadLetters()); dead != 200 {
				t.Errorf("%d dead letters", dead)
			}
		})
	}
}

func TestBadDeploy(t *testing.T) {
	for name, c := range map[string]struct {
		block bool
		dead  int
	}{"dead letter": {false, 100}, "block": {true, 17}} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, cycle(100, 100)...)
			var mended atomic.Bool
			decode := func(ctx context.Context, value []byte) (any, error) {
				if mended.Load() {
					return value, nil
				}
				return keepup.JSON[any](ctx, value)
			}
			config := s.config(keepup.Route{Topic: s.topic, BlockOnBadDeploy: c.block, Breaker: quickProbes,
				Handler: keepup.Each(decode, func(context.Context, keepup.Message[any]) error { return nil })})
			config.Concurrency = 1 // so that no call from before the mend ends after it
			m := s.run(config)

			awaitEvent(m, func(e keepup.BadDeployEvent) bool { return !e.Ended })
			m.awaitProblem("fails to decode")
			if c.block {
				s.awaitNote(func(n *wire.Note) bool { return n.Pause != nil && n.Pause.Reason == wire.BadDeploy })
				mended.Store(true)
				awaitEvent(m, func(e keepup.BadDeployEvent) bool { return e.Ended })
			}
			s.awaitCommits(100)
			if dead := len(s.deadLetters()); dead != c.dead {
				t.Errorf("%d dead letters, want %d", dead, c.dead)
			}
		})
	}
}
