package keepup_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// everyKindOfHandler makes a handler of each kind from one function.
func everyKindOfHandler(t *testing.T, test func(t *testing.T, handler func(func(message) error) keepup.Handler)) {
	for name, handler := range map[string]func(func(message) error) keepup.Handler{
		"each": func(handle func(message) error) keepup.Handler {
			return keepup.Each(keepup.Raw, func(_ context.Context, m message) error { return handle(m) })
		},
		"batch": func(handle func(message) error) keepup.Handler {
			return keepup.Batch(keepup.Raw, func(_ context.Context, batch []message) error {
				results := keepup.BatchError{}
				for i, m := range batch {
					results[i] = handle(m)
				}
				return results
			})
		},
		"transform": func(handle func(message) error) keepup.Handler {
			return keepup.Transform(keepup.Raw, func(_ context.Context, m message) ([]keepup.Output, error) { return nil, handle(m) })
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, handler) })
	}
}

func TestHandOffKeepsTheRecordAndItsOrigin(t *testing.T) {
	t.Parallel()
	everyKindOfHandler(t, func(t *testing.T, handler func(func(message) error) keepup.Handler) {
		s, g := newStage(t, 1), newGate(t)
		slow := stageOn(t, s.Cluster, 3)
		for i, key := range []string{"long", "short", "long", "long"} {
			s.Produce(&kgo.Record{Topic: s.topic, Key: []byte(key), Value: fmt.Append(nil, i), Headers: []kgo.RecordHeader{{Key: "own", Value: []byte("kept")}}})
		}
		origins := make([]keepup.Origin, 4)
		m := s.run(s.config(slow.route(func(ctx context.Context, _ message) error { return g.wait(ctx) }),
			keepup.Route{Topic: s.topic, OnFailure: keepup.Block, Handler: handler(func(m message) error {
				if origins[m.Offset] = m.Origin; string(m.Key) == "long" {
					return fmt.Errorf("too long: %w", keepup.HandOff(slow.topic))
				}
				return nil
			})}))
		s.awaitCommits(4) // while the long work has not ended

		g.open()
		slow.awaitJournal(3, 3)
		m.stop()
		_, handled := slow.journal()
		for i, offset := range []int{0, 2, 3} {
			got := handled[i]
			if own, _ := got.Header("own"); got.Origin != origins[offset] || string(got.Data) != fmt.Sprint(offset) || string(own) != "kept" || len(got.Headers) != 1 || got.Replays != 0 {
				t.Errorf("offset %d from %v arrived as %+v", offset, origins[offset], got)
			}
		}
		if events := eventsOf[keepup.DeadLetterEvent](m); len(events) > 0 {
			t.Errorf("hand-offs were reported as dead letters: %+v", events)
		}
	})
}

func TestHandOffThatIsRefusedIsDeadLettered(t *testing.T) {
	t.Parallel()
	everyKindOfHandler(t, func(t *testing.T, handler func(func(message) error) keepup.Handler) {
		s := newStage(t, 1)
		small := s.Topic(1, "max.message.bytes=2000")
		topics := map[string]string{"fits": small, "huge": small, "loop": s.topic, "missing": testbed.Name("missing")}
		s.Produce(&kgo.Record{Topic: s.topic, Key: []byte("huge"), Value: incompressible(4000)})
		s.send(0, "fits", "loop", "missing")
		s.run(s.config(keepup.Route{Topic: s.topic, Retry: quickRetry, Breaker: keepup.Breaker{Disabled: true},
			Handler: handler(func(m message) error { return keepup.HandOff(topics[string(m.Key)]) })}))
		s.awaitCommits(4)
		for _, letter := range s.expectDeadLetters("huge", "loop", "missing") {
			want := map[string]string{"huge": "MESSAGE_TOO_LARGE", "loop": "would loop", "missing": "does not exist"}[string(letter.Key)]
			if got := header(letter, "kafka_dlt-exception-message"); !strings.Contains(got, want) {
				t.Errorf("%s failed with %q, want %q", letter.Key, got, want)
			}
		}
		if taken := s.readCommitted(small); len(taken) != 1 || string(taken[0].Key) != "fits" {
			t.Errorf("the topic took %v", taken)
		}
	})
}

func TestHandOffIsNotCommittedBeforeTheBrokerHasIt(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	slow := s.Topic(1)
	fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: slow, Err: kerr.UnknownServerError, Count: -1})
	s.send(0, "short", "long")
	m := s.run(s.config(s.route(func(_ context.Context, m message) error {
		if m.Offset == 1 {
			return keepup.HandOff(slow)
		}
		return nil
	})))
	m.awaitProblem("offset 1 is held up (output_refused)")
	s.awaitCommits(1)
	fault.Remove()
	s.awaitCommits(2)
	if taken := s.read(slow); len(taken) != 1 {
		t.Errorf("the topic took %v", taken)
	}
}

func TestHandOffHeaderCountsOnlyWhereItWasWrittenAndWhole(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	origin := keepup.Origin{TopicID: [16]byte{15: 0xab}, Partition: 3, Offset: 77}
	const stored = "/000000000000000000000000000000ab/3/77"
	for _, value := range []string{s.topic + stored, "other" + stored, s.topic + stored + "x", s.topic + "/zz/3/77", ""} {
		s.Produce(&kgo.Record{Topic: s.topic, Key: []byte("key"), Headers: []kgo.RecordHeader{{Key: "keepup-handoff", Value: []byte(value)}}})
	}
	s.run(s.config(s.route(nil)))
	s.awaitJournal(5, 5)
	_, handled := s.journal()
	if handled[0].Origin != origin || slices.ContainsFunc(handled[1:], func(m message) bool { return m.Origin.Offset != m.Offset || len(m.Headers) > 0 }) {
		t.Errorf("handled %+v", handled)
	}
}
