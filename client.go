package keepup

import (
	"context"
	"errors"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// checkClientOptions refuses what would break a guarantee and cannot simply be overridden.
func checkClientOptions(options []kgo.Opt) error {
	if slices.ContainsFunc(options, func(option kgo.Opt) bool { return option == nil }) {
		return errors.New("Client holds a nil option") //nolint:staticcheck // it starts with a field's name
	}
	// An option can be read only from a client, so each goes into one that cannot connect.
	offline := kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed })
	problems := []error{}
	for _, option := range options {
		probe := []kgo.Opt{option, offline, kgo.DisableClientMetrics()}
		switch option.(type) {
		case kgo.GroupOpt:
			probe = append([]kgo.Opt{kgo.ConsumerGroup(probeGroup)}, probe...)
		case kgo.ConsumerOpt, kgo.ProducerOpt:
		default:
			continue // these are all allowed, and a hook among them must see only the real client
		}
		client, err := kgo.NewClient(probe...)
		if err != nil {
			continue // it may depend on another option; Run reports what is wrong with the whole
		}
		for _, rule := range refusedOptions {
			value := reflect.ValueOf(client.OptValue(rule.option))
			set := value.IsValid() && !value.IsZero() && value.String() != probeGroup
			problems = append(problems, require(!set, "Client sets kgo.%s: %s", rule.option, rule.instead))
		}
		client.Close()
	}
	return errors.Join(problems...)
}

const probeGroup = "keepup-option-probe"

var refusedOptions = []struct{ option, instead string }{
	{"ConsumerGroup", "use Config.Group"},
	{"ShareGroup", "share groups keep no order; use Config.Group"},
	{"ConsumeTopics", "use Config.Routes"},
	{"ConsumePartitions", "use Config.Routes"},
	{"ConsumeRegex", "use Config.Routes"},
	{"InstanceID", "use Config.InstanceID"},
	{"ServerSideBalancer", "use Config.Protocol"},
	{"AutoCommitMarks", "remove it, as the handler's result decides what is committed"},
	{"GreedyAutoCommit", "remove it, as the handler's result decides what is committed"},
	{"BlockRebalanceOnPoll", "remove it, as it would stall every rebalance"},
	{"TransactionalID", "remove it, as dead letters are written outside transactions"},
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
	return slices.Concat(defaults, config.Client, ours, deadLetterOptions())
}
