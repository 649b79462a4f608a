package keepupotel_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/keepupotel"
)

func ExampleEach() {
	spans := tracetest.NewSpanRecorder() // in a service, an exporter
	config := keepupotel.Config{TracerProvider: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)), Group: "shipping"}

	// A route takes this as keepup.Each(keepup.JSON, ship).
	ship := keepupotel.Each(config, func(_ context.Context, m keepup.Message[string]) error {
		if m.Tombstone {
			return keepup.Permanent(errors.New("the order is gone"))
		}
		fmt.Println("ship", m.Data)
		return nil
	})

	_ = ship(context.Background(), keepup.Message[string]{
		Topic: "orders", Partition: 4, Offset: 81220, Attempt: 1, Tombstone: true,
		Headers: []kgo.RecordHeader{{Key: "traceparent", Value: []byte("00-5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e-0123456789abcdef-01")}},
	})
	span := spans.Ended()[0]
	fmt.Println(span.Name(), "in trace", span.SpanContext().TraceID())
	sorted := attribute.NewSet(span.Attributes()...)
	for _, pair := range sorted.ToSlice() {
		fmt.Println(pair.Key, "=", pair.Value.AsInterface())
	}
	// Output:
	// process orders in trace 5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e
	// error.type = permanent
	// keepup.attempt = 1
	// messaging.consumer.group.name = shipping
	// messaging.destination.name = orders
	// messaging.destination.partition.id = 4
	// messaging.kafka.message.tombstone = true
	// messaging.kafka.offset = 81220
	// messaging.operation.name = process
	// messaging.operation.type = process
	// messaging.system = kafka
}
