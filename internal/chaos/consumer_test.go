//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/chaos"
)

const (
	sessionTimeout = 6 * time.Second
	concurrency    = 64
)

// runLibrary is the service under test. Its waits are short, so that much happens between faults.
func runLibrary(ctx context.Context, spec memberSpec, h handler) error {
	config := keepup.Config{
		Brokers: spec.Brokers, Group: spec.Group, Concurrency: concurrency,
		Routes: []keepup.Route{{
			Topic: spec.Topic, DeadLetterTopic: spec.DeadLetterTopic, Handler: keepup.Each(keepup.Raw, h.handle),
			Retry:   keepup.Retry{Backoff: 50 * time.Millisecond},
			Breaker: keepup.Breaker{Backoff: 100 * time.Millisecond, MaxBackoff: time.Second},
		}},
		Buffer:         keepup.Buffer{MaxRecords: 3000}, // a fault's backlog fills it
		CommitInterval: 500 * time.Millisecond,
		Logger:         slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Client: []kgo.Opt{
			kgo.ClientID(clientID(spec.Number)), kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(300 * time.Millisecond),
		},
	}
	if spec.Program.usesKIP848() {
		config.Protocol = keepup.ConsumerProtocol
	}
	trap := &trap{path: trapPath(spec, spec.Number)}
	if spec.OutputTopic != "" {
		config.Client = append(config.Client, kgo.Dialer(trap.dial))
	}
	switch spec.Program {
	case classicTransform, kip848Transform:
		config.Routes[0].Handler = keepup.Transform(keepup.Raw, h.transform)
		config.Buffer.MaxRecords = 20_000 // a transaction's worth must outrun the traffic, however slow the brokers
	case plainTransform:
		producer, err := kgo.NewClient(kgo.SeedBrokers(spec.Brokers...), kgo.ProducerLinger(0))
		if err != nil {
			return err
		}
		defer producer.Close()
		config.Routes[0].Handler = h.transformPlainly(producer, trap)
	case rangeMember:
		config.Balancers = []kgo.GroupBalancer{kgo.RangeBalancer()}
	case ignoresOrder:
		config.Routes[0].Order = keepup.Unordered
	}
	consumer, err := keepup.New(config)
	if err != nil {
		return err
	}
	return consumer.Run(ctx)
}

type handler struct {
	spec   memberSpec
	ledger *chaos.Ledger
}

func (h handler) handle(_ context.Context, m keepup.Message[[]byte]) error {
	entry := chaos.Entry{
		Event: chaos.Started, Member: h.spec.Number,
		Position: chaos.Position{Partition: m.Partition, Offset: m.Offset}, Checksum: chaos.Checksum(m.Key, m.Data),
	}
	exitOn(h.ledger.Append(entry))
	entry.Event = chaos.Failed // stands if work panics
	defer func() { exitOn(h.ledger.Append(entry)) }()
	err := h.work(m.Data[0], m.Attempt)
	if err == nil {
		entry.Event = chaos.Succeeded
	}
	return err
}

func (h handler) work(kind byte, attempt int) error {
	time.Sleep(rand.N(4 * time.Millisecond))
	if _, err := os.Stat(h.spec.OutagePath); err == nil {
		return errors.New("the database is down")
	}
	switch kind {
	case slow:
		time.Sleep(300 * time.Millisecond)
	case failsOnce:
		if attempt == 1 {
			return errors.New("try again")
		}
	case poisonError:
		return errors.New("poison")
	case poisonPermanent:
		return keepup.Permanent(errors.New("poison"))
	case poisonPanic:
		panic("poison")
	}
	return nil
}
