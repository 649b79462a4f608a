package demo

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// cleanEvery is long enough for the log's start to move at the input's average rate, not its peak.
	cleanEvery = 5 * time.Minute
	// segmentBytes is small because kfake frees a record's memory only with its whole segment.
	segmentBytes = 32 << 10
)

type topic struct {
	name       string
	partitions int
	retention  time.Duration
}

// byKey is the default partitioner's hash. It keeps state only for records without a key.
var byKey = kgo.StickyKeyPartitioner(nil).ForTopic("")

func (t topic) partitionOf(key string) int {
	return byKey.Partition(&kgo.Record{Key: []byte(key)}, t.partitions)
}

// Retention bounds the memory. The monitor rightly warns when it is less than an hour from a
// growing lag, so it is longest where a lag grows fastest: on payments, where commits stop dead.
var (
	orders         = topic{"orders", 6, 45 * time.Minute}
	payments       = topic{"payments", 8, 90 * time.Minute}
	productViews   = topic{"product-views", 64, 45 * time.Minute}
	stockChanges   = topic{"stock-changes", 12, 10 * time.Minute}
	refundRequests = topic{"refund-requests", 6, 10 * time.Minute}
	failedRefunds  = topic{"refund-requests-dlt", 6, time.Hour}

	topics = []topic{orders, payments, productViews, stockChanges, refundRequests, failedRefunds}
)

// startBroker takes a free port on loopback, and keeps everything in memory.
func startBroker(topics []topic, cleanEvery time.Duration) (*kfake.Cluster, error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("keepup-demo"), kfake.GroupMaxSessionTimeout(sessionTimeout),
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": millis(cleanEvery)}))
	if err != nil {
		return nil, err
	}
	for _, t := range topics {
		settings := map[string]string{"retention.ms": millis(t.retention), "segment.bytes": strconv.Itoa(segmentBytes)}
		if err := broker.CreateTopic(t.name, int32(t.partitions), settings); err != nil {
			broker.Close()
			return nil, fmt.Errorf("creating %s: %w", t.name, err)
		}
	}
	return broker, nil
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
