package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Relay publishes an outbox's rows, and deletes each once Kafka has it. Run one
// in every replica: whichever holds a lease in the database sends, and the rest stand by.
type Relay struct {
	config RelayConfig
	store  *store
}

// NewRelay checks the config and returns a relay. It makes no connection.
func NewRelay[Tx any](box *Outbox[Tx], config RelayConfig) (*Relay, error) {
	config, err := config.withDefaults()
	if box == nil || box.db == nil {
		err = errors.Join(err, errors.New("the outbox is nil or a zero value: make one with New"))
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: invalid relay config: %w", err)
	}
	return &Relay{config, newStore(box.db, config.Lease)}, nil
}

// stopGrace is how long rows in flight get to finish, so that a clean stop repeats none.
const stopGrace = 5 * time.Second

var errBadClient = errors.New("invalid Client options")

// Run relays until ctx is cancelled. It then finishes the rows in flight, hands over the lease and
// returns nil. It logs and rides out every outage of Kafka or the database. It logs and returns an
// error only if the tables are missing or of another version, or Client is unusable.
func (r *Relay) Run(ctx context.Context) error {
	host, _ := os.Hostname() // only to help whoever reads the lease
	for ctx.Err() == nil {
		wait := min(r.config.Lease/10, time.Second)
		switch err := r.lead(ctx, fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text())); {
		case errors.Is(err, sqlbox.ErrSchema), errors.Is(err, errBadClient):
			// Run is often a goroutine whose result nobody reads.
			r.config.Logger.Error("the outbox relay has stopped, and sends nothing until it is run again", "error", err)
			return failed("relay", err)
		case err != nil && ctx.Err() == nil:
			r.config.Logger.Error("the outbox relay cannot send, and will try again", "error", tables.Explain(err))
			wait *= 2 // so that a standby, which may be better connected, comes first
		}
		sqlbox.Sleep(ctx, wait)
	}
	return nil
}

// lead takes the lease if it is free, and sends until stop ends or anything fails.
// A term keeps nothing from the one before, so there is one way to recover from every fault.
func (r *Relay) lead(stop context.Context, holder string) error {
	ctx, end := context.WithCancelCause(context.WithoutCancel(stop))
	defer end(nil)
	defer context.AfterFunc(stop, func() {
		sqlbox.Sleep(ctx, stopGrace)
		end(nil)
	})()

	lease := &lease{store: r.store, holder: holder, length: r.config.Lease}
	if taken, err := lease.take(ctx); err != nil || !taken {
		return err
	}
	kept := make(chan struct{})
	go func() {
		defer close(kept)
		end(lease.keep(ctx))
	}()
	defer func() {
		end(nil)
		<-kept
		lease.giveUp(ctx)
	}()

	underLease := func(ctx context.Context) context.Context { return leasedContext{ctx, lease, end} }
	producer, err := newProducer(&r.config, lease.outboxName, underLease)
	if err != nil {
		return fmt.Errorf("%w: %w", errBadClient, err)
	}
	defer producer.close()
	r.config.Logger.Info("this outbox relay holds the lease", "holder", holder)
	for t := newTerm(&r.config, lease, producer); stop.Err() == nil; {
		busy, err := t.round(ctx)
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		if err != nil {
			return err
		}
		if !busy {
			sqlbox.Sleep(stop, r.config.PollInterval)
		}
	}
	return nil
}
