// Package config reads what keepup serve watches and whom it tells, from flags and a strict YAML file.
//
// The file's keys are a public contract: add, never rename.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/notify"
)

// What applies where neither a flag nor the file says otherwise.
const (
	DefaultCluster  = "default"
	DefaultInterval = 10 * time.Second
	DefaultLimit    = 5 * time.Minute

	minInterval = 50 * time.Millisecond
)

// Config is checked, and is not changed once it is loaded.
type Config struct {
	Clusters []Cluster // in the order of their names
	Interval time.Duration
	// Timeout, ReadBudget and Retention are zero for the defaults of collect and history.
	Timeout    time.Duration
	ReadBudget int
	Retention  time.Duration
	RedactKeys bool
	// Defaults is for a group that no entry under groups matches.
	Defaults Settings
	Mutes    []alert.Mute
	Notify   notify.Config
	// Warnings says what was ignored or is unsafe.
	Warnings []string

	rules    []rule // the weakest first
	patterns []givenPattern
}

// Cluster is one Kafka cluster, and what to watch in it.
type Cluster struct {
	Name           string
	Connection     connect.Flags // holds secrets
	Groups, Topics []string      // patterns; none means all
	ExcludeGroups  []string
	ExcludeTopics  []string
	NoRead         bool

	place string // in the file; empty for the cluster that flags give
}

// WatchedGroups picks the groups to watch.
func (c Cluster) WatchedGroups() lag.Selector {
	return lag.Select(c.Groups...).Except(c.ExcludeGroups...)
}

// WatchedTopics picks the topics to watch.
func (c Cluster) WatchedTopics() lag.Selector {
	return lag.Select(c.Topics...).Except(c.ExcludeTopics...)
}

// Load reads the flags, the file that they name and every file that it names. It uses no network.
func Load(flags Flags) (*Config, error) {
	var data []byte
	if flags.File != "" {
		var err error
		if data, err = readFile(flags.File); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w: check that --config names the right file", flags.File, err)
		}
	}
	c, err := parse(flags, data, readFile)
	if err != nil {
		return nil, err
	}
	for _, cluster := range c.Clusters {
		client, err := connect.Load(cluster.Connection)
		if err != nil {
			return nil, fmt.Errorf("%s", cluster.reword(err.Error()))
		}
		for _, warning := range client.Warnings {
			c.Warnings = append(c.Warnings, cluster.reword(warning))
		}
	}
	return c, nil
}

func parse(flags Flags, data []byte, read func(string) ([]byte, error)) (*Config, error) {
	c := &Config{Interval: DefaultInterval, Defaults: Settings{Limit: DefaultLimit, Policy: alert.DefaultPolicy()}}
	f := &file{Config: c, reader: &reader{path: flags.File, getenv: flags.Getenv, readFile: read}}
	if flags.File != "" {
		if f.read(data); f.err() != nil {
			return nil, f.err()
		}
	}
	if err := f.addFlags(flags); err != nil {
		return nil, err
	}
	for i := range c.Clusters {
		c.Clusters[i].Connection.JavaOptions = flags.Getenv("KAFKA_OPTS")
	}
	slices.SortFunc(c.Clusters, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(c.rules, compareRules)
	f.checkClusterPatterns()
	if err := cmp.Or(f.err(), c.Notify.Validate()); err != nil {
		return nil, err
	}
	c.warnOfSlips()
	return c, nil
}

var flagsAsKeys = strings.NewReplacer(
	"pass --brokers HOST:PORT, set KEEPUP_BROKERS, or give bootstrap.servers in a config file (-F FILE)",
	"add brokers, or a command_config file with bootstrap.servers",
	"--brokers", "brokers", "(-X)", "(in properties)")

// reword fits a message of connect, which speaks of flags, to a cluster from the file.
func (c Cluster) reword(message string) string {
	if c.place == "" {
		return message
	}
	return fmt.Sprintf("%s: cluster %s: %s", c.place, c.Name, flagsAsKeys.Replace(message))
}

// ClusterNames returns the names in order.
func (c *Config) ClusterNames() []string {
	names := make([]string, len(c.Clusters))
	for i, cluster := range c.Clusters {
		names[i] = cluster.Name
	}
	return names
}
