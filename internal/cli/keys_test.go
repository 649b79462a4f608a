package cli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/interop"
)

func decodeAs[T any](r result) (document T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
		r.t.Fatalf("%v in:\n%s%s", err, r.stdout, r.stderr)
	}
	return document
}

// produceByKey lets franz-go place records, as Java would.
func produceByKey(t *testing.T, kafka *testbed.Cluster, records []*kgo.Record) {
	if err := kafka.Client(kgo.ProducerBatchMaxBytes(8192)).ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

// whaleOrders gives one customer a share of the records, and 2,000 others the rest.
func whaleOrders(topic string, n int, share float64) (records []*kgo.Record) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		key := fmt.Sprint("cus-", random.IntN(2000))
		if random.Float64() < share {
			key = "whale\x1b[2J"
		}
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(key), Value: fmt.Appendf(nil, `{"order":{"id":"%x-%d"},"paid":true}`, key, i/1000)})
	}
	return records
}

func TestKeysSamplesInProportionAndWithinItsBounds(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic := kafka.Topic(6)
	keepup(t, kafka, "keys", topic, "--suggest", "--try", "id").expect(0, "has no records")
	kafka.Produce(testbed.Records(topic, 0, 500, testbed.Ago(3*time.Hour))...)
	keepup(t, kafka, "keys", topic).expect(0, "A producer favours it", "100% of the records have no key", "Read all 500 records in the topic, as none is recent")

	produceByKey(t, kafka, whaleOrders(topic, 40_000, 0.4))
	exact := decodeAs[keys.Report](keepup(t, kafka, "keys", topic, "--json").expect(0))
	if !exact.Sample.Exact || exact.Sample.SampledRecords != 40_000 || exact.Verdict != keys.DominantKey || exact.Partitioner != placement.Murmur2 || exact.DistinctKeys != 2001 {
		t.Errorf("got %+v", exact)
	}
	for flag, value := range map[string]string{"--sample": "3000", "--max-mb": "1"} {
		got := decodeAs[keys.Report](keepup(t, kafka, "keys", topic, "--json", flag, value).expect(0))
		top := got.TopKeys[0]
		if got.Sample.Exact || got.Sample.SampledRecords > 25_000 || top.Key != "whale\x1b[2J" || math.Abs(top.Share-exact.TopKeys[0].Share) > 0.03 {
			t.Errorf("%s: %+v from %+v", flag, top, got.Sample)
		}
		for i, p := range got.Partitions {
			if *p.Records != *exact.Partitions[i].Records {
				t.Errorf("%s: partition %d has %d records, want %d", flag, i, *p.Records, *exact.Partitions[i].Records)
			}
		}
	}
	keepup(t, kafka, "keys", topic, "--sample", "20000", "--try", "order.id", "--try", "none", "--suggest").expect(0,
		`One key dominates: "whale\\x1b\[2J" is (39|40|41)%`, `█{20}`, `±`, "murmur2, the default of Java", `Sampled [12][90],\d+ of about 40,000`,
		"By order.id: The load is even", "With no key", `BEST KEY FIRST.*\norder.id .*\npaid `, "without reordering what is in flight")
	keepup(t, kafka, "keys", topic, "--try", "order.di", "--sample", "100").expect(2, "try one of order.id, paid")
	keepup(t, kafka, "keys", "misspelt").expect(2, "does not exist")
}

func TestKeysReadsEveryPartitionOfLargeRecords(t *testing.T) {
	kafka := testbed.Fake(t)
	topic := kafka.Topic(8)
	var records []*kgo.Record
	for i := range int32(800) {
		records = append(records, &kgo.Record{Topic: topic, Partition: i % 8, Value: make([]byte, 10_000)})
	}
	producer := kafka.Producer(kgo.ProducerBatchMaxBytes(16_384), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	keepup(t, kafka, "keys", topic, "--max-mb", "1").expect(0, "The load is even", "The bound on bytes ended it early")
	keepup(t, kafka, "keys", topic, "--max-mb", "9").expect(0, "Read all 800 records")
}

func TestKeysWindowIsWhatTheTopicHolds(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic := kafka.Topic(3)
	for _, minutes := range []time.Duration{40, 30, 20, 10} {
		for partition, n := range []int{400, 100, 100} {
			kafka.Produce(testbed.Records(topic, int32(partition), n, testbed.Ago(minutes*time.Minute).Add(time.Duration(partition)*time.Second))...)
		}
	}
	expect := func(minutes float64, records int) {
		t.Helper()
		got := decodeAs[keys.Report](keepup(t, kafka, "keys", topic, "--json").expect(0))
		if seconds := *got.Sample.WindowSeconds; int(seconds/600) != int(minutes/10) || got.Sample.SampledRecords != records || *got.Skew != 2 {
			t.Errorf("%d records in %v s, with a skew of %v", got.Sample.SampledRecords, seconds, *got.Skew)
		}
	}
	expect(40, 2400)

	// As retention.bytes would, this leaves every partition the same size.
	var cut kadm.Offsets
	cut.AddOffset(topic, 0, 1200, -1)
	if deleted, err := kadm.NewClient(kafka.Client()).DeleteRecords(t.Context(), cut); err != nil || deleted.Error() != nil {
		t.Fatal(deleted, err)
	}
	expect(10, 600)
}

func TestKeysNeverCallsAPartlyReadTopicEven(t *testing.T) {
	kafka := testbed.Fake(t)
	topic := kafka.Topic(3)
	produceByKey(t, kafka, whaleOrders(topic, 900, 0))
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Partitions: []int32{1}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	keepup(t, kafka, "keys", topic).expect(2, "The balance is unknown: 1 partition could not be read", `1 +\? +\?`)
}

func TestPartitionersOfRealClientsAreRecognised(t *testing.T) {
	testbed.NeedApache(t, "it runs the Java client and librdkafka")
	kafka := testbed.Kafka(t)
	byJava, byLibrdkafka := kafka.Topic(7), kafka.Topic(7)
	produce := func(source, topic string) *testbed.Process {
		args := []string{interop.Path(t, source), strings.Join(kafka.Brokers, ","), topic}
		for i := range 500 {
			args = append(args, fmt.Sprint(strings.Repeat("k", i%9), i))
		}
		if strings.HasSuffix(source, ".py") {
			return kafka.Start(testbed.Python(t.Context(), args...))
		}
		return kafka.Start(testbed.Java(t.Context(), append([]string{"-XX:TieredStopAtLevel=1"}, args...)...))
	}
	if produce("KeyedProducer.java", byJava).ExitCode() != 0 || produce("keyed_producer.py", byLibrdkafka).ExitCode() != 0 {
		t.Fatal("a producer failed")
	}
	for topic, want := range map[string]placement.Partitioner{byJava: placement.Murmur2, byLibrdkafka: placement.CRC32} {
		if r := decodeAs[keys.Report](keepup(t, kafka, "keys", topic, "--json")); r.Partitioner != want || r.PartitionerFit[want] != 1 || r.DistinctKeys != 500 {
			t.Errorf("%d keys of %s fit as %v", r.DistinctKeys, want, r.PartitionerFit)
		}
	}
	produce("keyed_producer.py", byJava).ExitCode()
	keepup(t, kafka, "keys", byJava).expect(0, `Order is broken already for 4\d\d keys`, "different partitioners .murmur2 .* crc32")
}
