package logs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestFetchOfWellCompressedRecordsIsBounded(t *testing.T) {
	const records, recordBytes = 24, 512 << 10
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
		got, next, err := cluster.Reader(log, 0).Fetch(t.Context(), from, records)
		if err != nil || len(got) == 0 || got[0].Offset != from || next != from+int64(len(got)) || len(got)*recordBytes > 5<<20 {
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
