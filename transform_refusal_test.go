package keepup_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func incompressible(size int) []byte {
	noise := make([]byte, size)
	rand.Read(noise)
	return noise
}

// padded makes the key "huge" too large for a topic of 4,000 bytes, and a few of any others together.
func padded(_ context.Context, m message, o *keepup.Output) error {
	if o.Value = append(o.Value, incompressible(1000)...); string(m.Key) == "huge" {
		o.Value = append(o.Value, incompressible(8000)...)
	}
	return nil
}

func (s *stage) setConfig(topic, name, value string) {
	s.t.Helper()
	if _, err := s.Admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic); err != nil {
		s.t.Fatal(err)
	}
}

func TestOutputThatIsTooLargeIsDeadLetteredAlone(t *testing.T) {
	t.Parallel()
	eachTransactionVersion(t, func(t *testing.T, options ...kgo.Opt) {
		p := newPipeline(t, testbed.Kafka(t), 1, "max.message.bytes=4000")
		keys := cycle(40, 3)
		keys[5], keys[30] = "huge", "huge"
		p.send(0, keys...)
		config := p.config(p.transform(padded))
		config.Client = append(config.Client, options...)
		m := p.run(config)
		p.awaitCommits(40)
		p.expectOutputs([]int64{40}, nameOf(0, 5), nameOf(0, 30))
		letter := p.expectDeadLetters("huge", "huge")[0]
		if cause := header(letter, "kafka_dlt-exception-message"); string(letter.Value) != "value" || !strings.Contains(cause, p.out+`": MESSAGE_TOO_LARGE`) {
			t.Errorf("the dead letter is %q, for %q", letter.Value, cause)
		}
		awaitEvent(m, func(e keepup.DeadLetterEvent) bool { return e.Offset == 30 })
	})
}

func TestOutputWithNoKeyForACompactedTopic(t *testing.T) {
	t.Parallel()
	testbed.NeedApache(t, "kfake takes such a record")
	p := newPipeline(t, testbed.Kafka(t), 1, "cleanup.policy=compact")
	p.send(0, "a", "b", "keyless", "c", "d", "e")
	p.run(p.config(p.transform(func(_ context.Context, m message, o *keepup.Output) error {
		if m.Offset == 2 {
			o.Key = nil
		}
		return nil
	})))
	p.awaitCommits(6)
	p.expectOutputs([]int64{6}, nameOf(0, 2))
	p.expectDeadLetters("keyless")
}

func TestRefusedOutputUnderBlockHoldsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 2, "max.message.bytes=4000")
	p.send(0, "a", "huge", "b")
	config := p.config(p.transform(padded))
	config.Routes[0].OnFailure = keepup.Block
	m := p.run(config)
	m.awaitProblem("offset 1 is held up (output_refused)")
	p.awaitNote(func(n *wire.Note) bool {
		return n.Blocked != nil && strings.Contains(n.Blocked.Error, "MESSAGE_TOO_LARGE")
	})
	p.send(1, "c", "d")
	p.awaitCommits(1, 2)

	p.setConfig(p.out, "max.message.bytes", "100000")
	p.awaitCommits(3, 2)
	p.expectOutputs([]int64{3, 2})
	m.awaitHealth("no problem", func(h keepup.Health) bool { return len(h.Problems) == 0 })
}

func TestOutputForAnUnusableTopicFailsItsRecord(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Secure(t), 1)
	missing, hidden, readOnly := testbed.Name("missing"), p.Topic(1), p.Topic(1)
	p.CreateTopic(p.topic+"-dlt", 1)
	topics := map[string]string{"empty": "", "hidden": hidden, "missing": missing, "read-only": readOnly}
	p.send(0, "a", "empty", "hidden", "missing", "read-only", "b")
	config := p.config(p.transform(func(_ context.Context, m message, o *keepup.Output) error {
		if topic, ok := topics[string(m.Key)]; ok {
			o.Topic = topic
		}
		return nil
	}))
	config.InstanceID, config.Routes[0].Breaker.Disabled = "one", true
	config.Client = append(config.Client, p.User(append(p.grants(p.group+"/one"), testbed.ReadTopic(readOnly), testbed.DescribeTopic(missing),
		testbed.Grant{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTopic, Name: p.topic + "-dlt"})...).Options()...)
	p.run(config)
	p.awaitCommits(6)
	p.expectOutputs([]int64{6}, nameOf(0, 1), nameOf(0, 2), nameOf(0, 3), nameOf(0, 4))
	letters := p.expectDeadLetters("empty", "hidden", "missing", "read-only")
	for i, want := range []string{"no topic name", "lacks the Write ACL", "does not exist", "lacks the Write ACL"} {
		if got := header(letters[i], "kafka_dlt-exception-message"); !strings.Contains(got, want) {
			t.Errorf("%s failed with %q, want %q", letters[i].Key, got, want)
		}
	}
}

func TestOutputTopicThatIsDeletedOpensTheBreakerUntilItIsBack(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1)
	p.send(0, "first")
	config := p.config(p.transform(nil))
	config.Routes[0].Breaker.Backoff, config.Routes[0].OnFailure = quickRetry.MaxBackoff, keepup.Block
	m := p.run(config)
	p.awaitCommits(1)
	p.expectOutputs([]int64{1})
	if _, err := p.Admin.DeleteTopic(t.Context(), p.out); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		if topics, err := kadm.NewClient(p.Client()).ListTopics(t.Context()); err != nil || topics.Has(p.out) {
			return fmt.Errorf("the topic is still there: %w", err)
		}
		return nil
	})
	p.send(0, cycle(20, 20)...)
	m.awaitProblem(fmt.Sprintf("paused (breaker_open): output to %q: it does not exist", p.out))
	p.awaitCommits(1)

	p.Admin = kadm.NewClient(p.Client())
	p.CreateTopic(p.out, 2)
	p.awaitCommits(21)
	p.expectOutputs([]int64{21}, nameOf(0, 0))
}

func TestTopicsThatRefuseWritesDespiteTheirMetadata(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Fake(t), 2)
	closed := p.Topic(1)
	deny := func(topic string) *kfake.FaultHandle {
		return p.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	}
	deny(closed)
	deadLetters := deny(p.topic + "-dlt")
	p.send(0, "a", "astray", "b")
	p.send(1, "c", "d")
	m := p.run(p.config(p.transform(func(_ context.Context, m message, o *keepup.Output) error {
		if string(m.Key) == "astray" {
			o.Topic = closed
		}
		return nil
	})))
	m.awaitProblem("offset 1 is held up (dead_letter_refused)")
	awaitEvent(m, func(e keepup.DeadLetterEvent) bool { return e.Err != nil })
	p.awaitCommits(1, 2)

	deadLetters.Remove()
	p.awaitCommits(3, 2)
	p.expectOutputs([]int64{3, 2}, nameOf(0, 1))
	p.expectDeadLetters("astray")
}
