package cli_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestReplayIsADryRunAndThenExact(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 3)
	own := []kgo.RecordHeader{header("trace", "a"), {Key: "null"}, header("trace", "")}
	letter := o.letter(2, 81, "no order", own...)
	letter.Partition, letter.Key, letter.Value, letter.Timestamp = 0, []byte{}, nil, testbed.Ago(48*time.Hour)
	letter.Headers = append(letter.Headers, header("retry_topic-attempts", "\x00\x00\x00\x03"))
	o.Produce(letter)

	o.run("replay").expect(0, "would replay 1 dead letter", "1 to "+o.topic+", each to the partition that it came from", "meant for: "+o.group,
		"after any later ones for its key", "read_committed. That is not Java's default", "dry run. To replay, add --execute")
	if _, err := o.reader.Topic(t.Context(), ledger.TopicFor(o.dlt)); err == nil {
		t.Error("a dry run made the ledger")
	}
	o.expectRecords(o.topic, 0)

	started := testbed.Ago(0)
	o.run("replay", "--execute").expect(0, "Replayed 1 of 1")
	o.run("replay", "--execute", "--json").expect(0, `"replayed": 0`)
	got := o.expectRecords(o.topic, 1)[0]
	source, err := o.reader.Topic(t.Context(), o.topic)
	o.check(err)
	replay := wire.Replay{Topic: o.topic, Group: o.group, Origin: wire.Origin{TopicID: source.ID, Partition: 2, Offset: 81}, Count: 1}
	if diff := cmp.Diff([]any{int32(2), []byte{}, []byte(nil), wire.AppendReplay(own, replay)}, []any{got.Partition, got.Key, got.Value, got.Headers}); diff != "" {
		t.Error(diff)
	}
	if got.Timestamp.Before(started) {
		t.Errorf("it kept the timestamp %v", got.Timestamp)
	}
}

func TestEachRiskNeedsItsOwnFlag(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 2, "cleanup.policy=compact")
	billing := testbed.Name("billing")
	o.Commit(billing, o.topic, 0)
	letter := o.letter(0, 0, "no order", header("own", "x"))
	letter.Key, letter.Headers = []byte("cus-1"), append(letter.Headers, header("keepup-dlt-partitions", "1"))
	o.Produce(letter)

	flags := []string{"--allow-compacted", "--also-other-groups", "--repartition"}
	o.run("replay").expect(0, "is compacted", "also processed by: "+billing, "has 2 partitions, and had 1", "add "+strings.Join(flags, " ")+" --execute")
	for i, missing := range flags {
		o.run("replay", "--execute", flags[(i+1)%3], flags[(i+2)%3]).expect(2, "nothing was sent: to go ahead, add "+missing+"\n")
	}
	o.expectRecords(o.topic, 0)
	o.run("replay", append(flags, "--execute", "--partitioner", "crc32")...).expect(0, `by key \(crc32\) over 2 partitions`)
	if got, want := o.expectRecords(o.topic, 1)[0].Partition, placement.CRC32.Partition(letter.Key, 2); got != want {
		t.Errorf("it went to partition %d, want %d", got, want)
	}
}

func TestAddedPartitionsAreFoundFromKeys(t *testing.T) {
	for _, partitioner := range placement.Known {
		t.Run(string(partitioner), func(t *testing.T) {
			o := newOffice(t, testbed.Kafka(t), 3)
			var records []*kgo.Record
			var moving *kgo.Record
			for i := range 60 {
				key := fmt.Append(nil, "cus-", i)
				record := &kgo.Record{Topic: o.topic, Key: key, Partition: partitioner.Partition(key, 3)}
				if records = append(records, record); partitioner.Partition(key, 5) != record.Partition {
					moving = record
				}
			}
			o.Produce(records...)
			letter := o.letter(moving.Partition, moving.Offset, "no order")
			letter.Key = moving.Key
			o.Produce(letter)
			o.run("replay", "--json").expect(0, `"refusals": \[\]`, `"notes": \[\]`, `"partitioner": "`+string(partitioner))

			o.grow(o.topic, 5)
			o.run("replay", "--execute").expect(2, "Refused without --repartition: .* seems to have had fewer")
			o.run("replay", "--partitioner", "none", "--json").expect(0, `"refusals": \[\]`)
			o.run("replay", "--execute", "--repartition").expect(0)
			for _, got := range o.expectRecords(o.topic, 61) {
				if want := partitioner.Partition(got.Key, 5); len(got.Headers) > 0 && got.Partition != want {
					t.Errorf("it went to partition %d, want %d", got.Partition, want)
				}
			}
		})
	}
}

func TestAnOrdinaryTopicIsNotTakenForDeadLettersInSilence(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(&kgo.Record{Topic: o.topic}, &kgo.Record{Topic: o.dlt})
	keepup(t, o.Cluster, "dlt", "show", o.topic).expect(0, "may be an ordinary topic")
	if shown := o.run("show").expect(0).stdout; strings.Contains(shown, "ordinary") {
		t.Errorf("a topic with a usual name is doubted:\n%s", shown)
	}
}

