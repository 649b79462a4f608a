package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// source gives one cluster's snapshots, one at a time.
type source interface {
	sweep(context.Context, plan) (*lag.Snapshot, error)
	close()
}

// kafkaSource connects afresh after a failure or a reload, because a client knows
// only one seed and reads its key stores once. The collector outlives its clients.
type kafkaSource struct {
	log       *slog.Logger
	collector *collect.Collector
	client    *kgo.Client
	plan      plan // that the client was opened under
	suspect   bool
}

func newKafkaSource(log *slog.Logger) source { return &kafkaSource{log: log} }

func (s *kafkaSource) sweep(ctx context.Context, p plan) (*lag.Snapshot, error) {
	var openErr error
	if s.suspect || s.plan.config != p.config {
		// The old client may still reach the cluster when the seeds are down.
		if openErr = s.open(ctx, p); openErr != nil && (s.client == nil || !reflect.DeepEqual(s.plan.Connection, p.Connection)) {
			return nil, openErr
		}
	}
	if s.plan.config != p.config {
		s.collector.Reconfigure(p.collectOptions())
		s.plan = p
	}
	s.collector.Expect(p.expected())
	snapshot, err := s.collector.Sweep(ctx)
	s.suspect = err != nil
	switch {
	case openErr != nil && err != nil:
		return nil, openErr // it says more
	case openErr != nil:
		s.log.Warn("cannot connect afresh, so the old connection stays", "error", openErr)
	}
	return snapshot, err
}

func (s *kafkaSource) open(ctx context.Context, p plan) error {
	settings, err := connect.Load(p.Connection)
	if err != nil {
		return err
	}
	client, err := settings.Open(ctx, collect.ClientOptions(p.timeout())...)
	if err != nil {
		return err
	}
	s.close()
	if s.client = client; s.collector == nil {
		s.collector, s.plan = collect.New(client, p.collectOptions()), p
	} else {
		s.collector.Reconnect(client)
	}
	return nil
}

func (s *kafkaSource) close() {
	if s.client != nil {
		s.client.Close()
	}
}

func (p plan) collectOptions() collect.Options {
	return collect.Options{
		Groups: p.WatchedGroups(), Topics: p.WatchedTopics(), NoRead: p.NoRead, Timeout: p.timeout(),
		Detailed: true, RedactKeys: p.config.RedactKeys, ReadBudget: cmp.Or(p.config.ReadBudget, collect.DefaultReadBudget),
		DeadLetterTopics: func(group string) []string { return p.config.For(p.Name, group).DeadLetterTopics },
		IgnoreUnread:     func(group string) lag.PartitionSet { return p.config.For(p.Name, group).IgnoreUnread },
		Named:            p.config.NamedGroups(p.Name),
		Urgent:           p.active,
	}
}
