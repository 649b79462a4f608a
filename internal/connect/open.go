package connect

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Open gives up after openTimeout, and may then spend probeTimeout on finding out why.
	openTimeout  = 7 * time.Second
	probeTimeout = 2 * time.Second

	// requestTimeout bounds a dial or a fetch of credentials later in the client's life.
	requestTimeout = 10 * time.Second
)

// Open returns a client that has connected and authenticated, or says within
// ten seconds what is wrong. Extra options are applied last. ctx bounds only the call.
//
// The client's one seed is the first that answered. franz-go sends a share of
// all requests to its seeds, so a dead one would go on causing delays.
func (c *Config) Open(ctx context.Context, extra ...kgo.Opt) (*kgo.Client, error) {
	deadline := time.Now().Add(c.patience)
	if err := c.fetchCredentials(ctx, deadline); err != nil {
		return nil, err
	}
	attempts := make([]*attempt, len(c.Brokers))
	winner, err := firstToAnswer(ctx, c.Brokers, func(ctx context.Context, i int) (err error) {
		if attempts[i], err = c.newAttempt(c.Brokers[i], deadline, extra); err != nil {
			return err
		}
		return attempts[i].bootstrap(ctx)
	})
	if err == nil {
		err = attempts[winner].reachCluster(ctx)
	} else {
		err = fmt.Errorf("cannot connect to %w", err)
	}
	for i, a := range attempts {
		if a != nil && (err != nil || i != winner) {
			a.client.Close()
		}
	}
	if err == nil {
		return attempts[winner].client, nil
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("connect to Kafka: %w", context.Cause(ctx))
	}
	return nil, err
}

// ClientOptions returns the TLS and SASL options, for a caller that makes its own clients.
func (c *Config) ClientOptions() []kgo.Opt {
	d := &dialer{config: c}
	options := []kgo.Opt{kgo.Dialer(d.dial)}
	if c.login != nil {
		options = append(options, kgo.SASL(c.login.mechanism))
	}
	if c.hasClientID {
		options = append(options, kgo.ClientID(c.clientID))
	}
	return slices.Clip(options)
}

// fetchCredentials warms the cache of tokens or AWS keys, so that their failure is not blamed on a broker.
func (c *Config) fetchCredentials(ctx context.Context, deadline time.Time) error {
	if c.login == nil {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, _, err := c.login.mechanism.Authenticate(ctx, c.Brokers[0])
	return err
}

// attempt is a client that starts from one seed.
type attempt struct {
	config   *Config
	seed     string
	deadline time.Time
	client   *kgo.Client
	dialer   *dialer

	advertised []kmsg.MetadataResponseBroker
}

func (c *Config) newAttempt(seed string, deadline time.Time, extra []kgo.Opt) (*attempt, error) {
	d := &dialer{config: c}
	options := append(d.options(seed), kgo.WithHooks(d))
	if c.login != nil {
		options = append(options, kgo.SASL(c.login.mechanism))
	}
	client, err := kgo.NewClient(append(options, extra...)...)
	if err != nil {
		return nil, err
	}
	return &attempt{config: c, seed: seed, deadline: deadline, client: client, dialer: d}, nil
}

func (a *attempt) bootstrap(ctx context.Context) (err error) {
	a.advertised, err = a.ask(ctx, a.seed, a.client.SeedBrokers()[0])
	return err
}

// reachCluster checks that the addresses which the cluster gives out work from here. The connection is kept for use.
func (a *attempt) reachCluster(ctx context.Context) error {
	addresses := make([]string, len(a.advertised))
	for i, broker := range a.advertised {
		addresses[i] = brokerAddress(broker.Host, broker.Port)
	}
	if slices.Contains(addresses, a.seed) {
		return nil
	}
	if len(addresses) == 0 {
		return fmt.Errorf("%s answers, but knows of no live broker: wait for the cluster to start", a.seed)
	}
	_, err := firstToAnswer(ctx, addresses, func(ctx context.Context, i int) error {
		_, err := a.ask(ctx, addresses[i], a.client.Broker(int(a.advertised[i].NodeID)))
		return err
	})
	if err != nil {
		return fmt.Errorf("%s answers, but none of the brokers that it advertises can be reached: "+
			"fix advertised.listeners on the brokers, or run where these addresses work\n%w", a.seed, err)
	}
	return nil
}

// ask requests the list of brokers from one of them, without retries.
func (a *attempt) ask(ctx context.Context, address string, broker *kgo.Broker) ([]kmsg.MetadataResponseBroker, error) {
	limited, cancel := context.WithDeadline(ctx, a.deadline)
	defer cancel()
	response, err := noTopics().RequestWith(limited, broker)
	if err != nil {
		return nil, a.config.explain(ctx, address, a.dialer.progress(address), err)
	}
	return response.Brokers, nil
}

func noTopics() *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	return request
}

func brokerAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
