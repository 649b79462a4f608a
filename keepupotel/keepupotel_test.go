package keepupotel_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepupotel"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

var traced = []kgo.RecordHeader{
	{Key: "traceparent", Value: []byte("00-" + traceID + "-" + spanID + "-01")}, {Key: "baggage", Value: []byte("tenant=7")},
}

func recorder() (*tracetest.SpanRecorder, keepupotel.Config) {
	spans := tracetest.NewSpanRecorder()
	return spans, keepupotel.Config{TracerProvider: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))}
}

func TestEachAttemptContinuesTheProducersTrace(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic := kafka.Topic(1)
	kafka.Produce(&kgo.Record{Topic: topic, Headers: traced}, &kgo.Record{Topic: topic})
	spans, config := recorder()
	handle := keepupotel.Each(config, func(ctx context.Context, m keepup.Message[[]byte]) error {
		switch {
		case m.Offset == 0 && baggage.FromContext(ctx).Member("tenant").Value() != "7":
			t.Error("the baggage is missing")
		case m.Offset == 0 && m.Attempt == 1:
			return errors.New("not yet")
		case m.Offset == 0 && m.Attempt == 2:
			panic("boom")
		}
		return nil
	})
	consumer, err := keepup.New(keepup.Config{Brokers: kafka.Brokers, Group: testbed.Name("group"), Logger: slog.New(slog.DiscardHandler),
		Routes: []keepup.Route{{Topic: topic, Order: keepup.ByPartition, Retry: keepup.Retry{Backoff: time.Millisecond}, Handler: keepup.Each(keepup.Raw, handle)}}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, service := config.TracerProvider.Tracer("main").Start(t.Context(), "service")
	stopped := make(chan error)
	go func() { stopped <- consumer.Run(ctx) }()
	t.Cleanup(func() {
		defer service.End()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	testbed.Eventually(t, func() error {
		if n := len(spans.Ended()); n < 4 {
			return fmt.Errorf("%d spans", n)
		}
		return nil
	})

	for i, span := range spans.Ended() {
		continued := span.SpanContext().TraceID().String() == traceID && span.Parent().SpanID().String() == spanID
		if continued != (i < 3) || span.Parent().IsValid() != continued || (span.Status().Code == codes.Error) != (i < 2) ||
			span.Name() != "process "+topic || span.SpanKind() != trace.SpanKindConsumer {
			t.Errorf("span %d: %s, parent %v, status %v", i, span.Name(), span.Parent(), span.Status())
		}
	}
}

func TestBatchLinksToItsProducers(t *testing.T) {
	spans, config := recorder()
	failure := keepup.BatchError{1: errors.New("bad")}
	err := keepupotel.Batch(config, func(context.Context, []keepup.Message[int]) error { return failure })(
		t.Context(), []keepup.Message[int]{{Topic: "orders", Headers: traced}, {Topic: "orders"}})

	span := spans.Ended()[0]
	if _, same := errors.AsType[keepup.BatchError](err); !same || len(span.Links()) != 1 ||
		span.Links()[0].SpanContext.SpanID().String() != spanID || span.Status().Code != codes.Error {
		t.Errorf("got %v, links %v, status %v", err, span.Links(), span.Status())
	}
}

func TestASpanFailsWhenTheConsumerWouldSaySo(t *testing.T) {
	for want, result := range map[string]error{
		"":            fmt.Errorf("ship: %w", keepup.BatchError{}),
		"permanent":   keepup.Permanent(keepup.HandOff("slow")),
		"unavailable": keepup.BatchError{0: keepup.Unavailable(errors.New("down"), 0)},
	} {
		spans, config := recorder()
		_ = keepupotel.Batch(config, func(context.Context, []keepup.Message[int]) error { return result })(t.Context(), make([]keepup.Message[int], 1))
		span := spans.Ended()[0]
		attributes := attribute.NewSet(span.Attributes()...)
		if got, _ := attributes.Value("error.type"); got.AsString() != want || (span.Status().Code == codes.Error) != (want != "") {
			t.Errorf("%v: error.type is %q and the status %v, want %q", result, got.AsString(), span.Status(), want)
		}
	}
}

func TestAMissingHandlerIsRefusedAtTheStart(t *testing.T) {
	handler := keepup.Each(keepup.Raw, keepupotel.Each[[]byte](keepupotel.Config{}, nil))
	_, err := keepup.New(keepup.Config{Routes: []keepup.Route{{Topic: "orders", Handler: handler}}})
	if !strings.Contains(fmt.Sprint(err), "Handler is missing") {
		t.Errorf("got %v", err)
	}
}

func TestTransformPassesItsSpanOnAndAHandOffIsNoFailure(t *testing.T) {
	spans, config := recorder()
	handle := keepupotel.Transform(config, func(_ context.Context, m keepup.Message[[]byte]) ([]keepup.Output, error) {
		return []keepup.Output{{Topic: "invoices", Headers: m.Headers}}, keepup.HandOff("slow")
	})
	outputs, err := handle(t.Context(), keepup.Message[[]byte]{Headers: traced})
	span := spans.Ended()[0]
	if !errors.Is(err, keepup.HandOff("slow")) || span.Status().Code == codes.Error || span.Parent().SpanID().String() != spanID {
		t.Errorf("returned %v, in a span of status %v under %v", err, span.Status(), span.Parent().SpanID())
	}
	parent, _ := keepup.Message[[]byte]{Headers: outputs[0].Headers}.Header("traceparent")
	if want := fmt.Sprintf("00-%s-%s-01", traceID, span.SpanContext().SpanID()); string(parent) != want || len(outputs[0].Headers) != 2 {
		t.Errorf("the output's headers are %q, want the parent %s", outputs[0].Headers, want)
	}
	if got := string(traced[0].Value); got != "00-"+traceID+"-"+spanID+"-01" {
		t.Errorf("the message's own header became %s", got)
	}
}
