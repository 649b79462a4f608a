package inbox

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sched"
)

// Batch is Each for keepup.Batch: one transaction and one claim for the batch.
// handle gets only the new records, and is not called if there are none.
//
// Any error rolls the transaction back, even a keepup.BatchError. The batch is then halved until the first bad
// record is found. The records before it are committed, it fails alone, and those after it come again in a
// later batch with no attempt spent. A BatchError with no error in it is a success.
func Batch[T, Tx any](
	in *Inbox[Tx],
	id func(keepup.Message[T]) (string, error),
	handle func(context.Context, Tx, []keepup.Message[T]) error,
) func(context.Context, []keepup.Message[T]) error {
	if in == nil || id == nil || handle == nil {
		return nil // which keepup.New refuses
	}
	return func(ctx context.Context, batch []keepup.Message[T]) error {
		s := &splitter[T, Tx]{in: in, handle: handle, batch: batch, claims: make([]claim, 0, len(batch))}
		var idErr error
		for _, m := range batch {
			name, err := id(m)
			if idErr = err; err != nil {
				break
			}
			s.claims = append(s.claims, claimFor(m, name))
		}
		if stop := s.commitUpTo(ctx, len(s.claims)); stop != nil {
			return s.result(*stop)
		}
		if idErr != nil {
			return s.result(failure{err: idErr, records: 1})
		}
		return nil
	}
}

// splitter commits a batch from its front. It never passes a record that failed, as the route may need them in order.
type splitter[T, Tx any] struct {
	in     *Inbox[Tx]
	handle func(context.Context, Tx, []keepup.Message[T]) error
	batch  []keepup.Message[T]
	claims []claim

	committed int // records at the front of the batch
}

// failure is what became of the records that follow the committed ones.
type failure struct {
	err     error
	records int // that err applies to
}

// commitUpTo commits the records before end, or as many of them as come before a bad one.
func (s *splitter[T, Tx]) commitUpTo(ctx context.Context, end int) *failure {
	records := end - s.committed
	if records == 0 {
		return nil
	}
	meantForAll, err := s.try(ctx, end)
	outcome := keepup.OutcomeOf(err)
	switch {
	case err == nil:
		s.committed = end
		return nil
	case outcome == keepup.OutcomeHandedOff && meantForAll:
		return &failure{err, records}
	case outcome == keepup.OutcomeUnavailable:
		return &failure{err, len(s.batch) - s.committed}
	case ctx.Err() != nil && s.committed > 0: // the records before these used up the time
		return &failure{sched.ErrNotRun, 0}
	case ctx.Err() != nil && outcome == keepup.OutcomeHandedOff:
		return &failure{errors.New("inbox: the time ran out before the record to hand off was found"), len(s.batch)}
	case ctx.Err() != nil: // the consumer then gives each record a call, and a time-out, of its own
		return &failure{err, len(s.batch)}
	case records == 1:
		return &failure{err, 1}
	}
	if stop := s.commitUpTo(ctx, s.committed+records/2); stop != nil {
		return stop
	}
	return s.commitUpTo(ctx, end)
}

// try runs one transaction. meantForAll says that the handler saw every record, and gave one result for them all.
func (s *splitter[T, Tx]) try(ctx context.Context, end int) (meantForAll bool, err error) {
	records := s.batch[s.committed:end]
	err = s.in.handleNew(ctx, s.claims[s.committed:end], func(tx Tx, isNew []bool) error {
		fresh := make([]keepup.Message[T], 0, len(records))
		for i, m := range records {
			if isNew[i] {
				fresh = append(fresh, m)
			}
		}
		result := s.handle(ctx, tx, fresh)
		if keepup.OutcomeOf(result) == keepup.OutcomeOK {
			return nil
		}
		_, partial := errors.AsType[keepup.BatchError](result)
		meantForAll = !partial && len(fresh) == len(records)
		return wholeBatch(result)
	})
	return meantForAll, err
}

// result tells the consumer of a failure.
func (s *splitter[T, Tx]) result(f failure) error {
	if f.records == len(s.batch) {
		return f.err
	}
	errs := keepup.BatchError{}
	for i := s.committed; i < len(s.batch); i++ {
		errs[i] = sched.ErrNotRun
		if i < s.committed+f.records {
			errs[i] = f.err
		}
	}
	return errs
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
