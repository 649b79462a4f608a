package keepup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// Permanent marks an error that no retry can cure: the record is dead-lettered at once. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &verdict{err: err, outcome: sched.Permanent}
}

// Unavailable says that a downstream is out. The route pauses for wait (1s if that is
// not positive), no attempt is spent, and lag builds in the broker. It returns nil for nil.
func Unavailable(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	if wait <= 0 {
		wait = time.Second
	}
	return &verdict{err: err, outcome: sched.Unavailable, wait: wait}
}

// verdict is an error whose outcome is known. Where one wraps another, the outer one holds.
type verdict struct {
	err     error
	outcome sched.Outcome
	wait    time.Duration
}

func (v *verdict) Error() string { return v.err.Error() }
func (v *verdict) Unwrap() error { return v.err }

// BatchError fails some records of a batch, by their index in it. The others are done.
// Each error means what it would from an Each handler. With no error in it, it is a success.
// It may be wrapped with %w. Joined with another error, or marked Permanent or Unavailable, it fails the whole batch.
type BatchError map[int]error

// Error counts the failures, and gives the first.
func (e BatchError) Error() string {
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(i int) bool { return e[i] == nil })
	if len(failed) == 0 {
		return "no record of the batch failed"
	}
	return fmt.Sprintf("%d of the batch's records failed, first at index %d: %v", len(failed), failed[0], e[failed[0]])
}

// PanicError is a panic in a handler or a decoder, as observers see it.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the goroutine that panicked
}

// Error gives the value, without the stack.
func (e *PanicError) Error() string { return fmt.Sprint("panic: ", e.Value) }

// OutcomeOf says how the consumer takes a handler's result. It is for wrappers and unit tests.
// A Batch handler's BatchError has the outcome of its first failure, or else OutcomeHandedOff or OutcomeOK.
func OutcomeOf(err error) Outcome {
	some, partial := batchErrorIn(err)
	if !partial {
		some = BatchError{0: err}
	}
	outcome := OutcomeOK
	for _, i := range slices.Sorted(maps.Keys(some)) {
		if some[i] == nil || errors.Is(some[i], sched.ErrNotRun) {
			continue
		}
		if outcome = outcomes[resultOf(some[i]).Outcome]; outcome != OutcomeHandedOff {
			break
		}
	}
	return outcome
}

var errNotRun = &verdict{err: sched.ErrNotRun, outcome: sched.NotRun}

// undecodable classes a decoder's error. Only one that was cut short, or that says so itself, is worth another try.
func undecodable(err, contextErr error) error {
	if _, decided := errors.AsType[*verdict](err); decided || contextErr != nil {
		return err
	}
	return &verdict{err: fmt.Errorf("decode: %w", err), outcome: sched.Undecodable}
}

func resultOf(err error) sched.Result {
	// fmt survives an Error method that panics, as one on a nil pointer may.
	result := sched.Result{Outcome: sched.Failed, Error: wire.Clip(fmt.Sprint(err), wire.MaxErrorMessage)}
	if v, ok := errors.AsType[*verdict](err); ok {
		result.Outcome, result.Wait = v.outcome, v.wait
	} else if _, ok := errors.AsType[HandOff](err); ok {
		result.Outcome = sched.HandedOff
	} else if errors.Is(err, sched.ErrNotRun) {
		result.Outcome = sched.NotRun
	}
	return result
}

// causeType names the type of the innermost error, as Spring's header names an exception's class.
func causeType(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Sprintf("%T", err)
}
