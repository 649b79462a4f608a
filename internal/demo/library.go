package demo

import (
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

// startOnLibrary starts a group of one member, on Keepup's library.
func (s *Shop) startOnLibrary(group, version string, route keepup.Route) error {
	consumer, err := keepup.New(keepup.Config{
		Brokers: []string{s.Broker()}, Group: group, Routes: []keepup.Route{route}, AppVersion: version,
		Logger: slog.New(slog.DiscardHandler), // it would log every dead letter
		Client: []kgo.Opt{kgo.ClientID(podName(group)), kgo.DisableClientMetrics()},
	})
	if err != nil {
		return err
	}
	s.members[group] = 1
	s.running.Go(func() { s.report("run "+group, consumer.Run(s.ctx)) })
	return nil
}
