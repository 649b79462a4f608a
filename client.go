package keepup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// checkClientOptions refuses what would break a guarantee and cannot simply be overridden.
// franz-go itself refuses a share group or fixed partitions beside a group. It returns the partitioner that the options leave.
func checkClientOptions(options []kgo.Opt) (kgo.Partitioner, error) {
	if slices.ContainsFunc(options, func(option kgo.Opt) bool { return option == nil }) {
		return nil, errors.New("in Client: a nil option")
	}
	// An option can be read only from a client, so they go into one that cannot connect.
	offline := kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed })
	probe := []kgo.Opt{offline, kgo.DisableClientMetrics(), kgo.ConsumerGroup(probeGroup), kgo.Balancers(probeBalancer)}
	for _, option := range options {
		switch option.(type) {
		case kgo.GroupOpt, kgo.ConsumerOpt, kgo.ProducerOpt: // the rest are all allowed, and a hook must see only the real client
			probe = append(probe, option)
		}
	}
	client, err := kgo.NewClient(probe...)
	if err != nil {
		return nil, fmt.Errorf("in Client: %w", err)
	}
	defer client.Close()
	balancers := client.OptValue(kgo.Balancers).([]kgo.GroupBalancer)
	problems := []error{require(len(balancers) == 1 && balancers[0] == probeBalancer, "Client sets kgo.Balancers: use Config.Balancers")}
	for _, rule := range refusedOptions {
		value := reflect.ValueOf(client.OptValue(rule.option))
		set := value.IsValid() && !value.IsZero() && value.String() != probeGroup
		problems = append(problems, require(!set, "Client sets kgo.%s: %s", rule.option, rule.instead))
	}
	return client.OptValue(kgo.RecordPartitioner).(kgo.Partitioner), errors.Join(problems...)
}

var probeBalancer = kgo.CooperativeStickyBalancer()

const probeGroup = "keepup-option-probe"

var refusedOptions = []struct{ option, instead string }{
	{"ConsumerGroup", "use Config.Group"},
	{"ConsumeTopics", "use Config.Routes"},
	{"ConsumeRegex", "use Config.Routes"},
	{"InstanceID", "use Config.InstanceID"},
	{"ServerSideBalancer", "use Config.Protocol"},
	{"AutoCommitMarks", "remove it, as the handler's result decides what is committed"},
	{"GreedyAutoCommit", "remove it, as the handler's result decides what is committed"},
	{"BlockRebalanceOnPoll", "remove it, as it would stall every rebalance"},
	{"TransactionalID", "use keepup.Transform, and Config.TransactionalIDPrefix"},
	{"ManualFlushing", "remove it, as dead letters would never be sent"},
	{"DefaultProduceTopicAlways", "use Route.DeadLetterTopic"},
}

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
	start := kgo.NewOffset().AtStart()
	if config.StartAt == Latest {
		start = kgo.NewOffset().AtEnd()
	}
	ours := []kgo.Opt{
		kgo.WithContext(life), kgo.SeedBrokers(config.Brokers...), kgo.WithHooks(&c.poller.decoded),
		kgo.ConsumerGroup(config.Group), kgo.GroupProtocol("consumer"), kgo.Balancers(config.Balancers...),
		kgo.ConsumeStartOffset(start), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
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
