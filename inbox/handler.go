package inbox

import (
	"context"
	"slices"

	"github.com/keepup-kafka/keepup"
)

// Each wraps a handler for keepup.Each. For every record it begins a transaction, claims the id,
// calls handle if the id is new, and commits if that returns nil. handle must not end the transaction.
//
// id is DefaultID, a HeaderID or your own function. A database that is down, full or read-only
// gives keepup.Unavailable, so an outage dead-letters nothing. After a serialization
// failure or a deadlock the transaction is run again, and the record spends no attempt.
func Each[T, Tx any](
	in *Inbox[Tx],
	id func(keepup.Message[T]) (string, error),
	handle func(context.Context, Tx, keepup.Message[T]) error,
) func(context.Context, keepup.Message[T]) error {
	if in == nil || id == nil || handle == nil {
		return nil // which keepup.New refuses
	}
	return func(ctx context.Context, m keepup.Message[T]) error {
		name, err := id(m)
		if err != nil {
			return err
		}
		return in.handleNew(ctx, []claim{claimFor(m, name)}, func(tx Tx, _ []bool) error { return handle(ctx, tx, m) })
	}
}

// handleNew runs one transaction. It calls handle if any of the claims is new.
func (in *Inbox[Tx]) handleNew(ctx context.Context, claims []claim, handle func(tx Tx, isNew []bool) error) error {
	var isNew []bool
	err := in.db.TransactForHandler(ctx, in.config.Isolation, func(tx Tx) (err error) {
		if isNew, err = in.store(ctx, tx, claims); err != nil || !slices.Contains(isNew, true) {
			return err
		}
		return handle(tx, isNew)
	})
	if err == nil { // or the repeats will come again, and be counted then
		in.reportRepeats(claims, isNew)
	}
	return err
}
