package keepuptest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/keepuptest"
)

// watched is a test whose failure is only noted.
type watched struct {
	testing.TB
	failure chan string
}

func (w watched) Fatalf(format string, args ...any) {
	w.failure <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func failureOf(t *testing.T, test func(testing.TB)) string {
	w := watched{t, make(chan string, 2)}
	go func() {
		test(w)
		w.failure <- "it passed"
	}()
	return <-w.failure
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	fine := routes(each("orders", func(context.Context, message) error { return nil }))
	for want, test := range map[string]func(testing.TB){
		"Routes is empty":  func(t testing.TB) { keepuptest.Start(t, keepuptest.Config{}) },
		"must be positive": func(t testing.TB) { keepuptest.Start(t, keepuptest.Config{Consumer: fine, Partitions: -1}) },
		`no topic "order": add it to Config.Topics`: func(t testing.TB) {
			keepuptest.Start(t, keepuptest.Config{Consumer: fine}).Produce(keepuptest.Record{Topic: "order"})
		},
		"name the route's topic": func(t testing.TB) { keepuptest.Start(t, keepuptest.Config{Consumer: fine}).DeadLetters("orders-dlt") },
		"create topic orders: TOPIC_ALREADY_EXISTS": func(t testing.TB) {
			keepuptest.Start(t, keepuptest.Config{Consumer: fine, Brokers: keepuptest.Start(t, keepuptest.Config{Consumer: fine}).Brokers()})
		},
	} {
		if got := failureOf(t, test); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWaitSaysWhatHoldsTheConsumerUp(t *testing.T) {
	t.Parallel()
	route := each("orders", func(context.Context, message) error { return errors.New("no such customer") })
	route.OnFailure, route.Retry.Backoff = keepup.Block, time.Hour
	var got string
	// On a busy machine a short time-out can end an earlier step.
	for timeout := 100 * time.Millisecond; timeout < time.Minute && !strings.Contains(got, "no such customer"); timeout *= 2 {
		got = failureOf(t, func(t testing.TB) {
			kit := keepuptest.Start(t, keepuptest.Config{Consumer: routes(route), Partitions: 1, Timeout: timeout})
			kit.Produce(keepuptest.Record{Topic: "orders"})
			kit.Wait()
		})
	}
	if want := "orders/0 is committed to 0 of 1\norders/0: offset 0 is held up (retrying) after 1 attempts: no such customer"; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
