package keepup

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// clientOptions are our defaults, then the user's options, then what the guarantees depend on.
func (c *Consumer) clientOptions(life context.Context) []kgo.Opt {
	config := &c.config
	fetchBytes := int32(min(max(config.Buffer.MaxBytes/8, minFetchBytes), 16<<20))
	defaults := []kgo.Opt{
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(min(fetchBytes, 1<<20)),
		kgo.FetchMaxWait(100 * time.Millisecond), // a resumed partition waits for the fetch in flight
		kgo.MetadataMinAge(time.Second),
		kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()),
		kgo.RebalanceTimeout(max(time.Minute, config.DrainTimeout+3*commitTimeout)),
		kgo.TransactionTimeout(commitTimeout), // how long a crash can hold up a transform's readers
	}
	ours := []kgo.Opt{
		kgo.WithContext(life), kgo.SeedBrokers(config.Brokers...), kgo.WithHooks(&c.poller.decoded, c.session),
		kgo.ConsumerGroup(config.Group), kgo.GroupProtocol("consumer"), kgo.Balancers(config.balancers()...),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or the commit would stop short of a trailing marker and show false lag
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(c.onAssigned), kgo.OnOffsetsFetched(c.onOffsetsFetched), kgo.AdjustFetchOffsetsFn(c.startOffsets),
		kgo.OnPartitionsRevoked(c.onRevoked), kgo.OnPartitionsLost(c.onLost),
	}
	if config.Protocol == ConsumerProtocol {
		ours = append(ours, kgo.ServerSideBalancer())
	}
	if config.InstanceID != "" {
		ours = append(ours, kgo.InstanceID(config.InstanceID))
	}
	return slices.Concat(defaults, config.Client, ours, c.deadLetterOptions())
}
