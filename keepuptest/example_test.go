package keepuptest_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/keepuptest"
)

type Order struct{ Cents int64 }

func Example() {
	t := &exampleT{} // in a test, its *testing.T
	defer t.end()

	var charged atomic.Int64
	charge := func(_ context.Context, m keepup.Message[Order]) error {
		if m.Tombstone { // the order was deleted, and m.Data is empty
			return nil
		}
		charged.Add(m.Data.Cents)
		return nil
	}
	kit := keepuptest.Start(t, keepuptest.Config{Consumer: keepup.Config{
		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, charge)}},
	}})
	kit.Produce(
		keepuptest.Record{Topic: "orders", Key: "7", Value: `{"Cents":250}`},
		keepuptest.Record{Topic: "orders", Key: "8", Value: `{"Cents":`},
	)
	kit.Wait()
	fmt.Println("charged", charged.Load())
	for _, letter := range kit.DeadLetters("orders") {
		fmt.Println("order", letter.Key, "failed:", letter.Error)
	}

	kit.Redeliver()
	fmt.Println("charged", charged.Load(), "as the handler is not idempotent")
	// Output:
	// charged 250
	// order 8 failed: decode: unexpected end of JSON input
	// charged 500 as the handler is not idempotent
}

type exampleT struct {
	testing.TB
	cleanups []func()
}

func (*exampleT) Helper()                           {}
func (*exampleT) Output() io.Writer                 { return io.Discard }
func (*exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (t *exampleT) Cleanup(cleanup func())          { t.cleanups = append(t.cleanups, cleanup) }

func (t *exampleT) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
