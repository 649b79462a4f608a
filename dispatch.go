package keepup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Dispatch is for a topic that carries several types of event. It gives each record to the
// handler that the value of its header names. Each handler has a decoder and a type of its own,
// and they share the route's order, so one key's events stay in order across types.
//
// A record with no such header, or with a value that is not in handlers, goes to the handler under
// OtherTypes. If there is none, the record fails to decode, and so is dead-lettered and not lost.
//
// The handlers come from Each, Transform or Dispatch. If any is a Transform, the route commits in transactions.
func Dispatch(header string, handlers map[string]Handler) Handler {
	handlers = maps.Clone(handlers)
	dispatcher := Handler{call: func(ctx context.Context, call *call) {
		eventType, present := Message[struct{}]{Headers: call.tasks[0].Record.Headers}.Header(header)
		handler, known := handlers[string(eventType)]
		if !known {
			handler, known = handlers[OtherTypes]
		}
		switch {
		case known:
			handler.call(ctx, call)
		case present:
			call.errs[0] = undecodable(fmt.Errorf("no handler takes %s %.100q", header, eventType), nil)
		default:
			call.errs[0] = undecodable(fmt.Errorf("the record has no %s header", header), nil)
		}
	}}
	problems := []error{
		require(header != "", "Dispatch has no header: name the one that holds the event's type"),
		require(len(handlers) > 0, "Dispatch has no handlers"),
	}
	for _, eventType := range slices.Sorted(maps.Keys(handlers)) {
		handler := handlers[eventType]
		dispatcher.transform = dispatcher.transform || handler.transform
		problems = append(problems,
			handler.problem,
			require(handler.call != nil, "the handler for %q in Dispatch is missing its decoder or its function", eventType),
			require(!handler.batch, "the handler for %q in Dispatch is a Batch, and a batch mixes types: use keepup.Each", eventType),
		)
	}
	dispatcher.problem = errors.Join(problems...)
	return dispatcher
}

// OtherTypes is the key, in Dispatch's handlers, for records of a type that has no handler of its own.
const OtherTypes = ""

// Ignore is a handler that finishes each record without decoding it. It is for the types in a Dispatch that are of no interest.
func Ignore() Handler {
	return Handler{call: func(context.Context, *call) {}}
}
