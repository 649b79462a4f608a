package logs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestFetchOfWellCompressedRecordsIsBounded(t *testing.T) {
	const records, recordBytes = 48, 512 << 10
	kafka := testbed.Fake(t)
	topic := kafka.Topic(1)
	producer := kafka.Producer(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for range records {
		if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: make([]byte, recordBytes)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	cluster := logs.Cluster{Client: kafka.Client(), Timeout: time.Minute}
	log, err := cluster.Measured(t.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	for from := int64(0); from < records; {
		var got []*kgo.Record
		next, err := cluster.Reader(log, 0).Fetch(t.Context(), from, records, func(record *kgo.Record) bool {
			got = append(got, record)
			return true
		})
		if err != nil || len(got) == 0 || got[0].Offset != from || next != from+int64(len(got)) || len(got)*recordBytes > 17<<20 {
			t.Fatalf("from %d: %d records, next %d, %v", from, len(got), next, err)
		}
		from = next
	}
}

func TestPartitionWithNoLeaderIsNamed(t *testing.T) {
	kafka := testbed.Fake(t)
	cluster := logs.Cluster{Client: kafka.Client(), Timeout: time.Minute}
	log, err := cluster.Topic(t.Context(), kafka.Topic(1))
	if err != nil {
		t.Fatal(err)
	}
	log.Partitions = append(log.Partitions, logs.Partition{Leader: -1})
	if cluster.Measure(t.Context(), log); log.Err == nil || !strings.Contains(log.Err.Error(), log.Name+"/1: the partition has no leader") {
		t.Errorf("got %v", log.Err)
	}
}

// Kafka 3.6 and 3.7 end a remote read when the fetch's wait is over, and answer a local one once it has MinBytes.
func TestFetchWaitsForTieredStorageAndNotForMoreRecords(t *testing.T) {
	kafka := testbed.Fake(t)
	topic := kafka.Topic(1)
	kafka.Produce(testbed.Records(topic, 0, 1, time.Now())...)
	requests := make(chan *kmsg.FetchRequest, 1)
	kafka.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.DropControl()
		requests <- request.(*kmsg.FetchRequest)
		return nil, nil, false
	})
	cluster := logs.Cluster{Client: kafka.Client(), Timeout: time.Minute}
	log, err := cluster.Measured(t.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	if err := cluster.Reader(log, 0).Each(t.Context(), 0, 1, func(*kgo.Record) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if fetch := <-requests; fetch.MaxWaitMillis != 60_000 || fetch.MinBytes != 0 {
		t.Errorf("the fetch waits %d ms for %d bytes", fetch.MaxWaitMillis, fetch.MinBytes)
	}
}
