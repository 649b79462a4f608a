package collect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func deadLetter(source, group, message string) *kgo.Record {
	return &kgo.Record{
		Topic: source + "-dlt", Value: []byte("payload"),
		Headers: wire.DeadLetterHeaders([]kgo.RecordHeader{}, wire.DeadLetter{Topic: source, Group: group, ErrorType: "NotFound", Error: message}),
	}
}

func deadLetters(source, group string, n int) (all []*kgo.Record) {
	for i := range n {
		all = append(all, deadLetter(source, group, fmt.Sprintf("no order %d for c-%dx", i, 7*i)))
	}
	return all
}

const noOrder = "NotFound: no order # for #"

func (s swept) expectDeadLetters(group string, want ...lag.DeadLetters) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.group(group).Detail.DeadLetters, cmpopts.IgnoreFields(lag.DeadLetters{}, "Outstanding", "OutstandingReason")); diff != "" {
		s.t.Errorf("dead letters of %s:\n%s", group, diff)
	}
}

func TestDeadLettersGoToTheGroupThatTheyName(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, shipping, billing, retrier := kafka.Topic(1), testbed.Name("shipping"), testbed.Name("billing"), testbed.Name("retrier")
	dlt := topic + "-dlt"
	kafka.CreateTopic(dlt, 2)
	kafka.Produce(deadLetters(topic, shipping, 50)...) // before anyone watched
	for _, group := range []string{shipping, billing, retrier} {
		kafka.Commit(group, topic, 0)
	}
	kafka.Commit(retrier, dlt, 0)
	probe := monitor(t, kafka, shipping, billing, retrier)
	probe.sweep().expectDeadLetters(shipping, lag.DeadLetters{Topic: dlt, TopError: noOrder})

	kafka.Begin(deadLetters(topic, shipping, 3)...).End(kgo.TryCommit)
	kafka.Begin(deadLetters(topic, shipping, 20)...).End(kgo.TryAbort)
	kafka.Produce(slices.Concat(records(dlt, 1, 2, ago(0)), deadLetters(topic, "stranger", 9), []*kgo.Record{
		deadLetter(topic, shipping, "rare"), deadLetter(topic, shipping, "rare"), deadLetter(topic, billing, "card declined"),
		{Topic: dlt, Headers: []kgo.RecordHeader{{Key: "__streams.errors.topic", Value: []byte("read-by-none")}}},
	})...)
	open := kafka.Begin(deadLetters(topic, shipping, 1)...)
	s := probe.sweep()
	s.expectDeadLetters(shipping, lag.DeadLetters{Topic: dlt, Own: 5, Unattributed: 2, TopError: noOrder})
	s.expectDeadLetters(billing, lag.DeadLetters{Topic: dlt, Own: 1, Unattributed: 2, TopError: "NotFound: card declined"})
	s.expectDeadLetters(retrier, lag.DeadLetters{Topic: dlt})
	if strings.Contains(s.encoded(), "payload") {
		t.Error("a value is in the snapshot")
	}

	open.End(kgo.TryCommit)
	probe.Reconnect(kafka.Client(kgo.WithHooks(probe)))
	probe.sweep()
	probe.sent()
	probe.sweep().expectDeadLetters(shipping, lag.DeadLetters{Topic: dlt, Own: 6, Unattributed: 2, TopError: noOrder})
	probe.expectNone(kmsg.Fetch)
}

