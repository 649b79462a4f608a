//go:build !race

package packaging_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// runCapped runs keepup under the cap on memory, and checks its exit code and what it says.
func runCapped(t *testing.T, kafka *testbed.Cluster, code int, want string, args ...string) (stdout []byte) {
	t.Helper()
	cmd := capped(keepup(t, append(args, "-b", kafka.Brokers[0], "--timeout=1m")...))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, _ = cmd.Output()
	output := stderr.String() + string(stdout)
	// Go also exits with 2 when it is out of memory.
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(output, want) || strings.Contains(output, "fatal error") {
		t.Fatalf("%v exited with %d, want %d and %q:\n%.2000s", args, got, code, want, output)
	}
	return stdout
}

func TestBatchThatInflatesTooFarIsRefusedWithinTheCap(t *testing.T) {
	kafka := testbed.Kafka(t)
	for name, codec := range map[string]kgo.CompressionCodec{"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression()} {
		t.Run(name, func(t *testing.T) {
			kafka := kafka.For(t)
			topic, group := kafka.Topic(1, "max.message.bytes=20000000"), testbed.Name("group")
			kafka.ProduceBatch(codec, testbed.Inflating(topic, 200)...)
			kafka.Commit(group, topic, 0)
			const refusal = "inflates to more than 64 MiB"
			runCapped(t, kafka, 2, refusal, "keys", topic, "--suggest", "--max-time=2m")
			runCapped(t, kafka, 2, refusal, "peek", group, topic+"/0")
			runCapped(t, kafka, 0, refusal, "dlt", "show", topic)
			runCapped(t, kafka, 0, "Discarded 200", "dlt", "discard", topic, "--offsets=0:0-199", "--reason=unreadable", "--execute")
		})
	}
}

func TestBatchOfAMillionRecordsIsReadWithinTheCap(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1, "max.message.bytes=20000000"), testbed.Name("group")
	records := make([]*kgo.Record, 1_000_000)
	headers := make([]kgo.RecordHeader, 20) // each takes 2 bytes in a batch, and 40 in memory
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Headers: headers}
	}
	kafka.ProduceBatch(kgo.ZstdCompression(), records...)
	kafka.Commit(group, topic, 0)

	var report struct {
		Sample struct {
			ReadBytes int64  `json:"read_bytes"`
			StoppedBy string `json:"stopped_by"`
		}
	}
	must(t, json.Unmarshal(runCapped(t, kafka, 0, "", "keys", topic, "--suggest", "--max-mb=5", "--max-time=2m", "--json"), &report))
	if got := report.Sample; got.ReadBytes == 0 || got.ReadBytes > 5e6 || got.StoppedBy != "bytes" {
		t.Errorf("under --max-mb 5 the sample is %+v", got)
	}
	runCapped(t, kafka, 0, "is waiting on", "peek", group, topic+"/0")
	runCapped(t, kafka, 0, "1,000,000 outstanding", "dlt", "show", topic)
}

func TestLargestReadableRecordIsShownWithinTheCap(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.ProduceBatch(kgo.ZstdCompression(), &kgo.Record{Topic: topic, Value: make([]byte, 60e6)})
	kafka.Commit(group, topic, 0)
	runCapped(t, kafka, 2, "takes a larger --max-mb", "keys", topic, "--max-mb=10", "--max-time=2m")
	runCapped(t, kafka, 0, "60,000,000 bytes", "peek", group, topic+"/0")
	runCapped(t, kafka, 0, "60,000,000 bytes", "dlt", "show", topic)
	runCapped(t, kafka, 0, "exported 1 ", "dlt", "export", topic, "-o", "letters.jsonl")
}
