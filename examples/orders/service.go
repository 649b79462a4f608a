package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/keepupprom"
	"github.com/keepup-kafka/keepup/keepupprops"
	"github.com/keepup-kafka/keepup/outbox"
)

// The names keep clear of a real cluster's own, as the trial rewinds the group.
const (
	ordersTopic   = "keepup-example-orders"
	receiptsTopic = "keepup-example-receipts"
	group         = "keepup-example-payments"
)

// concurrency is how many events are handled at once. Each holds a database connection.
const concurrency = 8

// service is a consumer, a relay, and the HTTP server that reports on both.
type service struct {
	consumer *keepup.Consumer
	relay    *outbox.Relay
	inbox    *inbox.Inbox[*sql.Tx]
	server   *http.Server
}

func newService(ctx context.Context, db *database, kafka keepupprops.Connection, provider provider, observers ...keepup.Observer) (*service, error) {
	metrics := keepupprom.New(keepupprom.Config{Group: group})
	in, err := inbox.New(db.forInbox, inbox.Config{Group: group})
	if err != nil {
		return nil, err
	}
	box, err := outbox.New(db.forOutbox, outbox.Config{})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(in.Migrate(ctx), box.Migrate(ctx), createLedger(ctx, db.DB)); err != nil {
		return nil, err
	}
	relay, err := outbox.NewRelay(box, outbox.RelayConfig{Brokers: kafka.Brokers, Client: kafka.Client})
	if err != nil {
		return nil, err
	}
	handlers := payments{provider: provider, outbox: box}
	consumer, err := keepup.New(keepup.Config{
		Brokers:     kafka.Brokers,
		Client:      kafka.Client,
		Group:       group,
		Concurrency: concurrency,
		Routes:      []keepup.Route{handlers.route(in)},
		Observers:   append(observers, metrics.Observer()),
		// The relay stops after the consumer, and both must be done within Kubernetes' 30 s.
		DrainTimeout: 10 * time.Second,
	})
	if err != nil {
		return nil, err
	}

	metrics.Watch(consumer)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics, keepupprom.NewOutbox(box, keepupprom.OutboxConfig{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.Handle("GET /livez", consumer.Probes())
	routes.Handle("GET /readyz", consumer.Probes())
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second}
	return &service{consumer: consumer, relay: relay, inbox: in, server: server}, nil
}

// run works until ctx ends or a part fails, and returns the error of every part that did.
// The consumer stops first, so that the relay is still there for the receipts of the last calls.
func (s *service) run(ctx context.Context, listener net.Listener) error {
	consuming, stopConsuming := context.WithCancel(ctx)
	defer stopConsuming()
	relaying, stopRelaying := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRelaying()

	var background sync.WaitGroup
	var relayErr, serverErr error
	background.Go(func() {
		defer stopConsuming()
		defer s.server.Close() // The probes answer for as long as anything runs.
		if err := s.relay.Run(relaying); err != nil {
			relayErr = fmt.Errorf("relay: %w", err)
		}
	})
	background.Go(func() {
		defer stopConsuming()
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serverErr = fmt.Errorf("serve probes and metrics: %w", err)
		}
	})
	background.Go(func() { s.inbox.KeepPruned(consuming) })

	consumerErr := s.consumer.Run(consuming)
	stopRelaying()
	background.Wait()
	return errors.Join(consumerErr, relayErr, serverErr)
}