func TestNewDeadLetterTopicCountsFromItsStart(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, byName, byConfig := kafka.Topic(1), testbed.Name("group"), "connect-"+testbed.Name("sink")
	kafka.Commit(byName, topic, 0)
	kafka.Commit(byConfig, topic, 0)
	configured := testbed.Name("failures")
	options := monitoring(byName, byConfig)
	options.DeadLetterTopics = func(group string) []string { return map[string][]string{byConfig: {configured}}[group] }
	probe := newProbe(t, kafka.Client, options)
	s := probe.sweep()
	s.expectDeadLetters(byName)
	s.expectDeadLetters(byConfig, lag.DeadLetters{Topic: configured, Reason: "the topic or partition does not exist"})

	kafka.CreateTopic(topic+".DLT", 1) // this fails if looking for it has created it
	kafka.CreateTopic(configured, 1)
	kafka.Produce(append(records(topic+".DLT", 0, 4, ago(0)), &kgo.Record{Topic: configured, Headers: []kgo.RecordHeader{
		{Key: "__connect.errors.connector.name", Value: []byte(strings.TrimPrefix(byConfig, "connect-"))},
		{Key: "__connect.errors.exception.class.name", Value: []byte("DataException")},
	}})...)
	for range 10 {
		s = probe.sweep()
	}
	s.expectDeadLetters(byName, lag.DeadLetters{Topic: topic + ".DLT", Unattributed: 4})
	s.expectDeadLetters(byConfig, lag.DeadLetters{Topic: configured, Own: 1, TopError: "DataException"})
}

func watchDeadLetters(t *testing.T, kafka *testbed.Cluster) (probe *probe, topic, group string) {
	topic, group = kafka.Topic(1), testbed.Name("group")
	kafka.CreateTopic(topic+"-dlt", 1)
	kafka.Commit(group, topic, 0)
	probe = monitor(t, kafka, group)
	probe.sweep()
	return probe, topic, group
}

func TestFloodOfDeadLettersIsReadWithinBounds(t *testing.T) {
	kafka := testbed.Kafka(t)
	probe, topic, group := watchDeadLetters(t, kafka)
	kafka.Produce(withRandomValues(deadLetters(topic, group, 5200), 1000)...)

	if got := probe.sweep().group(group).Detail.DeadLetters[0]; got.Own == 0 || got.Own >= 5000 || got.Reason == "" {
		t.Errorf("got %+v, want part of them and a reason", got)
	}
	probe.sweep()
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: topic + "-dlt", Own: 5000, Unattributed: 200, TopError: noOrder})
}

func TestDeadLettersThatCannotBeReadAreStillCounted(t *testing.T) {
	kafka := testbed.Fake(t)
	probe, topic, group := watchDeadLetters(t, kafka)
	dlt := topic + "-dlt"
	kafka.Produce(deadLetters(topic, group, 2)...)
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: dlt, Err: kerr.KafkaStorageError})
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: dlt, TopError: noOrder, Reason: "the broker answered KAFKA_STORAGE_ERROR"})
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: dlt, Own: 2, TopError: noOrder})

	kafka.Produce(deadLetters(topic, group, 3)...)
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: dlt, Err: kerr.KafkaStorageError, Count: -1})
	probe.sweep()
	probe.sweep()
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: dlt, Own: 2, Unattributed: 3, TopError: noOrder})
}

func TestUnreadDeadLettersDoNotCountForTheGroupThatConsumesThem(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, shipping, retrier := kafka.Topic(1), testbed.Name("shipping"), testbed.Name("retrier")
	dlt := topic + "-dlt"
	kafka.CreateTopic(dlt, 1)
	kafka.Commit(shipping, topic, 0)
	kafka.Commit(retrier, topic, 0)
	kafka.Commit(retrier, dlt, 0)
	probe := newProbe(t, kafka.Client, neverReading(shipping, retrier))
	probe.sweep()
	kafka.Produce(deadLetters(topic, shipping, 3)...)
	s := probe.sweep()
	s.expectDeadLetters(shipping, lag.DeadLetters{Topic: dlt, Unattributed: 3})
	s.expectDeadLetters(retrier, lag.DeadLetters{Topic: dlt})
	probe.expectNone(kmsg.Fetch)
}

func TestRecreatedDeadLetterTopicKeepsItsCount(t *testing.T) {
	kafka := testbed.Fake(t)
	probe, topic, group := watchDeadLetters(t, kafka)
	kafka.Produce(deadLetters(topic, group, 5)...)
	probe.sweep()
	if _, err := kafka.Admin.DeleteTopic(t.Context(), topic+"-dlt"); err != nil {
		t.Fatal(err)
	}
	kafka.CreateTopic(topic+"-dlt", 1)
	kafka.Produce(deadLetters(topic, group, 2)...)
	for range 10 {
		probe.sweep()
	}
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: topic + "-dlt", Own: 7, TopError: noOrder})
}
