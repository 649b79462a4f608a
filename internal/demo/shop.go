// Package demo runs a small shop on an embedded broker: real producers and consumers, most of them with a fault.
//
// It knows nothing of the monitor, which finds the faults as it would in any cluster. Every fault ends
// and comes again, or is held between two bounds, so that the shop can run for hours.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// settleTimeout is far more than the groups need to form, even on a busy machine.
const settleTimeout = time.Minute

// Marker records a deploy of a group, as a deploy script would with keepup mark.
type Marker func(ctx context.Context, group, text string) error

// Shop runs until it is closed.
type Shop struct {
	log    *slog.Logger
	broker *kfake.Cluster
	mark   Marker

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	feeds   []*feed
	members map[string]int // that each group starts with
	scripts []func()       // the faults that keep to a timetable
}

// Open starts the broker, the consumers and the producers, and returns once every group has formed.
func Open(ctx context.Context, log *slog.Logger) (*Shop, error) {
	broker, err := startBroker(topics, cleanEvery)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	s := &Shop{log: log, broker: broker, members: map[string]int{}}
	s.ctx, s.stop = context.WithCancel(ctx)
	if err := s.open(); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start the shop: %w", err)
	}
	return s, nil
}

func (s *Shop) open() error {
	for _, start := range []func() error{s.startOrders, s.startPayments, s.startViews, s.startStock, s.startRefunds} {
		if err := start(); err != nil {
			return err
		}
	}
	producer, err := kgo.NewClient(s.clientOptions("storefront", kgo.ProducerLinger(produceLinger))...)
	if err != nil {
		return err
	}
	s.running.Go(func() { s.produce(producer) })

	// A monitor that saw the members arrive would open every graph with a rebalance.
	ctx, cancel := context.WithTimeout(s.ctx, settleTimeout)
	defer cancel()
	for group, members := range s.members {
		if _, err := s.broker.WaitGroupStable(ctx, group, members); err != nil {
			return fmt.Errorf("waiting for the members of %s: %w", group, err)
		}
	}
	return nil
}

// Broker is the broker's host:port, on loopback.
func (s *Shop) Broker() string { return s.broker.ListenAddrs()[0] }

// StartIncidents begins the faults that keep to a timetable. Call it once, when the monitor is watching.
func (s *Shop) StartIncidents(mark Marker) {
	s.mark = mark
	for _, script := range s.scripts {
		s.running.Go(script)
	}
}

// Close stops the clients, and then the broker.
func (s *Shop) Close() {
	s.stop()
	s.running.Wait()
	s.broker.Close()
}

func (s *Shop) clientOptions(clientID string, more ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{kgo.SeedBrokers(s.Broker()), kgo.ClientID(clientID), kgo.DisableClientMetrics()}, more...)
}

// report logs a failure that is not part of the show.
func (s *Shop) report(what string, err error) {
	if err != nil && s.ctx.Err() == nil {
		s.log.Error("the demo's shop cannot "+what, "error", err)
	}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
