package keepuptest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/outbox"
)

// Relay runs a relay for an outbox on the kit's broker until the test ends. From then on, Kit.Wait
// also waits until the outbox is empty, and until the routes have handled what it sent to them.
//
// config can be your service's. The kit replaces its Brokers and Client. PollInterval defaults
// to 2ms, and Logger to warnings in the test's output. Name the outbox's topics in Config.Topics.
func Relay[Tx any](k *Kit, box *outbox.Outbox[Tx], config outbox.RelayConfig) {
	k.t.Helper()
	config.Brokers = k.config.Brokers
	config.Client = k.clientOptions()
	config.PollInterval = cmp.Or(config.PollInterval, 2*time.Millisecond)
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(k.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	relay, err := outbox.NewRelay(box, config)
	k.check("Relay", err)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := relay.Run(ctx); err != nil {
			k.t.Errorf("keepuptest: the relay stopped: %v", err)
		}
	})
	k.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	k.outboxChecks = append(k.outboxChecks, func(ctx context.Context) error { return checkEmpty(ctx, box) })
}

// checkEmpty says why an outbox still has rows.
func checkEmpty[Tx any](ctx context.Context, box *outbox.Outbox[Tx]) error {
	status, err := box.Status(ctx)
	if err != nil || status.OldestAge == 0 {
		return err
	}
	refused, err := box.Refused(ctx)
	if len(refused) > 0 {
		return fmt.Errorf("an outbox row for %q is set aside: %s", refused[0].Topic, refused[0].Reason)
	}
	return errors.Join(err, errors.New("the outbox has rows to send"))
}
