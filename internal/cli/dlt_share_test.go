package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// orders writes records with a key, a value and a header to the start of partition 0.
func (o *office) orders(n int) {
	var all []*kgo.Record
	for i := range n {
		all = append(all, &kgo.Record{
			Topic: o.topic, Key: fmt.Append(nil, "key-", i), Value: fmt.Append(nil, "order ", i), Headers: []kgo.RecordHeader{header("trace", fmt.Sprint("t", i))},
		})
	}
	o.Produce(all...)
}

// shareLetter is what a broker writes for a share group by default: headers, and nothing of the record.
func (o *office) shareLetter(offset int) *kgo.Record {
	return &kgo.Record{Topic: o.dlt, Headers: []kgo.RecordHeader{
		header("__dlq.errors.topic", o.topic), header("__dlq.errors.partition", "0"), header("__dlq.errors.offset", fmt.Sprint(offset)),
		header("__dlq.errors.group", o.group), header("__dlq.errors.delivery.count", "1"), header("__dlq.errors.message", "Offset rejected by client."),
	}}
}

func expectOrder(t *testing.T, record *kgo.Record, number int) {
	t.Helper()
	got := fmt.Sprintf("%s, %s, %s=%s", record.Key, record.Value, record.Headers[0].Key, record.Headers[0].Value)
	if want := fmt.Sprintf("key-%d, order %[1]d, trace=t%[1]d", number); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (o *office) configureGroup(configs ...string) {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: o.group}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, resource)
	response, err := request.RequestWith(o.t.Context(), o.Client())
	o.check(err)
	o.check(kerr.ErrorForCode(response.Resources[0].ErrorCode))
}

// acknowledge takes so many records as a member of a share group, and answers each alike.
func (o *office) acknowledge(member *kgo.Client, n int, answer kgo.AckStatus) (taken []*kgo.Record) {
	ctx, cancel := context.WithTimeout(o.t.Context(), testbed.Patience)
	defer cancel()
	for len(taken) < n {
		member.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			record.Ack(answer)
			taken = append(taken, record)
		})
		o.check(ctx.Err())
	}
	o.check(member.FlushAcks(ctx))
	return taken
}

func TestShareGroupGetsItsRejectedRecordsBack(t *testing.T) {
	testbed.NeedApache(t, "only its brokers write a share group's dead letters")
	for _, copied := range []string{"false", "true"} {
		t.Run("copied="+copied, func(t *testing.T) {
			o := newOffice(t, testbed.Kafka(t), 1)
			o.topic = o.Topic(1) // with no other reader
			o.group = testbed.Name("share")
			o.dlt = testbed.Name("dlq.rejected") // only the group's setting leads to it
			o.CreateTopic(o.dlt, 1, "errors.deadletterqueue.group.enable=true")
			o.configureGroup("share.auto.offset.reset=earliest", "errors.deadletterqueue.topic.name="+o.dlt, "errors.deadletterqueue.copy.record.enable="+copied)
			o.orders(3)
			member := o.Client(kgo.ShareGroup(o.group), kgo.ConsumeTopics(o.topic), kgo.FetchMaxWait(100*time.Millisecond))
			o.acknowledge(member, 3, kgo.AckReject)

			server := o.watch()
			server.await(3, 0, "Offset rejected by client.")
			o.run("show").expect(0, "origin: "+o.topic+"/0 at offset 2, in group "+o.group, "key: key-2\nheader trace: t2\nvalue: order 2")
			o.run("replay", "--group", o.group, "--execute").expect(0, "Replayed 3 of 3")
			for i, record := range o.acknowledge(member, 3, kgo.AckAccept) {
				expectOrder(t, record, i)
			}
			server.await(0, 0, "")
		})
	}
}

func TestShareGroupsRecordIsTakenFromItsOriginOrStays(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.orders(4)
	withCopy := o.shareLetter(1)
	withCopy.Value = []byte("order 1")
	beforeItsRecord := o.shareLetter(3)
	beforeItsRecord.Timestamp = testbed.Ago(time.Hour)
	o.Produce(o.shareLetter(0), withCopy, o.shareLetter(2), beforeItsRecord, o.shareLetter(99))
	var start kadm.Offsets
	start.AddOffset(o.topic, 0, 2, -1)
	_, err := o.Admin.DeleteRecords(t.Context(), start)
	o.check(err)

	o.run("show").expect(0, "value: order 2", "it cannot be taken from its origin: retention has removed")
	o.run("replay", "--execute").expect(1, "Replayed 2 of 2", "3 dead letters had to stay",
		"retention has removed", "does not reach that offset", "is newer than its dead letter", "without the record's own headers")
	sent := o.expectRecords(o.topic, 4)[2:]
	if string(sent[0].Value) != "order 1" {
		t.Errorf("the copy was sent as %q", sent[0].Value)
	}
	expectOrder(t, sent[1], 2)
	o.expectCount(3)

	// Neither another destination nor a trip through a file sends a dead letter that has no record.
	other := o.Topic(1)
	file := o.file(o.run("export").expect(0, "the record is not filled in").stdout)
	o.run("replay", "--to", other, "--execute").expect(1, "nothing that can be replayed")
	o.run("replay", "--from-file", file, "--execute").expect(1, "nothing that can be replayed")
	o.expectRecords(other, 0)

	o.run("replay", "--allow-newer-origin", "--execute").expect(1, "Replayed 1 of 1")
	expectOrder(t, o.expectRecords(o.topic, 5)[4], 3)
}

func TestKeyPicksAShareGroupsLetterByItsRecord(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.orders(4)
	beforeItsRecord := o.shareLetter(3)
	beforeItsRecord.Timestamp = testbed.Ago(time.Hour)
	o.Produce(o.shareLetter(0), o.shareLetter(1), o.shareLetter(2), beforeItsRecord, o.shareLetter(99))

	o.expectCount(1, "--key", "key-1")
	o.run("replay", "--key", "key-1", "--execute").expect(0, "Replayed 1 of 1")
	expectOrder(t, o.expectRecords(o.topic, 5)[4], 1)
	o.run("discard", "--key", "key-2", "--reason", "test", "--execute").expect(0, "Discarded 1 dead letter")
	o.expectCount(3)

	// A newer record may be another one, so its key is the dead letter's only if the user says so.
	o.expectCount(0, "--key", "key-3")
	file := o.file(o.run("export").expect(0).stdout)
	o.run("replay", "--from-file", file, "--key", "key-3", "--allow-newer-origin", "--execute").expect(0, "Replayed 1 of 1")
	expectOrder(t, o.expectRecords(o.topic, 6)[5], 3)
}
