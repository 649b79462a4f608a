package collect

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// attempts covers a leader or coordinator that moves during a sweep. Longer
	// trouble is reported rather than waited out.
	attempts   = 3
	retryPause = 100 * time.Millisecond
	hedgeAfter = 500 * time.Millisecond
)

// stallError says that a broker used up its time.
type stallError struct {
	broker  int32
	timeout time.Duration
}

func (e *stallError) Error() string {
	return fmt.Sprintf("broker %d did not answer within %s", e.broker, e.timeout)
}

// fetchTimeout is longer than the others, as a fetch moves megabytes.
func fetchTimeout(timeout time.Duration) time.Duration { return 2 * timeout }

// ask sends one request to one broker, and gives up on the broker for this sweep if it does not answer.
func ask[Response kmsg.Response](ctx context.Context, s *sweep, broker int32, request kmsg.Request) (Response, error) {
	response, err := askWithin[Response](ctx, s, broker, request, s.options.Timeout)
	if stall, stalled := errors.AsType[*stallError](err); stalled {
		s.stalled.Store(broker, stall)
	}
	return response, err
}

// askWithin is for a request that a quota, a thin link or a remote tier can slow down on a healthy broker.
func askWithin[Response kmsg.Response](ctx context.Context, s *sweep, broker int32, request kmsg.Request, timeout time.Duration) (Response, error) {
	if stall := s.stallOf(broker); stall != nil {
		var none Response
		return none, stall
	}
	return requestWithin[Response](ctx, s.client.Broker(int(broker)), broker, request, timeout)
}

// stallOf returns why this sweep has given up on a broker, or nil if it has not.
func (s *sweep) stallOf(broker int32) *stallError {
	stored, _ := s.stalled.Load(broker)
	stall, _ := stored.(*stallError)
	return stall
}

func requestWithin[Response kmsg.Response](ctx context.Context, to *kgo.Broker, broker int32, request kmsg.Request, timeout time.Duration) (Response, error) {
	var none Response
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := to.Request(timed, request)
	switch {
	case err == nil:
		return response.(Response), nil
	case ctx.Err() == nil && timed.Err() != nil:
		return none, &stallError{broker, timeout}
	default:
		return none, fmt.Errorf("broker %d: %w", broker, err)
	}
}

// metadataFor asks about these topics and no others, and creates none.
func metadataFor(topics ...string) kmsg.MetadataRequest {
	request := kmsg.MetadataRequest{Topics: make([]kmsg.MetadataRequestTopic, len(topics))} // nil would mean all
	for i := range topics {
		request.Topics[i].Topic = &topics[i]
	}
	return request
}

// askAny asks one broker, and then others while it waits, so that a stalled one does not hold up the sweep.
func (s *sweep) askAny(ctx context.Context, request kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	timed, cancel := context.WithTimeout(ctx, 2*s.options.Timeout)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()

	type answer struct {
		response *kmsg.MetadataResponse
		err      error
	}
	answers := make(chan answer)
	cause := errors.New("timed out")
	for wait := hedgeAfter; ; wait += hedgeAfter {
		asking.Go(func() {
			request := request // the client writes its version into it
			response, err := request.RequestWith(timed, s.client)
			select {
			case answers <- answer{response, err}:
			case <-timed.Done():
			}
		})
		for hedge := time.After(wait); hedge != nil; {
			select {
			case a := <-answers:
				if a.err == nil {
					return a.response, nil
				}
				if timed.Err() == nil {
					cause = a.err
				}
			case <-hedge:
				hedge = nil
			case <-timed.Done():
				if ctx.Err() != nil {
					return nil, ctx.Err()
				}
				return nil, fmt.Errorf("no broker answered within %s: %w", 2*s.options.Timeout, cause)
			}
		}
	}
}

// worthRetrying reports whether an error can come of the cluster changing under the sweep.
func worthRetrying(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable || refusal == kerr.OffsetOutOfRange || refusal == kerr.GroupIDNotFound
	}
	_, stalled := errors.AsType[*stallError](err)
	return err != nil && !stalled && !errors.Is(err, errNoLeader) && !errors.Is(err, errThrottled)
}

// pause waits before a repeat attempt, and reports whether to make it.
func pause(ctx context.Context, attempt int) bool {
	if attempt >= attempts {
		return false
	}
	select {
	case <-time.After(time.Duration(attempt) * retryPause):
		return true
	case <-ctx.Done():
		return false
	}
}

// eachBroker splits items by broker, keeping their order, and works on all brokers at once.
func eachBroker[T any](items []T, brokerOf func(T) int32, work func(broker int32, items []T)) {
	byBroker := map[int32][]T{}
	for _, item := range items {
		byBroker[brokerOf(item)] = append(byBroker[brokerOf(item)], item)
	}
	var working sync.WaitGroup
	for broker, items := range byBroker {
		working.Go(func() { work(broker, items) })
	}
	working.Wait()
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// errOmitted stands for an item that a response should have held and did not.
var errOmitted = errors.New("the broker left it out of its answer")
