package keepup_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	with := func(option kgo.Opt) func(*keepup.Config) {
		return func(c *keepup.Config) { c.Client = []kgo.Opt{kgo.ClientID("mine"), kgo.SessionTimeout(1e10), option} }
	}
	callback := func(context.Context, *kgo.Client, map[string][]int32) { t.Error("New called a callback") }
	for want, change := range map[string]func(*keepup.Config){
		"":                           with(kgo.FetchMaxBytes(1 << 20)),
		"Brokers is empty":           func(c *keepup.Config) { c.Brokers = nil },
		"Group is empty":             func(c *keepup.Config) { c.Group = "" },
		"Routes is empty":            func(c *keepup.Config) { c.Routes = nil },
		"StartTime is in the future": func(c *keepup.Config) { c.StartTime = time.Now().Add(time.Hour) },
		"StartTime and StartAt are both set": func(c *keepup.Config) {
			c.StartAt = keepup.Latest
			c.StartTime = time.Now()
		},
		"Concurrency is -1":                   func(c *keepup.Config) { c.Concurrency = -1 },
		`Routes[0] ("orders"): Handler`:       func(c *keepup.Config) { c.Routes[0].Handler = keepup.Each[[]byte](keepup.Raw, nil) },
		"the same Topic":                      func(c *keepup.Config) { c.Routes = append(c.Routes, c.Routes[0]) },
		"DeadLetterTopic is the topic itself": func(c *keepup.Config) { c.Routes[0].DeadLetterTopic = "orders" },
		"use keepup.Batch":                    func(c *keepup.Config) { c.Routes[0].BatchSize = 10 },
		"RateLimit is NaN":                    func(c *keepup.Config) { c.Routes[0].RateLimit = math.NaN() },
		"over a year":                         func(c *keepup.Config) { c.Routes[0].Timeout = math.MaxInt64 },
		"a nil balancer":                      func(c *keepup.Config) { c.Balancers = []kgo.GroupBalancer{nil} },
		`no "roundrobin" assignor`: func(c *keepup.Config) {
			c.Protocol, c.Balancers = keepup.ConsumerProtocol, []kgo.GroupBalancer{kgo.RoundRobinBalancer()}
		},
		"a nil option":             with(nil),
		"kgo.ConsumerGroup":        with(kgo.ConsumerGroup("other")),
		"ShareGroup":               with(kgo.ShareGroup("other")),
		"kgo.ConsumeTopics":        with(kgo.ConsumeTopics("other")),
		"direct-partition":         with(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"other": {0: kgo.NewOffset()}})),
		"kgo.ConsumeRegex":         with(kgo.ConsumeRegex()),
		"kgo.InstanceID":           with(kgo.InstanceID("one")),
		"kgo.Balancers":            with(kgo.Balancers(kgo.RangeBalancer())),
		"kgo.ServerSideBalancer":   with(kgo.ServerSideBalancer()),
		"kgo.AutoCommitMarks":      with(kgo.AutoCommitMarks()),
		"kgo.GreedyAutoCommit":     with(kgo.GreedyAutoCommit()),
		"kgo.BlockRebalanceOnPoll": with(kgo.BlockRebalanceOnPoll()),
		"kgo.TransactionalID":      with(kgo.TransactionalID("one")),
		"kgo.ManualFlushing":       with(kgo.ManualFlushing()),
		"kgo.DefaultProduceTopicAlways": func(c *keepup.Config) {
			c.Client = []kgo.Opt{kgo.DefaultProduceTopic("other"), kgo.DefaultProduceTopicAlways()}
		},
		"fetch wait": with(kgo.FetchMaxWait(1)),

		"kgo.ConsumeStartOffset: use Config.StartAt":     with(kgo.ConsumeStartOffset(kgo.NewOffset().AtStart())),
		"kgo.ConsumeResetOffset: use Config.StartAt":     with(kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())),
		"in place of kgo.NoResetOffset":                  with(kgo.ConsumeResetOffset(kgo.NoResetOffset())),
		"kgo.OnPartitionsAssigned: use Observer":         with(kgo.OnPartitionsAssigned(callback)),
		"kgo.OnPartitionsRevoked: use Observer":          with(kgo.OnPartitionsRevoked(callback)),
		"kgo.OnPartitionsLost: use Observer.OnRebalance": with(kgo.OnPartitionsLost(callback)),
		"kgo.AutoCommitCallback: use Observer.OnCommit":  with(kgo.AutoCommitCallback(func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error) {})),
		"kgo.OnOffsetsFetched: use Observer":             with(kgo.OnOffsetsFetched(func(context.Context, *kgo.Client, *kmsg.OffsetFetchResponse) error { return nil })),
		"kgo.AdjustFetchOffsetsFn: use Config.StartAt": with(kgo.AdjustFetchOffsetsFn(
			func(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
				return offsets, nil
			})),
	} {
		config := keepup.Config{Brokers: []string{"unused.invalid:9092"}, Group: "shipping",
			Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.Raw, func(context.Context, message) error { return nil })}}}
		change(&config)
		if _, err := keepup.New(config); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
