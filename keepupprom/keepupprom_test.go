package keepupprom_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepupprom"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestMetricsFollowAConsumer(t *testing.T) {
	kafka := testbed.Kafka(t)
	kafka.CreateTopic("orders", 1)
	kafka.Produce(testbed.Records("orders", 0, 10, testbed.Ago(time.Hour))...)
	metrics, registry := keepupprom.New(keepupprom.Config{Group: "shipping"}), prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics, keepupprom.New(keepupprom.Config{Group: "a second group"}))
	consumer, err := keepup.New(keepup.Config{
		Brokers: kafka.Brokers, Group: "shipping", Observers: []keepup.Observer{metrics.Observer()}, Logger: slog.New(slog.DiscardHandler),
		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.Raw, func(_ context.Context, m keepup.Message[[]byte]) error {
			if m.Offset == 3 {
				return keepup.Permanent(errors.New("bad"))
			}
			return nil
		})}},
	})
	if err != nil {
		t.Fatal(err)
	}
	metrics.Watch(consumer)
	scrape := func() string {
		response := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
		return response.Body.String()
	}
	await := func(lines ...string) {
		t.Helper()
		testbed.Eventually(t, func() error {
			page := scrape()
			for _, line := range lines {
				if !strings.Contains(page, "\nkeepup_consumer_"+line+"\n") {
					return fmt.Errorf("no %s in:\n%s", line, page)
				}
			}
			return nil
		})
	}
	await(`dead_letters_total{group="shipping",topic="orders"} 0`, `ready{group="shipping"} 0`,
		`attempts_total{group="shipping",outcome="error",topic="orders"} 0`, `kafka_errors_total{group="shipping"} 0`,
		`dead_letter_failures_total{group="shipping",topic="orders"} 0`)
	metrics.Observer().OnLoss(keepup.LossEvent{TopicPartition: keepup.TopicPartition{Topic: "orders"}, From: 5, To: 8, Truncated: true})
	await(`lost_offsets_total{group="shipping",reason="truncation",topic="orders"} 3`, `lost_offsets_total{group="shipping",reason="retention",topic="orders"} 0`)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- consumer.Run(ctx) }()
	await(`attempts_total{group="shipping",outcome="ok",topic="orders"} 9`, `attempts_total{group="shipping",outcome="permanent",topic="orders"} 1`,
		`dead_letters_total{group="shipping",topic="orders"} 1`, `record_age_seconds_bucket{group="shipping",topic="orders",le="2621.44"} 0`,
		`record_age_seconds_count{group="shipping",topic="orders"} 9`, `partition_changes_total{change="assigned",group="shipping"} 1`, `ready{group="shipping"} 1`)
	_ = consumer.Pause()
	kafka.Produce(testbed.Records("orders", 0, 4, time.Now())...)
	await(`paused{group="shipping",reason="manual",topic="orders"} 1`, `buffered_records{group="shipping",partition="0",topic="orders"} 4`)
	if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
		t.Error(err, problems)
	}

	stop()
	if err := <-stopped; err != nil || strings.Contains(scrape(), "buffered_records{") {
		t.Errorf("Run returned %v; the partition's series should be gone:\n%s", err, scrape())
	}
}
