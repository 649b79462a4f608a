//go:build linux

package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	lagGroups          = 500
	partitionsPerGroup = 10
	lagRuns            = 5
)

// BenchmarkColdLag times a fresh keepup process against Kafka's consumer-groups
// tool, with every one of 5,000 partitions behind.
func BenchmarkColdLag(b *testing.B) {
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Heap: "3g", Optimized: true})
	binary := buildKeepup(b)
	tool, err := testbed.Java(b.Context(), "-Xmx256M", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", kafka.Brokers[0], "--describe", "--all-groups", "--timeout", "120000")
	if err != nil {
		b.Fatal(err)
	}
	topics := make([]string, lagGroups)
	for i := range topics {
		topics[i] = kafka.Topic(partitionsPerGroup)
	}

	var end int64
	for _, batchRecords := range []int{10, 140, 900} { // batches of about 1, 16 and 100 kB
		stamped := fill(b, kafka, topics, batchRecords)
		commit := end + int64(batchRecords)/2
		end += 2 * int64(batchRecords)
		for i, topic := range topics {
			kafka.Commit(fmt.Sprint("group-", i), topic, slices.Repeat([]int64{commit}, partitionsPerGroup)...)
		}
		b.Run(fmt.Sprint("records-per-batch=", batchRecords), func(b *testing.B) {
			var ours, theirs, ourMemory, theirMemory []float64
			for run := range lagRuns + 1 {
				keepup, java := runMetered(b, binary, "lag", "--json", "-b", kafka.Brokers[0]), runMetered(b, tool.Args...)
				checkExact(b, keepup.stdout, stamped)
				if rows := strings.Count(string(java.stdout), " topic-"); rows != lagGroups*partitionsPerGroup {
					b.Fatalf("the tool printed %d rows", rows)
				}
				if run > 0 { // the first warms the broker for both
					ours, theirs = append(ours, keepup.seconds), append(theirs, java.seconds)
					ourMemory, theirMemory = append(ourMemory, keepup.megabytes), append(theirMemory, java.megabytes)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(theirs)/median(ours), "times-faster")
			b.ReportMetric(median(ours), "keepup-s")
			b.ReportMetric(median(theirs), "tool-s")
			b.ReportMetric(slices.Max(ourMemory), "keepup-MB")
			b.ReportMetric(slices.Max(theirMemory), "tool-MB")
		})
	}
}

func buildKeepup(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "keepup")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "./cmd/keepup")
	build.Dir = ".."
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// fill appends two batches of 100-byte records to every partition, and returns their timestamp.
func fill(b *testing.B, kafka *testbed.Cluster, topics []string, batchRecords int) time.Time {
	stamped, value := testbed.Ago(time.Hour), make([]byte, 100)
	_, _ = rand.Read(value)
	producer := kafka.Producer(kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<20), kgo.MaxBufferedBytes(1<<30),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	defer producer.Close()
	for range 2 {
		for some := range slices.Chunk(topics, 20) {
			var first kgo.FirstErrPromise
			for _, topic := range some {
				for i := range batchRecords * partitionsPerGroup {
					record := &kgo.Record{Topic: topic, Partition: int32(i % partitionsPerGroup), Value: value, Timestamp: stamped}
					producer.Produce(b.Context(), record, first.Promise())
				}
			}
			if err := producer.Flush(b.Context()); err != nil || first.Err() != nil {
				b.Fatal(err, first.Err())
			}
		}
	}
	return stamped
}

func checkExact(b *testing.B, output []byte, stamped time.Time) {
	var snapshot lag.Snapshot
	if err := json.Unmarshal(output, &snapshot); err != nil {
		b.Fatal(err)
	}
	right, want := 0, float64(snapshot.Time.Sub(stamped).Milliseconds())/1000
	for _, g := range snapshot.Groups {
		for _, p := range g.Partitions {
			if p.Precision == lag.Exact && *p.LagSeconds == want {
				right++
			}
		}
	}
	if right != lagGroups*partitionsPerGroup {
		b.Fatalf("only %d partitions are exact and right; errors: %v", right, snapshot.Errors)
	}
}
