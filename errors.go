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
// Each error means what it would from an Each handler.
type BatchError map[int]error

func (e BatchError) Error() string {
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(i int) bool { return e[i] == nil })
	if len(failed) == 0 {
		return "no record of the batch failed"
	}
	return fmt.Sprintf("%d of the batch's records failed, first at index %d: %v", len(failed), failed[0], e[failed[0]])
}

// PanicError is a panic in a handler or a decoder.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint("panic: ", e.Value) }

var errNotRun = &verdict{err: errors.New("not run, as an earlier record of the batch failed"), outcome: sched.NotRun}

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
