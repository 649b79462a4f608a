package keepup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// refusedOptions would break a guarantee, or would be overridden with no sign that they do nothing.
// franz-go itself refuses a share group or fixed partitions beside a group.
var refusedOptions = []struct{ option, instead string }{
	{"ConsumerGroup", "use Config.Group"},
	{"ConsumeTopics", "use Config.Routes"},
	{"ConsumeRegex", "use Config.Routes"},
	{"Balancers", "use Config.Balancers"},
	{"InstanceID", "use Config.InstanceID"},
	{"ServerSideBalancer", "use Config.Protocol"},
	{"ConsumeStartOffset", "use Config.StartAt or Config.StartTime"},
	{"ConsumeResetOffset", "use Config.StartAt, and Observer.OnLoss in place of kgo.NoResetOffset"},
	{"AdjustFetchOffsetsFn", "use Config.StartAt, or reset the group's offsets while it is stopped"},
	{"OnPartitionsAssigned", "use Observer.OnRebalance"},
	{"OnPartitionsRevoked", "use Observer.OnRebalance"},
	{"OnPartitionsLost", "use Observer.OnRebalance"},
	{"OnOffsetsFetched", "use Observer.OnRebalance, and Consumer.Health for the commits"},
	{"AutoCommitCallback", "use Observer.OnCommit"},
	{"AutoCommitMarks", "remove it, as the handler's result decides what is committed"},
	{"GreedyAutoCommit", "remove it, as the handler's result decides what is committed"},
	{"BlockRebalanceOnPoll", "remove it, as it would stall every rebalance"},
	{"TransactionalID", "use keepup.Transform, and Config.TransactionalIDPrefix"},
	{"ManualFlushing", "remove it, as dead letters would never be sent"},
	{"DefaultProduceTopicAlways", "use Route.DeadLetterTopic"},
}

// checkClientOptions refuses refusedOptions. It returns the partitioner that the options leave.
func checkClientOptions(options []kgo.Opt) (kgo.Partitioner, error) {
	if slices.Contains(options, nil) {
		return nil, errors.New("in Client: a nil option")
	}
	without, err := readOptions(nil)
	if err != nil {
		return nil, err
	}
	with, err := readOptions(options)
	if err != nil {
		return nil, fmt.Errorf("in Client: %w", err)
	}
	var problems []error
	for _, rule := range refusedOptions {
		unset := reflect.DeepEqual(with[rule.option], without[rule.option])
		problems = append(problems, require(unset, "Client sets kgo.%s: %s", rule.option, rule.instead))
	}
	return with["RecordPartitioner"].(kgo.Partitioner), errors.Join(problems...)
}

// optionValues holds the values of options by name.
type optionValues map[string]any

// OnNewClient is a hook because a moment later the client fills in the rebalance callbacks that were not set.
func (v optionValues) OnNewClient(client *kgo.Client) {
	v["RecordPartitioner"] = client.OptValue(kgo.RecordPartitioner)
	for _, rule := range refusedOptions {
		v[rule.option] = client.OptValue(rule.option)
	}
}

// readOptions puts options into a client that cannot connect, as only a client can read them.
func readOptions(options []kgo.Opt) (optionValues, error) {
	values := optionValues{}
	// These begin with values that no user would give, so that setting one to franz-go's default shows too.
	unlikely := kgo.NewOffset().At(1).WithEpoch(1 << 30)
	probe := []kgo.Opt{
		kgo.ConsumerGroup("keepup-option-probe"),
		kgo.Balancers(kgo.StickyBalancer(), kgo.StickyBalancer()),
		kgo.ConsumeStartOffset(unlikely),
		kgo.ConsumeResetOffset(unlikely),

		kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(values),
	}
	for _, option := range options {
		switch option.(type) {
		case kgo.GroupOpt, kgo.ConsumerOpt, kgo.ProducerOpt: // the rest are all allowed, and a hook must see only the real client
			probe = append(probe, option)
		}
	}
	client, err := kgo.NewClient(probe...)
	if err != nil {
		return nil, err
	}
	client.Close()
	return values, nil
}