func TestTopicWithNoKnownHeadersNeedsTo(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 4)
	o.Produce(&kgo.Record{Topic: o.dlt, Key: []byte("cus-1"), Headers: []kgo.RecordHeader{header("reason", "ours")}},
		&kgo.Record{Topic: o.dlt, Partition: 3, Value: []byte("keyless")})
	o.run("replay", "--execute").expect(2, "do not say which topic", "add --to TOPIC")
	o.run("replay", "--to", "misspelt").expect(2, `"misspelt": it does not exist`)
	o.run("replay", "--to", o.dlt).expect(2, "is the dead-letter topic")
	o.run("replay", "--to", o.topic, "--json").expect(0, `"refusals": \[\]`)
	o.run("replay", "--to", o.topic).expect(0, "each of the rest by the number of its old partition, modulo 4")

	billing := testbed.Name("billing")
	o.Commit(billing, o.topic, 0)
	o.run("replay", "--to", o.topic, "--execute").expect(2, "all that read .* would process them", "--for-group")
	o.run("replay", "--to", o.topic, "--execute", "--for-group", o.group, "--also-other-groups").expect(0, "also processed by: "+billing+"\n")
	origins := map[wire.Origin]bool{}
	for _, got := range o.expectRecords(o.topic, 2) {
		replay, _ := wire.ReadReplay(o.topic, got.Headers)
		want := int32(3)
		if origins[replay.Origin] = true; got.Key != nil {
			want = placement.Murmur2.Partition(got.Key, 4)
		}
		if got.Partition != want || replay.Group != o.group {
			t.Errorf("%q went to partition %d as %+v", got.Key, got.Partition, replay)
		}
	}
	if len(origins) != 2 {
		t.Error("they share an identity")
	}
}

func TestRecordForAnotherTopicIsNotAddressedToAGroupThatIsNotThere(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	elsewhere := o.Topic(1)
	o.Produce(o.letters(0, 1)...)
	o.run("replay", "--to", elsewhere, "--execute").expect(0, "No group is seen to read")
	if replay, ok := wire.ReadReplay(elsewhere, o.expectRecords(elsewhere, 1)[0].Headers); !ok || replay.Group != "" {
		t.Errorf("every group on the library would skip %+v", replay)
	}
}

func TestLargeRecordsAreReplayedOrNamed(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1, "max.message.bytes=20000")
	letters, noise := o.letters(0, 43), rand.NewChaCha8([32]byte{})
	for _, letter := range letters {
		letter.Value = make([]byte, 5000)
		_, _ = noise.Read(letter.Value)
	}
	letters[20].Value = make([]byte, 100_000) // it fits once compressed
	letters[41].Value = make([]byte, 30_000)
	_, _ = noise.Read(letters[41].Value)
	o.Produce(letters...)

	o.run("replay", "--execute").expect(2, "Replayed 41 of 43", "too large.*--offsets 0:41")
	o.expectRecords(o.topic, 41)
	o.run("discard", "--offsets", "0:41", "--reason", "too large", "--execute").expect(0)
	o.run("replay", "--execute").expect(0, "Replayed 1 of 1")
	o.expectRecords(o.topic, 42)
	o.expectNoneAborted()
}

func TestReplayNamesEachMissingRight(t *testing.T) {
	o := newOffice(t, testbed.Secure(t), 1)
	o.Produce(o.letters(0, 3)...)
	name := ledger.TopicFor(o.dlt)
	onTopic := func(operation kmsg.ACLOperation, topic string) testbed.Grant {
		return testbed.Grant{Operation: operation, Resource: kmsg.ACLResourceTypeTopic, Name: topic}
	}
	var grants []testbed.Grant
	as := func(more ...testbed.Grant) string {
		grants = append(grants, more...)
		return o.User(grants...).ConfigFile()
	}
	o.run("show", "-F", as(testbed.DescribeTopic(o.dlt))).expect(2, "Read is denied on topic \""+o.dlt+`"`)
	o.run("replay", "-F", as(testbed.ReadTopic(o.dlt))).expect(2, "cannot read the ledger: Describe is denied")
	o.run("replay", "-F", as(testbed.ReadTopic(name), testbed.DescribeTopic(o.topic))).expect(0,
		"Refused without --allow-compacted: .*DescribeConfigs is denied", o.group+" is not seen to read")
	user := as(onTopic(kmsg.ACLOperationDescribeConfigs, o.topic))
	o.run("replay", "-F", user, "--execute").expect(2, "transactions are not permitted", "--at-least-once")
	o.run("replay", "-F", user, "--execute", "--at-least-once").expect(2, "have the topic "+name+" created")
	user = as(onTopic(kmsg.ACLOperationCreate, name), onTopic(kmsg.ACLOperationWrite, name))
	o.run("replay", "-F", user, "--execute", "--at-least-once").expect(2, "Write is denied on topic \""+o.topic+`"`)
	o.expectCount(3, "-F", user)

	o.run("replay", "-F", as(onTopic(kmsg.ACLOperationWrite, o.topic)), "--execute", "--at-least-once", "--offsets", "0").expect(0, "Without transactions")
	id := testbed.Name("ours")
	user = as(testbed.Grant{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTransactionalId, Name: id})
	o.run("replay", "-F", user, "--execute", "--transactional-id", id).expect(0, "Replayed 2 of 2")
	o.expectRecords(o.topic, 3)
}
