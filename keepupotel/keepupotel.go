// Package keepupotel traces a keepup handler with OpenTelemetry, continuing the producer's trace.
//
//	keepup.Each(keepup.JSON, keepupotel.Each(keepupotel.Config{}, ship))
//
// A span is named "process TOPIC", and has the attributes of OpenTelemetry's conventions
// for messaging. A hand-off is no failure. docs/library.md lists the attributes.
package keepupotel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/keepup-kafka/keepup"
)

// Config chooses the tracer and the header format. The zero value is safe.
type Config struct {
	// TracerProvider defaults to the global one.
	TracerProvider trace.TracerProvider
	// Propagator defaults to W3C trace context and baggage. The global one would read nothing unless it had been set.
	Propagator propagation.TextMapPropagator
	// Group, if set, is recorded as messaging.consumer.group.name.
	Group string
}

// Each gives every attempt at a record a span, as a child of the span that produced it. Keys and values are not recorded.
func Each[T any](config Config, handle func(context.Context, keepup.Message[T]) error) func(context.Context, keepup.Message[T]) error {
	if handle == nil {
		return nil // which keepup.New refuses
	}
	t := newTracer(config)
	return func(ctx context.Context, m keepup.Message[T]) error {
		return attempt(ctx, t, m, func(ctx context.Context) error { return handle(ctx, m) })
	}
}

func attempt[T any](ctx context.Context, t tracer, m keepup.Message[T], call func(context.Context) error) error {
	attributes := []attribute.KeyValue{attribute.Int64("messaging.kafka.offset", m.Offset), attribute.Int("keepup.attempt", m.Attempt)}
	if m.Tombstone {
		attributes = append(attributes, attribute.Bool("messaging.kafka.message.tombstone", true))
	}
	return t.run(t.propagator.Extract(ctx, new(carrier(m.Headers))), m.Topic, m.Partition, call, trace.WithAttributes(attributes...))
}

// Transform is Each for a keepup.Transform. It also writes the span into each output's headers, so that the trace goes on.
func Transform[T any](config Config, handle func(context.Context, keepup.Message[T]) ([]keepup.Output, error)) func(context.Context, keepup.Message[T]) ([]keepup.Output, error) {
	if handle == nil {
		return nil // which keepup.New refuses
	}
	t := newTracer(config)
	return func(ctx context.Context, m keepup.Message[T]) (outputs []keepup.Output, err error) {
		err = attempt(ctx, t, m, func(ctx context.Context) (err error) {
			outputs, err = handle(ctx, m)
			outputs = slices.Clone(outputs)
			for i := range outputs {
				headers := carrier(slices.Clone(outputs[i].Headers)) // they may be the message's own
				t.propagator.Inject(ctx, &headers)
				outputs[i].Headers = headers
			}
			return err
		})
		return outputs, err
	}
}

// Batch gives every call a span. A span has one parent, so it links to those that produced its records.
func Batch[T any](config Config, handle func(context.Context, []keepup.Message[T]) error) func(context.Context, []keepup.Message[T]) error {
	if handle == nil {
		return nil // which keepup.New refuses
	}
	t := newTracer(config)
	return func(ctx context.Context, batch []keepup.Message[T]) error {
		if len(batch) == 0 {
			return handle(ctx, batch)
		}
		var links []trace.Link
		for _, m := range batch {
			producer := t.propagator.Extract(context.Background(), new(carrier(m.Headers)))
			if link := trace.LinkFromContext(producer, attribute.Int64("messaging.kafka.offset", m.Offset)); link.SpanContext.IsValid() {
				links = append(links, link)
			}
		}
		return t.run(ctx, batch[0].Topic, batch[0].Partition, func(ctx context.Context) error { return handle(ctx, batch) },
			trace.WithLinks(links...), trace.WithAttributes(attribute.Int("messaging.batch.message_count", len(batch))))
	}
}

// Propagate is for outbox.Config.Propagate. It stores the span that is current at Add in the
// record's headers, so the consumer's span continues that trace however late the relay sends.
func Propagate(config Config) func(context.Context, []kgo.RecordHeader) []kgo.RecordHeader {
	propagator := newTracer(config).propagator
	return func(ctx context.Context, headers []kgo.RecordHeader) []kgo.RecordHeader {
		propagator.Inject(ctx, (*carrier)(&headers))
		return headers
	}
}

type tracer struct {
	trace.Tracer
	propagator propagation.TextMapPropagator
	common     trace.SpanStartOption
}

func newTracer(config Config) tracer {
	if config.TracerProvider == nil {
		config.TracerProvider = otel.GetTracerProvider()
	}
	if config.Propagator == nil {
		config.Propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})
	}
	common := []attribute.KeyValue{
		attribute.String("messaging.system", "kafka"),
		attribute.String("messaging.operation.name", "process"), attribute.String("messaging.operation.type", "process"),
	}
	if config.Group != "" {
		common = append(common, attribute.String("messaging.consumer.group.name", config.Group))
	}
	return tracer{config.TracerProvider.Tracer("github.com/keepup-kafka/keepup/keepupotel"), config.Propagator, trace.WithAttributes(common...)}
}

func (t tracer) run(ctx context.Context, topic string, partition int32, call func(context.Context) error, options ...trace.SpanStartOption) error {
	// What a record with no trace would inherit is the span around Run, which lasts for ever.
	if !trace.SpanContextFromContext(ctx).IsRemote() {
		options = append(options, trace.WithNewRoot())
	}
	ctx, span := t.Start(ctx, "process "+topic, append(options, t.common, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("messaging.destination.name", topic), attribute.String("messaging.destination.partition.id", strconv.Itoa(int(partition))),
	))...)
	defer span.End()
	returned := false
	defer func() {
		if !returned {
			fail(span, keepup.OutcomeError, "the handler panicked")
		}
	}()
	err := call(ctx)
	returned = true
	if outcome := keepup.OutcomeOf(err); outcome != keepup.OutcomeOK && outcome != keepup.OutcomeHandedOff {
		span.RecordError(err)
		fail(span, outcome, fmt.Sprint(err))
	}
	return err
}

func fail(span trace.Span, outcome keepup.Outcome, why string) {
	span.SetAttributes(attribute.String("error.type", string(outcome)))
	span.SetStatus(codes.Error, why)
}

// carrier reads and writes a record's headers, the last of a name winning.
type carrier []kgo.RecordHeader

func (c *carrier) Get(key string) (value string) {
	for _, header := range *c {
		if strings.EqualFold(header.Key, key) {
			value = string(header.Value)
		}
	}
	return value
}

func (c *carrier) Keys() (keys []string) {
	for _, header := range *c {
		keys = append(keys, header.Key)
	}
	return keys
}

func (c *carrier) Set(key, value string) {
	*c = slices.DeleteFunc(*c, func(header kgo.RecordHeader) bool { return strings.EqualFold(header.Key, key) })
	*c = append(*c, kgo.RecordHeader{Key: key, Value: []byte(value)})
}
