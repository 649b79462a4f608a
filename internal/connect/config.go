// Package connect turns flags and client config files into a connected Kafka client.
package connect

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Flags is what the user gave.
type Flags struct {
	Brokers     []string // each may be a comma list and carry a SASL_SSL:// style prefix
	ConfigFile  string   // a Java or librdkafka client config file
	Properties  []string // key=value, overriding the file
	JavaOptions string   // the value of KAFKA_OPTS, which may name a JAAS file
}

// Config is a checked way to reach one cluster.
type Config struct {
	Brokers  []string
	Warnings []string
}

// Load checks the flags. It uses no network.
func Load(flags Flags) (*Config, error) {
	if flags.ConfigFile != "" || len(flags.Properties) > 0 {
		return nil, errors.New("only plaintext brokers given with --brokers are supported")
	}
	if len(flags.Brokers) == 0 {
		return nil, errors.New("no brokers: pass --brokers HOST:PORT or set KEEPUP_BROKERS")
	}
	return &Config{Brokers: strings.Split(strings.Join(flags.Brokers, ","), ",")}, nil
}

// String describes the connection in one line, without secrets.
func (c *Config) String() string { return "PLAINTEXT" }

// Principal guesses the name that the brokers' ACLs know this client by.
func (c *Config) Principal() string { return "User:ANONYMOUS" }

// Open returns a client that has connected. Extra options are applied last.
func (c *Config) Open(ctx context.Context, extra ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ClientID("keepup"), kgo.DisableClientMetrics()}
	client, err := kgo.NewClient(append(options, extra...)...)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}
