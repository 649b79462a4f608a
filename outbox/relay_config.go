package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

// RelayConfig describes a relay. Brokers is required. Every other zero value is a safe default.
type RelayConfig struct {
	Brokers []string // host:port

	// Partitioner must match a topic's other producers, or a key will be split
	// over two partitions. Default keepup.Murmur2Partitioner(), which is Java's.
	Partitioner kgo.Partitioner
	// TopicPartitioners overrides Partitioner for some topics.
	TopicPartitioners map[string]kgo.Partitioner

	// PollInterval is the wait after finding the table empty, and so the most that it delays a row. Default 100ms.
	PollInterval time.Duration
	// Lease is how long a relay that dies or freezes keeps the others waiting. Default 10s, at least 1s.
	Lease time.Duration
	// SendTimeout is how long Kafka may take to accept records before another relay gets to try. Default 30s.
	SendTimeout time.Duration
	// TransactionalIDPrefix comes before the outbox's random name in the transactional id by which Kafka fences a relay
	// that has been replaced. Without the Write ACL on that id, the relay warns and sends unfenced. Default "keepup-outbox-".
	TransactionalIDPrefix string

	// OnRefused hears of each row that is set aside, each time. It holds up the relay, so keep it quick.
	OnRefused func(Refusal)
	// Logger defaults to slog.Default(). Keys and values are never logged.
	Logger *slog.Logger

	// Client holds franz-go options for TLS, SASL and compression. Acks, batching, retries and the
	// partitioner are always the relay's own, and NewRelay refuses options that would break its order.
	// The relay builds its own batches, so hooks on produced records and batches are not called.
	Client []kgo.Opt
}

func (c RelayConfig) withDefaults() (RelayConfig, error) {
	var problems []error
	if len(c.Brokers) == 0 || slices.Contains(c.Brokers, "") {
		problems = append(problems, errors.New("the Brokers are empty or have an empty entry: give host:port addresses"))
	}
	duration := func(name string, value *time.Duration, fallback, least time.Duration) {
		if *value = cmp.Or(*value, fallback); *value < least || *value > 24*time.Hour {
			problems = append(problems, fmt.Errorf("%s is %v: give between %v and a day, or 0 for %v", name, *value, least, fallback))
		}
	}
	duration("PollInterval", &c.PollInterval, 100*time.Millisecond, time.Millisecond)
	duration("Lease", &c.Lease, 10*time.Second, time.Second)
	duration("SendTimeout", &c.SendTimeout, 30*time.Second, 100*time.Millisecond)
	c.TransactionalIDPrefix = cmp.Or(c.TransactionalIDPrefix, "keepup-outbox-")
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Partitioner == nil {
		c.Partitioner = keepup.Murmur2Partitioner()
	}
	c.Brokers, c.Client, c.TopicPartitioners = slices.Clone(c.Brokers), slices.Clone(c.Client), maps.Clone(c.TopicPartitioners)
	if len(problems) > 0 {
		return c, errors.Join(problems...)
	}
	return c, c.checkClient()
}

// recheck is the time between audits, and between tries of a topic or a partition that takes no records.
func (c *RelayConfig) recheck() time.Duration { return min(c.Lease, 10*time.Second) }

// patience is how long one partition may hold up all the others.
func (c *RelayConfig) patience() time.Duration { return min(c.SendTimeout/4, 3*time.Second) }

var refusedOptions = []string{
	"DisableIdempotentWrite", "TransactionalID", "DefaultProduceTopicAlways", "ConsumerGroup", "ConsumeTopics", "ConsumePartitions",
}

func (c *RelayConfig) checkClient() error {
	if slices.Contains(c.Client, nil) {
		return errors.New("in Client: a nil option")
	}
	// An option can be read only from a client, so they go into one that cannot connect.
	probe := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.DisableClientMetrics(),
		kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed })}
	for _, option := range c.Client {
		switch option.(type) {
		case kgo.ProducerOpt, kgo.ConsumerOpt, kgo.GroupOpt:
			probe = append(probe, option)
		}
	}
	client, err := kgo.NewClient(probe...)
	if err != nil {
		return fmt.Errorf("in Brokers or Client: %w", err)
	}
	defer client.Close()
	for _, name := range refusedOptions {
		if value := reflect.ValueOf(client.OptValue(name)); value.IsValid() && !value.IsZero() {
			return fmt.Errorf("in Client: remove kgo.%s, as the relay only produces, idempotently, to each row's own topic", name)
		}
	}
	return nil
}
