package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// settle writes a ledger entry for the first offsets of partition 0. A negative epoch is left out, as early entries did.
func (o *office) settle(offsets int64, epoch int32, at time.Time) {
	log, err := o.reader.Topic(o.t.Context(), o.dlt)
	o.check(err)
	entry := ledger.NewEntry(log.ID, ledger.Settlement{Status: ledger.Replayed, Time: at})
	entry.AddSpan(0, ledger.Span{0, offsets}, int(offsets))
	entry.NoteEpoch(0, epoch)
	key, value, err := entry.Encode("entry")
	o.check(err)
	o.CreateTopic(ledger.TopicFor(o.dlt), 1, "cleanup.policy=compact")
	o.Produce(&kgo.Record{Topic: ledger.TopicFor(o.dlt), Key: key, Value: value})
}

// keepFirstBatch cuts a stopped broker's copy of partition 0, as a power cut does to what was not flushed.
func (o *office) keepFirstBatch(topic string) {
	segment := filepath.Join(o.Apache.LogDir(1), topic+"-0", "00000000000000000000.log")
	data, err := os.ReadFile(segment)
	o.check(err)
	o.check(os.Truncate(segment, int64(records.FirstBatchSize(data))))
}

func (o *office) produceAsBatch(letters []*kgo.Record, at time.Time) {
	for _, letter := range letters {
		letter.Timestamp = at
	}
	o.ProduceBatch(kgo.NoCompression(), letters...)
}

func TestLettersWrittenAfterATruncationAreOutstanding(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Properties: []string{"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=300"}})
	long := testbed.Ago(time.Hour)
	cut, early, intact := newOffice(t, kafka, 1), newOffice(t, kafka, 1), newOffice(t, kafka, 1)
	for _, o := range []*office{cut, early, intact} {
		o.produceAsBatch(o.failures(4, "kept"), long)
		o.produceAsBatch(o.failures(6, "lost"), long)
	}
	staleExport := cut.file(cut.run("export").expect(0).stdout)
	cut.run("replay", "--execute").expect(0, "Replayed 10 of 10")
	early.settle(10, -1, long.Add(time.Minute))
	intact.run("discard", "--reason", "test", "--execute").expect(0)
	server := cut.watch()
	server.await(0, 0, "")

	kafka.Apache.Node(1).Kill()
	cut.keepFirstBatch(cut.dlt)
	early.keepFirstBatch(early.dlt)
	cut.check(kafka.Apache.Restart(t.Context(), 1))
	for _, o := range []*office{cut, early, intact} {
		o.Produce(o.failures(18, "new")[10:]...) // of later records than the lost ones
	}

	server.await(8, 0, "NotFound: new")
	for _, o := range []*office{cut, early, intact} {
		o.watch().await(8, 0, "NotFound: new")
		o.expectCount(8)
	}
	cut.run("replay", "--from-file", staleExport).expect(2, "line 5", "truncated after the export")
	cut.run("replay", "--execute").expect(0, "Replayed 8 of 8")
	cut.expectRecords(cut.topic, 18)
	cut.expectCount(0)
	server.await(0, 0, "")
}

// The embedded broker cannot truncate. A ledger that runs past the log when the leader changes is what a truncation leaves.
func TestLedgerCoversNothingOfALaterLeader(t *testing.T) {
	for name, epoch := range map[string]int32{"an entry with its epoch": 0, "an entry with none": -1} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, testbed.Fake(t), 1)
			long := testbed.Ago(time.Hour)
			o.produceAsBatch(o.failures(4, "kept"), long)
			o.settle(10, epoch, long.Add(time.Minute))
			server := o.watch()
			server.await(0, 0, "")

			o.check(o.Fake.MoveTopicPartition(o.dlt, 0, (o.Fake.LeaderFor(o.dlt, 0)+1)%3))
			o.Produce(o.failures(8, "new")...)
			o.expectCount(8)
			server.await(8, 0, "NotFound: new")

			o.run("replay", "--execute").expect(0, "Replayed 8 of 8")
			o.expectCount(0)
			server.await(0, 0, "")
		})
	}
}
