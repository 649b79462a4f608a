package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/keepupprops"
)

// cluster is the Kafka that the trial runs on.
type cluster struct {
	keepupprops.Connection
	admin    *kadm.Client
	embedded *kfake.Cluster
}

func openKafka(ctx context.Context, o options) (c *cluster, err error) {
	c = &cluster{}
	if o.brokers == "" && o.config == "" {
		if c.embedded, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
			return nil, err
		}
		o.brokers = c.embedded.ListenAddrs()[0]
	}
	if c.Connection, err = loadConnection(o); err != nil {
		return nil, err
	}
	if c.admin, err = kadm.NewOptClient(append(c.Client, kgo.SeedBrokers(c.Brokers...))...); err != nil {
		return nil, fmt.Errorf("check -brokers: %w", err)
	}
	for _, topic := range []string{ordersTopic, receiptsTopic} {
		if _, err := c.admin.CreateTopic(ctx, 3, -1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			c.close()
			return nil, fmt.Errorf("check -brokers: create %s: %w", topic, err)
		}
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
	ends, err := c.admin.ListEndOffsets(ctx, ordersTopic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return false, err
	}
	commits, err := c.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) || kerr.IsRetriable(err) { // the group is still forming
		return false, nil
	}
	for partition, end := range ends[ordersTopic] {
		if commits[ordersTopic][partition].At < end.Offset {
			return false, err
		}
	}
	return true, err
}

func (c *cluster) rewind(ctx context.Context) error {
	starts, err := c.admin.ListStartOffsets(ctx, ordersTopic)
	if err != nil {
		return err
	}
	return c.admin.CommitAllOffsets(ctx, group, starts.Offsets())
}

// count returns how many records a topic has had.
func (c *cluster) count(ctx context.Context, topic string) (records int64, err error) {
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	for _, end := range ends[topic] {
		records += end.Offset
	}
	return records, errors.Join(err, ends.Error())
}
