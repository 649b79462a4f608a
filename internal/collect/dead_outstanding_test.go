package collect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// entry is a ledger's record for some offsets of a topic's partition 0.
func entry(t *testing.T, kafka *testbed.Cluster, dlt string, from, to int64) *kgo.Record {
	topics, err := kafka.Admin.ListTopics(t.Context(), dlt)
	if err != nil {
		t.Fatal(err)
	}
	e := ledger.NewEntry(topics[dlt].ID, ledger.Settlement{Status: ledger.Replayed})
	e.Add(0, from, to-1)
	key, value, err := e.Encode(testbed.Name("entry"))
	if err != nil {
		t.Fatal(err)
	}
	return &kgo.Record{Topic: ledger.TopicFor(dlt), Key: key, Value: value}
}

func (s swept) outstanding(group string) string {
	d := s.group(group).Detail.DeadLetters[0]
	o := d.Outstanding
	if o == nil {
		return "unknown: " + d.OutstandingReason
	}
	hours := -1
	if o.OldestSeconds != nil {
		hours = int(*o.OldestSeconds / 3600)
	}
	return fmt.Sprintf("%d own, %d unattributed, %d unread, %dh", o.Own, o.Unattributed, o.Unread, hours)
}

func (s swept) expectOutstanding(group, want string) {
	s.t.Helper()
	if got := s.outstanding(group); !strings.HasPrefix(got, want) {
		s.t.Errorf("got %s, want %s", got, want)
	}
}

// sweepUntilDue makes the collector look for topics again.
func (p *probe) sweepUntilDue() swept {
	p.Age(time.Minute)
	return p.sweep()
}

func TestOutstandingFollowsTheLedgerAndRetention(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, shipping, billing := kafka.Topic(1), testbed.Name("shipping"), testbed.Name("billing")
	dlt := topic + "-dlt"
	kafka.CreateTopic(dlt, 2)
	kafka.Commit(shipping, topic, 0)
	kafka.Commit(billing, topic, 0)
	letters := slices.Concat(deadLetters(topic, shipping, 10), deadLetters(topic, billing, 4), records(dlt, 1, 1, ago(0)))
	letters[0].Timestamp, letters[1].Timestamp = ago(5*time.Hour), ago(2*time.Hour)
	kafka.Produce(letters...)
	kafka.Begin(deadLetters(topic, shipping, 3)...).End(kgo.TryAbort)

	probe := monitor(t, kafka, shipping, billing)
	s := probe.sweep()
	s.expectOutstanding(shipping, "10 own, 1 unattributed, 0 unread, 5h")
	s.expectOutstanding(billing, "4 own, 1 unattributed, 0 unread, 0h")

	kafka.CreateTopic(ledger.TopicFor(dlt), 1, "cleanup.policy=compact")
	kafka.Produce(entry(t, kafka, dlt, 0, 1), entry(t, kafka, dlt, 8, 12))
	kafka.Begin(entry(t, kafka, dlt, 0, 14)).End(kgo.TryAbort)
	s = probe.sweepUntilDue()
	s.expectOutstanding(shipping, "7 own, 1 unattributed, 0 unread, 2h")
	s.expectOutstanding(billing, "2 own, 1 unattributed")
	monitor(t, kafka, shipping).sweep().expectOutstanding(shipping, "7 own, 1 unattributed, 0 unread, 2h")

	var start kadm.Offsets
	start.AddOffset(dlt, 0, 5, -1)
	if _, err := kafka.Admin.DeleteRecords(t.Context(), start); err != nil {
		t.Fatal(err)
	}
	probe.sweep().expectOutstanding(shipping, "3 own, 1 unattributed, 0 unread, 0h")
	probe.sent() // the errors of those that are left have been counted again, once
	probe.sweep()
	probe.expectNone(kmsg.Fetch)
}

func TestOutstandingIsUnknownWithoutItsLedger(t *testing.T) {
	kafka := testbed.Fake(t)
	probe, topic, group := watchDeadLetters(t, kafka)
	dlt, name := topic+"-dlt", ledger.TopicFor(topic+"-dlt")
	probe.sweep().expectOutstanding(group, "0 own, 0 unattributed, 0 unread, -1h")
	kafka.Produce(deadLetters(topic, group, 5)...)
	kafka.CreateTopic(name, 1)
	kafka.Produce(entry(t, kafka, dlt, 0, 2))
	newProbe(t, kafka.Client, neverReading(group)).sweep().expectOutstanding(group, "unknown: no record is read")

	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: name, Err: kerr.KafkaStorageError})
	probe.sweepUntilDue().expectOutstanding(group, "unknown: its ledger cannot be read")
	probe.sweep().expectOutstanding(group, "3 own")

	kafka.Produce(&kgo.Record{Topic: name, Key: []byte("keepup/x"), Value: []byte(`{"version":2}`)})
	probe.sweep().expectOutstanding(group, "unknown: its ledger cannot be read: the entry at offset 1: it has version 2")
	if _, err := kafka.Admin.DeleteTopic(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	probe.sweep().expectOutstanding(group, "5 own")
	if _, err := kafka.Admin.DeleteTopic(t.Context(), dlt); err != nil {
		t.Fatal(err)
	}
	probe.sweepUntilDue().expectOutstanding(group, "0 own, 0 unattributed, 0 unread")
}

func TestDeniedLedgerIsNamed(t *testing.T) {
	kafka := testbed.Secure(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.CreateTopic(topic+"-dlt", 1)
	kafka.Commit(group, topic, 0)
	user := kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(topic), testbed.ReadTopic(topic+"-dlt"))
	newProbe(t, user.Client, monitoring(group)).sweep().expectOutstanding(group, "unknown: Read is denied on "+ledger.TopicFor(topic+"-dlt"))
}

func TestLargeBacklogIsCountedInBoundedSteps(t *testing.T) {
	kafka := testbed.Fake(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	dlt := topic + "-dlt"
	const partitions, runsEach = 32, 1024
	kafka.CreateTopic(dlt, partitions)
	kafka.CreateTopic(ledger.TopicFor(dlt), 1)
	kafka.Commit(group, topic, 0)
	var letters []*kgo.Record
	for range 2 * runsEach { // no two neighbours are alike
		letters = append(letters, deadLetter(topic, group, "failed"), deadLetter(topic, "other", "failed"))
	}
	kafka.Produce(withRandomValues(letters, 1000)...)

	probe := monitor(t, kafka, group)
	count := func() lag.Outstanding { return *probe.sweep().group(group).Detail.DeadLetters[0].Outstanding }
	count()
	full := count()
	if again := count(); full.Own < runsEach/2 || full.Own > runsEach || again.Own != full.Own || 2*full.Own+full.Unread < 4*runsEach-1 {
		t.Errorf("got %+v and then %+v", full, again)
	}
	kafka.Produce(entry(t, kafka, dlt, 0, 4*runsEach-100))
	probe.sweep().expectOutstanding(group, "50 own, 0 unattributed, 0 unread")
}
