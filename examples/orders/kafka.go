package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The names keep clear of a real cluster's own, as the group gets rewound.
const (
	topic = "keepup-example-orders"
	group = "keepup-example-shipping"
)

type cluster struct {
	brokers  []string
	admin    *kadm.Client
	embedded *kfake.Cluster
}

func openKafka(ctx context.Context, brokers string) (c *cluster, err error) {
	c = &cluster{brokers: strings.Split(brokers, ",")}
	if brokers == "" {
		if c.embedded, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
			return nil, err
		}
		c.brokers = c.embedded.ListenAddrs()
	}
	if c.admin, err = kadm.NewOptClient(kgo.SeedBrokers(c.brokers...)); err != nil {
		return nil, fmt.Errorf("check -brokers: %w", err)
	}
	if _, err := c.admin.CreateTopic(ctx, 3, -1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		c.close()
		return nil, fmt.Errorf("check -brokers: create %s: %w", topic, err)
	}
	return c, nil
}

func (c *cluster) close() {
	c.admin.Close()
	if c.embedded != nil {
		c.embedded.Close()
	}
}

func (c *cluster) isCaughtUp(ctx context.Context) (bool, error) {
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return false, err
	}
	commits, err := c.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) || kerr.IsRetriable(err) { // the group is still forming
		return false, nil
	}
	for partition, end := range ends[topic] {
		if commits[topic][partition].At < end.Offset {
			return false, err
		}
	}
	return true, err
}

func (c *cluster) rewind(ctx context.Context) error {
	starts, err := c.admin.ListStartOffsets(ctx, topic)
	if err != nil {
		return err
	}
	return c.admin.CommitAllOffsets(ctx, group, starts.Offsets())
}
