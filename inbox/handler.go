package inbox

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keepup-kafka/keepup"
)

// Each wraps a handler for keepup.Each. For every record it begins a transaction, claims the id,
// calls handle if the id is new, and commits if that returns nil. handle must not end the transaction.
//
// id is DefaultID, a HeaderID or your own function. A database that is down, full or read-only
// gives keepup.Unavailable, so an outage dead-letters nothing.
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
		return in.db.Transact(ctx, func(tx Tx) error {
			if isNew, err := in.Claim(ctx, tx, name); err != nil || !isNew {
				return err
			}
			return handle(ctx, tx, m)
		})
	}
}

// Batch is Each for keepup.Batch: one transaction and one claim for the batch.
// handle gets only the new records, and is not called if there are none.
//
// Any error rolls the whole batch back, even a keepup.BatchError, and each record is then retried alone.
// A BatchError with no error in it is a success.
func Batch[T, Tx any](
	in *Inbox[Tx],
	id func(keepup.Message[T]) (string, error),
	handle func(context.Context, Tx, []keepup.Message[T]) error,
) func(context.Context, []keepup.Message[T]) error {
	if in == nil || id == nil || handle == nil {
		return nil
	}
	return func(ctx context.Context, batch []keepup.Message[T]) (err error) {
		ids := make([]string, len(batch))
		for i, m := range batch {
			if ids[i], err = id(m); err != nil {
				return err
			}
		}
		return in.db.Transact(ctx, func(tx Tx) error {
			isNew, err := in.ClaimAll(ctx, tx, ids)
			if err != nil {
				return err
			}
			fresh := make([]keepup.Message[T], 0, len(batch))
			for i, m := range batch {
				if isNew[i] {
					fresh = append(fresh, m)
				}
			}
			if len(fresh) == 0 {
				return nil
			}
			result := handle(ctx, tx, fresh)
			if keepup.OutcomeOf(result) == keepup.OutcomeOK {
				return nil
			}
			err = wholeBatch(result)
			// Passed on, a hand-off that is meant for some records would take the rest too.
			_, partial := errors.AsType[keepup.BatchError](result)
			if _, handOff := errors.AsType[keepup.HandOff](err); handOff && len(batch) > 1 && (partial || len(fresh) < len(batch)) {
				return errors.New("inbox: part of the batch is to be handed off, so each record will be handled alone")
			}
			return err
		})
	}
}

// wholeBatch takes a BatchError apart. Passed on, it would acknowledge records whose effects were rolled back.
// The consumer does not look for one inside joined errors, and finds their verdicts all the same.
func wholeBatch(err error) error {
	some, partial := errors.AsType[keepup.BatchError](err)
	if !partial {
		return err
	}
	var first error
	for _, i := range slices.Sorted(maps.Keys(some)) {
		if first = some[i]; first != nil {
			break
		}
	}
	if _, bare := err.(keepup.BatchError); bare { //nolint:errorlint // a wrapper may carry a verdict of its own, which comes first
		return errors.Join(first)
	}
	return errors.Join(err, first)
}
