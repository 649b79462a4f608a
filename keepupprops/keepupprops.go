// Package keepupprops reads a Kafka client's config file, such as client.properties, as the keepup command reads it.
//
// It is a package of its own because it brings the AWS SDK and a YAML parser, which the root package does without.
package keepupprops

import (
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/connect"
)

// Connection is how to reach a cluster. Its fields go into those of the same names in keepup.Config and outbox.RelayConfig.
type Connection struct {
	Brokers []string  // host:port
	Client  []kgo.Opt // TLS, SASL, and the client id if the file gives one
}

// Load reads the brokers and the security settings from a file for Java, librdkafka or a framework. It uses no network.
//
// An override is key=value, is taken literally, and wins over the file. Use one for a secret from the environment.
// With an empty path there are only the overrides.
//
// A security setting that cannot be used is an error. Settings of consuming, such as group.id, are not read:
// they belong in keepup.Config. Warnings go to slog.Default(). No message holds a secret.
func Load(path string, overrides ...string) (Connection, error) {
	config, err := connect.Load(connect.Flags{ConfigFile: path, Properties: overrides, JavaOptions: os.Getenv("KAFKA_OPTS")})
	if err != nil {
		return Connection{}, fmt.Errorf("keepupprops: %s", flagsAsOverrides.Replace(err.Error()))
	}
	for _, warning := range config.Warnings {
		slog.Warn("keepupprops: " + flagsAsOverrides.Replace(warning))
	}
	if config.OffsetResetPlace != "" {
		slog.Warn("keepupprops: auto.offset.reset is not read: set StartAt in keepup.Config", "place", config.OffsetResetPlace)
	}
	return Connection{Brokers: config.Brokers, Client: config.ClientOptions()}, nil
}

// flagsAsOverrides rewords the messages that the command line shares.
var flagsAsOverrides = strings.NewReplacer(
	"pass --brokers HOST:PORT, set KEEPUP_BROKERS, or give bootstrap.servers in a config file (-F FILE)",
	"give bootstrap.servers in the file or as an override",
	"--brokers", "the override bootstrap.servers",
	"-X number", "override number",
	"write it as in -X", "write it as in",
	"its own -X", "its own override",
	"(-X)", "(an override)",
	"with -X", "with an override",
)
