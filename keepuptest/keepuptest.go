// Package keepuptest runs your own routes in a test, on an embedded broker, in milliseconds.
//
//	kit := keepuptest.Start(t, keepuptest.Config{Consumer: keepup.Config{Routes: routes}})
//	kit.Produce(keepuptest.Record{Topic: "orders", Key: "7", Value: `{"id":7}`})
//	kit.Wait()
//	letters := kit.DeadLetters("orders")
//
// The consumer is the real one, and speaks Kafka's protocol over loopback. Only its settings differ.
package keepuptest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

// Config describes a test's consumer and topics. Only Consumer.Routes is required.
type Config struct {
	// Consumer can be the config that your service runs with. The kit replaces its Brokers, InstanceID and
	// Protocol, starts at Earliest, and of Client keeps only producer options, such as a partitioner.
	//
	// Waits that are zero become short: retries and probes take 1ms, commits come every 5ms, and
	// DrainTimeout is 1s. Group defaults to a random name, and Logger to warnings in the test's output.
	Consumer keepup.Config

	// Topics are created beside the routes' own: name those that outputs and hand-offs go to.
	Topics []string
	// Partitions is for every topic. Default 3.
	Partitions int32
	// Timeout is how long each method waits before it fails the test. Default 30s.
	Timeout time.Duration

	// Brokers runs the test on a plaintext cluster of yours, and not on the embedded broker.
	// The topics must not exist there yet, and are left behind.
	Brokers []string
}

// Kit is a broker with one member of a group on it. Both stop when the test ends.
// Its methods fail the test when they cannot do their job, so call them from the test's goroutine.
type Kit struct {
	t      testing.TB
	config Config
	topics []string
	client *kgo.Client
	admin  *kadm.Client

	member    *member
	instances int // that have been replaced

	// outboxChecks has a func for each call of Relay, which returns nil once that outbox is empty.
	outboxChecks []func(context.Context) error
}

// Start creates the topics, and returns once the consumer owns all their partitions.
func Start(t testing.TB, config Config) *Kit {
	t.Helper()
	k := &Kit{t: t, config: config, topics: slices.Clone(config.Topics)}
	if config.Partitions < 0 || config.Timeout < 0 {
		t.Fatalf("keepuptest: Partitions and Timeout must be positive, or 0 for the default")
	}
	k.config.Partitions, k.config.Timeout = cmp.Or(config.Partitions, 3), cmp.Or(config.Timeout, 30*time.Second)
	if len(config.Brokers) == 0 {
		broker, err := kfake.NewCluster(kfake.NumBrokers(1))
		k.check("start the broker", err)
		t.Cleanup(broker.Close)
		k.config.Brokers = broker.ListenAddrs()
	}
	k.config.Consumer.Group = cmp.Or(config.Consumer.Group, "keepuptest-"+rand.Text())
	_, err := keepup.New(k.consumerConfig(&network{}))
	k.check("Config.Consumer", err)

	k.client, err = kgo.NewClient(append(k.clientOptions(), kgo.ProducerLinger(0))...)
	k.check("connect", err)
	t.Cleanup(k.client.Close)
	k.admin = kadm.NewClient(k.client)
	k.createTopics()
	k.member = k.startMember()
	k.awaitOwningAll()
	return k
}

// Brokers returns the addresses to give to clients of your own.
func (k *Kit) Brokers() []string { return slices.Clone(k.config.Brokers) }

func (k *Kit) clientOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(k.config.Brokers...), kgo.DisableClientMetrics(), kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.FetchMaxWait(10 * time.Millisecond), kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Millisecond<<min(tries, 10), time.Second) }),
	}
}

func (k *Kit) createTopics() {
	k.t.Helper()
	k.topics = append(k.topics, k.consumed()...)
	slices.Sort(k.topics)
	k.topics = slices.Compact(k.topics)
	ctx, cancel := k.patience()
	defer cancel()
	created, err := k.admin.CreateTopics(ctx, k.config.Partitions, -1, nil, k.topics...)
	k.check("create topics", err)
	for _, topic := range created.Sorted() {
		k.check("create topic "+topic.Topic, topic.Err)
	}
	k.await("the topics to be served", func(ctx context.Context) error {
		ends, err := k.admin.ListEndOffsets(ctx, k.topics...)
		return errors.Join(err, ends.Error())
	})
}

func (k *Kit) consumed() (topics []string) {
	for _, r := range k.config.Consumer.Routes {
		topics = append(topics, r.Topic)
	}
	return topics
}

// patience does not derive from the test's context, which has ended by the time of a clean-up.
func (k *Kit) patience() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), k.config.Timeout)
}

func (k *Kit) check(doing string, err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatalf("keepuptest: %s: %v", doing, err)
	}
}
