//go:build linux

package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	topicPartitions = 12
	keySpace        = 10_000
	smallRecord     = 100
)

// keyDraw picks the next record's key.
type keyDraw func(*rand.Rand) uint32

func uniformKeys(r *rand.Rand) uint32 { return r.Uint32N(keySpace) }

// roundRobinKeys fills the partitions equally, which a few thousand random draws would not.
func roundRobinKeys() keyDraw {
	var drawn uint32
	return func(*rand.Rand) uint32 {
		drawn++
		return drawn % keySpace
	}
}

// zipfKeys weighs the nth key by 1/n^exponent. rand.Zipf takes only exponents above 1.
func zipfKeys(exponent float64) keyDraw {
	cumulative, total := make([]float64, keySpace), 0.0
	for i := range cumulative {
		total += math.Pow(float64(i+1), -exponent)
		cumulative[i] = total
	}
	return func(r *rand.Rand) uint32 {
		key, _ := slices.BinarySearch(cumulative, r.Float64()*total)
		return uint32(key)
	}
}

// backlog describes a topic to the process that must consume all of it.
type backlog struct {
	Topic   string
	Records int
	Keys    int // that have a record
	Hottest int // records of the commonest key
}

// workload writes a topic's records, the same ones in every run.
type workload struct {
	backlog

	tb             testing.TB
	producer       *kgo.Client
	random         *rand.ChaCha8
	size           int
	unsent         []uint32 // each record's key
	sent, perKey   [keySpace]uint32
	encodedKeys    [keySpace][]byte
	firstRejection kgo.FirstErrPromise
}

func newWorkload(tb testing.TB, kafka *testbed.Cluster, records, size int, draw keyDraw) *workload {
	w := &workload{
		backlog: backlog{Topic: kafka.Topic(topicPartitions), Records: records},
		tb:      tb, size: size, random: rand.NewChaCha8([32]byte{}), unsent: make([]uint32, records),
		// Batches are the size of the Java producer's default.
		producer: kafka.Producer(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16<<10),
			kgo.ProducerLinger(0), kgo.MaxBufferedRecords(50_000)),
	}
	random := rand.New(w.random)
	for i := range w.unsent {
		w.unsent[i] = draw(random)
		w.perKey[w.unsent[i]]++
	}
	for key, count := range w.perKey {
		w.encodedKeys[key] = []byte("key-" + strconv.Itoa(key))
		w.Keys += min(int(count), 1)
		w.Hottest = max(w.Hottest, int(count))
	}
	return w
}

// newBacklog returns a topic that is already full.
func newBacklog(tb testing.TB, kafka *testbed.Cluster, records, size int, draw keyDraw) backlog {
	w := newWorkload(tb, kafka, records, size, draw)
	defer w.producer.Close()
	w.sendAtOnce(records)
	return w.backlog
}

func (w *workload) sendAtOnce(records int) {
	for range records {
		w.sendNext(0)
	}
	w.flush()
}

// sendPaced sends the remaining records one by one, and stamps the last of them with the time.
func (w *workload) sendPaced(interval time.Duration, stamped int) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for len(w.unsent) > 0 {
		<-ticker.C
		if len(w.unsent) > stamped {
			w.sendNext(0)
		} else {
			w.sendNext(time.Now().UnixNano())
		}
	}
	w.flush()
}

func (w *workload) sendNext(sentAt int64) {
	key, value := w.unsent[0], make([]byte, w.size)
	payload{key: key, sequence: w.sent[key], ofKey: w.perKey[key], sentAt: sentAt}.put(value)
	_, _ = w.random.Read(value[payloadSize:])
	w.unsent = w.unsent[1:]
	w.sent[key]++
	// Keys are dealt out evenly: a hash's imbalance would handicap a goroutine per partition.
	record := &kgo.Record{Topic: w.Topic, Partition: int32(key % topicPartitions), Key: w.encodedKeys[key], Value: value}
	w.producer.Produce(w.tb.Context(), record, w.firstRejection.Promise())
}

func (w *workload) flush() {
	if err := w.producer.Flush(w.tb.Context()); err != nil || w.firstRejection.Err() != nil {
		w.tb.Fatal(err, w.firstRejection.Err())
	}
}
