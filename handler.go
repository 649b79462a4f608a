package keepup

import (
	"context"
	"errors"
	"fmt"
)

// Handler decodes and handles a route's records. Make one with Each, Batch, Transform or Dispatch.
type Handler struct {
	call      func(ctx context.Context, call *call) // sets call.errs
	batch     bool
	transform bool
	problem   error // for New to report
}

// Each handles one record a call. Calls run concurrently.
//
// The decoder is JSON, Raw or your own, and is not called for a null value. Its
// error dead-letters the record at once, unless it is Unavailable or a time-out.
func Each[T any](decode func(context.Context, []byte) (T, error), handle func(context.Context, Message[T]) error) Handler {
	if decode == nil || handle == nil {
		return Handler{}
	}
	return Handler{call: func(ctx context.Context, call *call) {
		var m Message[T]
		if call.errs[0] = m.load(ctx, call, 0, decode); call.errs[0] == nil {
			call.errs[0] = handle(ctx, m)
		}
	}}
}

// Batch is Each for slices. A batch holds up to Route.BatchSize records of one
// partition that are ready; it does not wait to fill.
//
// Return a BatchError to fail some records. Any other error, even a Permanent one, fails them all, and
// each is then retried in a call of its own, so that one bad record takes no others with it.
//
// Under ByKey a batch holds one record per key. Under ByPartition it holds successive
// records, and those after the first that fails are handled again, whatever their result.
func Batch[T any](decode func(context.Context, []byte) (T, error), handle func(context.Context, []Message[T]) error) Handler {
	if decode == nil || handle == nil {
		return Handler{}
	}
	return Handler{batch: true, call: func(ctx context.Context, call *call) {
		messages, places := make([]Message[T], 0, len(call.tasks)), make([]int, 0, len(call.tasks))
		for i := range call.tasks {
			var m Message[T]
			if call.partition.route.Order == ByPartition && len(messages) < i {
				call.errs[i] = errNotRun
			} else if call.errs[i] = m.load(ctx, call, i, decode); call.errs[i] == nil {
				messages, places = append(messages, m), append(places, i)
			}
		}
		if len(messages) > 0 {
			call.shared = spread(handle(ctx, messages), places, call.errs)
		}
	}}
}

func (m *Message[T]) load(ctx context.Context, call *call, i int, decode func(context.Context, []byte) (T, error)) (err error) {
	if m.describe(call, i); m.Tombstone {
		return nil
	}
	if m.Data, err = decode(ctx, call.tasks[i].Record.Value); err != nil {
		return undecodable(err, ctx.Err())
	}
	return nil
}

// spread gives each record of a batch its part of the handler's result, and reports whether several share one error.
func spread(err error, places []int, errs []error) (shared bool) {
	some, partial := batchErrorIn(err)
	for index := range some {
		if index < 0 || index >= len(places) {
			err, partial = fmt.Errorf("BatchError names index %d in a batch of %d", index, len(places)), false
		}
	}
	for index, place := range places {
		if errs[place] = err; partial {
			errs[place] = some[index]
		}
	}
	return err != nil && !partial && len(places) > 1
}

// batchErrorIn follows plain wrapping only. Joined with another error, or marked
// Permanent or Unavailable as a whole, a BatchError no longer says that the rest are done.
func batchErrorIn(err error) (BatchError, bool) {
	for ; err != nil; err = errors.Unwrap(err) {
		switch link := err.(type) { //nolint:errorlint // errors.As would also search joined errors
		case BatchError:
			return link, true
		case *verdict:
			return nil, false
		}
	}
	return nil, false
}
