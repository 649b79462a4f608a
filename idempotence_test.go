package keepup_test

import (
	"context"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Before Kafka 2.8, Write on a topic does not allow an idempotent producer, and the broker refuses it an id.
func TestMissingIdempotentWriteIsFoundAtTheStart(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, "a")
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	config := s.config(s.route(func(context.Context, message) error { return keepup.Permanent(errDown) }))

	err := s.run(config).awaitEnd()
	if err == nil || !strings.Contains(err.Error(), "IdempotentWrite ACL") || !strings.Contains(err.Error(), "kgo.DisableIdempotentWrite") {
		t.Fatalf("Run returned %v", err)
	}

	config.Client = append(config.Client, kgo.DisableIdempotentWrite())
	s.run(config)
	s.awaitCommits(1)
	s.expectDeadLetters("a")
}

// awaitEnd returns the result of a Run that should end by itself.
func (m *member) awaitEnd() error {
	m.t.Helper()
	m.awaitHealth("Run to return", func(h keepup.Health) bool { return !h.Live })
	return m.result()
}
