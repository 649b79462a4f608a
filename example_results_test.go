package keepup_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/keepup-kafka/keepup"
)

func ExampleBatch() {
	insert := func(_ context.Context, batch []keepup.Message[Order]) error {
		failed := keepup.BatchError{} // left empty, it is a success
		for i, m := range batch {
			if m.Tombstone {
				continue
			}
			if m.Data.Status == "paid" && m.Attempt == 1 {
				failed[i] = errors.New("deadlock")
			}
		}
		return failed
	}
	printAttempts(3, keepup.Route{
		Topic: "orders", Handler: keepup.Batch(keepup.JSON, insert),
		BatchSize: 500, Order: keepup.ByPartition, Retry: keepup.Retry{Backoff: time.Millisecond},
	})
	// Output:
	// offset 0, attempt 1: ok
	// offset 1, attempt 1: error
	// offset 1, attempt 2: ok
}

func ExamplePermanent() {
	ship := func(_ context.Context, m keepup.Message[Order]) error {
		if m.Tombstone { // It has no value, so m.Data is empty.
			return nil
		}
		if m.Data.Status == "paid" {
			return keepup.Permanent(errors.New("no such address"))
		}
		return nil
	}
	printFirstRecordOf("orders-failed", keepup.Route{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship), DeadLetterTopic: "orders-failed"})
	// Output: {"ID":7,"Status":"paid"}
}

func ExampleUnavailable() {
	refusals := 2
	ship := func(context.Context, keepup.Message[Order]) error {
		if refusals--; refusals >= 0 {
			return keepup.Unavailable(errors.New("the carrier answered 503"), 10*time.Millisecond)
		}
		return nil
	}
	printAttempts(4, keepup.Route{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship)})
	// Output:
	// offset 0, attempt 1: unavailable
	// offset 0, attempt 1: unavailable
	// offset 0, attempt 1: ok
	// offset 1, attempt 1: ok
}

func ExampleOutcomeOf() {
	err := fmt.Errorf("ship: %w", keepup.Permanent(errors.New("no such address")))
	fmt.Println(keepup.OutcomeOf(err))
	// Output: permanent
}

func ExampleObserver() {
	brokers, closeBrokers := brokersWithOrders(`{"ID":`)
	defer closeBrokers()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	observer := keepup.Observer{OnDeadLetter: func(e keepup.DeadLetterEvent) {
		if e.Err == nil { // the broker has it
			fmt.Printf("offset %d went to %s: %v\n", e.Offset, e.DeadLetterTopic, e.Cause)
			stop()
		}
	}}
	ship := func(context.Context, keepup.Message[Order]) error { return nil }
	consumer, err := keepup.New(keepup.Config{
		Brokers: brokers, Group: "shipping", Observers: []keepup.Observer{observer},
		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship)}},
	})
	exitOn(err)
	exitOn(consumer.Run(ctx))
	// Output: offset 0 went to orders-dlt: decode: unexpected end of JSON input
}

// printAttempts runs a route on two records of one key, for n attempts.
func printAttempts(n int, route keepup.Route) {
	brokers, closeBrokers := brokersWithOrders(`{"ID":7,"Status":"placed"}`, `{"ID":7,"Status":"paid"}`)
	defer closeBrokers()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	attempts := make(chan keepup.HandledEvent, 10)
	go func() {
		defer stop()
		for range n {
			e := <-attempts
			fmt.Printf("offset %d, attempt %d: %s\n", e.Offset, e.Attempt, e.Outcome)
		}
	}()
	consumer, err := keepup.New(keepup.Config{
		Brokers: brokers, Group: "shipping", Routes: []keepup.Route{route}, Logger: slog.New(slog.DiscardHandler),
		Observers: []keepup.Observer{{OnHandled: func(e keepup.HandledEvent) { attempts <- e }}},
	})
	exitOn(err)
	exitOn(consumer.Run(ctx))
}
