package testbed

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Name returns a topic, group or user name that no other test has.
func Name(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:8])
}

// Topic creates a topic with "key=value" configs and returns its name once every partition answers.
func (c *Cluster) Topic(partitions int32, configs ...string) string {
	c.t.Helper()
	topic := Name("topic")
	c.CreateTopic(topic, partitions, configs...)
	return topic
}

// CreateTopic is Topic with a chosen name.
func (c *Cluster) CreateTopic(topic string, partitions int32, configs ...string) {
	c.t.Helper()
	values := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		values[key] = &value
	}
	_, err := c.Admin.CreateTopic(c.t.Context(), partitions, -1, values, topic)
	c.check(err)
	Eventually(c.t, func() error {
		ends, err := c.Admin.ListEndOffsets(c.t.Context(), topic)
		if err == nil && len(ends[topic]) != int(partitions) {
			err = fmt.Errorf("%s has %d of %d partitions", topic, len(ends[topic]), partitions)
		}
		return errors.Join(err, ends.Error())
	})
}

// Producer returns a client that sends each record to the partition that it names.
func (c *Cluster) Producer(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	return c.Client(append([]kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
}

// Produce writes records, uncompressed, to the partitions that they name, and fills in their offsets.
func (c *Cluster) Produce(records ...*kgo.Record) {
	c.t.Helper()
	producer := c.Producer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	defer producer.Close()
	c.check(producer.ProduceSync(c.t.Context(), records...).FirstErr())
}

// ProduceBatch writes one partition's records as a single compressed batch, which may inflate far past a topic's limit.
func (c *Cluster) ProduceBatch(codec kgo.CompressionCodec, records ...*kgo.Record) {
	c.t.Helper()
	const limit = 512 << 20
	producer := c.Producer(kgo.ProducerBatchCompression(codec), kgo.ManualFlushing(), kgo.MaxBufferedRecords(len(records)),
		kgo.ProducerBatchMaxBytes(limit), kgo.BrokerMaxWriteBytes(2*limit), kgo.BrokerMaxReadBytes(2*limit), kgo.ProduceRequestTimeout(Patience))
	defer producer.Close()
	var first kgo.FirstErrPromise
	for _, record := range records {
		producer.Produce(c.t.Context(), record, first.Promise())
	}
	c.check(producer.Flush(c.t.Context()))
	c.check(first.Err())
}

// Inflating returns records for partition 0 that take so many megabytes, one each, and compress to next to nothing.
func Inflating(topic string, megabytes int) []*kgo.Record {
	zeros := make([]byte, 1e6)
	records := make([]*kgo.Record, megabytes)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Value: zeros}
	}
	return records
}

// Commit stores offsets for partitions 0, 1, 2 … of a topic, for a group with no members.
func (c *Cluster) Commit(group, topic string, offsets ...int64) {
	c.t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	c.CommitOffsets(group, commits)
}

// CommitOffsets stores any commits for a group with no members.
func (c *Cluster) CommitOffsets(group string, commits kadm.Offsets) {
	c.t.Helper()
	// The first commit on a new cluster waits for __consumer_offsets to be created.
	Eventually(c.t, func() error { return c.Admin.CommitAllOffsets(c.t.Context(), group, commits) })
}

// Records returns n records for one partition, all with one timestamp.
func Records(topic string, partition int32, n int, at time.Time) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: at, Value: fmt.Append(nil, "record ", i)}
	}
	return records
}

// Ago returns a past time as Kafka would store it, in whole milliseconds.
func Ago(age time.Duration) time.Time { return time.Now().Add(-age).Truncate(time.Millisecond) }
