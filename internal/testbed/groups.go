package testbed

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Join adds a member that holds its assignment and never commits. Close it to leave.
func (c *Cluster) Join(group string, options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	return c.Client(append([]kgo.Opt{
		kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100 * time.Millisecond),
		kgo.FetchMaxWait(time.Second),
	}, options...)...)
}

// Committed returns a group's commits for one topic, by partition.
func (c *Cluster) Committed(group, topic string) (map[int32]int64, error) {
	fetched, err := c.Admin.FetchOffsets(c.t.Context(), group)
	commits := map[int32]int64{}
	for partition, commit := range fetched[topic] {
		commits[partition] = commit.At
	}
	return commits, err
}

// Transaction is an open transaction.
type Transaction struct {
	cluster *Cluster
	client  *kgo.Client
	records []*kgo.Record
}

// Begin writes records in a transaction and leaves it open.
func (c *Cluster) Begin(records ...*kgo.Record) *Transaction {
	c.t.Helper()
	client := c.Producer(kgo.TransactionalID(Name("txn")), kgo.TransactionTimeout(10*time.Minute),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	// The first transaction on a new cluster waits for its state topic to be created.
	Eventually(c.t, func() error {
		_, _, err := client.ProducerID(c.t.Context())
		return err
	})
	c.check(client.BeginTransaction())
	c.check(client.ProduceSync(c.t.Context(), records...).FirstErr())
	return &Transaction{c, client, records}
}

// End commits or aborts, and waits for the marker, which Kafka writes after it has answered.
// No other transaction may be open on the last record's partition.
func (x *Transaction) End(end kgo.TransactionEndTry) {
	c := x.cluster
	c.t.Helper()
	c.check(x.client.EndTransaction(context.WithoutCancel(c.t.Context()), end))
	last := x.records[len(x.records)-1]
	Eventually(c.t, func() error {
		listed, err := c.Admin.ListCommittedOffsets(c.t.Context(), last.Topic)
		if stable, _ := listed.Lookup(last.Topic, last.Partition); err == nil && stable.Offset <= last.Offset+1 {
			err = fmt.Errorf("the last stable offset is still %d", stable.Offset)
		}
		return err
	})
}
