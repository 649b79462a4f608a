package keepup_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// expiring is a context whose deadline passes when the test says so.
type expiring struct {
	context.Context
	expired *gate
}

func (e expiring) Done() <-chan struct{} { return e.expired.opened }

func (e expiring) Err() error {
	if e.expired.isOpen() {
		return context.DeadlineExceeded
	}
	return nil
}

func TestStopByDeadlineReportsNoError(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "a")
	deadline := newGate(t)
	config := s.config(s.route(nil))
	config.Observers = []keepup.Observer{{
		OnError: func(e keepup.ErrorEvent) { t.Errorf("reported %v", e.Err) },
		OnCommit: func(e keepup.CommitEvent) {
			if e.Offsets[keepup.TopicPartition{Topic: s.topic}] == 1 {
				deadline.open()
			}
		},
	}}
	consumer, err := keepup.New(config)
	if err != nil {
		t.Fatal(err)
	}
	if err := consumer.Run(expiring{context.Background(), deadline}); err != nil {
		t.Error(err)
	}
}

// Every step of this shutdown uses all its time: a call never returns, and the coordinator never answers.
func TestSlowestShutdownFitsInKubernetesGracePeriod(t *testing.T) {
	t.Parallel()
	const gracePeriod, defaultDrain = 30 * time.Second, 20 * time.Second
	s := stageOn(t, testbed.Fake(t), 1)
	hung := newGate(t)
	config := s.config(s.route(func(_ context.Context, m message) error {
		if m.Offset == 0 {
			<-hung.opened
		}
		return nil
	}))
	config.DrainTimeout = time.Millisecond
	m := s.run(config)
	s.awaitCommits(0)
	s.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		return nil, nil, slices.Contains([]kmsg.Key{kmsg.OffsetCommit, kmsg.LeaveGroup}, kmsg.Key(request.Key()))
	})
	s.send(0, "a", "b")
	s.awaitJournal(2, 1)

	started := time.Now()
	m.stop()
	if took := time.Since(started); defaultDrain+took >= gracePeriod {
		t.Errorf("the shutdown took %v beyond its drain", took)
	}
	awaitEvent(m, func(e keepup.CommitEvent) bool { return e.Err != nil })
}
