package keepupprom

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/keepup-kafka/keepup/outbox"
)

// OutboxConfig describes an outbox's metrics. The zero value is safe.
type OutboxConfig struct {
	// Timeout is how long a scrape waits for the database. Default 5s.
	Timeout time.Duration
	// Logger is told why the status cannot be read. It defaults to slog.Default().
	Logger *slog.Logger
}

// NewOutbox returns a collector that calls box.Status at each scrape. When that fails, keepup_outbox_status_ok is 0
// and the other series are absent. To register several, give each a label with prometheus.WrapRegistererWith.
func NewOutbox[Tx any](box *outbox.Outbox[Tx], config OutboxConfig) prometheus.Collector {
	config.Timeout, config.Logger = cmp.Or(config.Timeout, 5*time.Second), cmp.Or(config.Logger, slog.Default())
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("keepup_outbox_"+name, help, nil, nil)
	}
	return &outboxCollector{
		config: config, status: box.Status,
		ok:       desc("status_ok", "0 when the outbox's tables could not be read."),
		oldest:   desc("oldest_age_seconds", "How long the oldest unsent row has waited."),
		refused:  desc("refused_rows", "Rows that are set aside."),
		held:     desc("held_rows", "Rows that wait behind a refused one."),
		relaying: desc("relaying", "1 while some relay holds the lease."),
	}
}

type outboxCollector struct {
	config OutboxConfig
	status func(context.Context) (outbox.Status, error)

	ok, oldest, refused, held, relaying *prometheus.Desc
}

func (c *outboxCollector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.ok, c.oldest, c.refused, c.held, c.relaying} {
		descs <- desc
	}
}

func (c *outboxCollector) Collect(metrics chan<- prometheus.Metric) {
	emit := func(desc *prometheus.Desc, value float64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.config.Timeout)
	defer cancel()
	status, err := c.status(ctx)
	emit(c.ok, number(err == nil))
	if err != nil {
		c.config.Logger.Warn("cannot read the outbox's status, so its metrics are absent", "error", err)
		return
	}
	emit(c.oldest, status.OldestAge.Seconds())
	emit(c.refused, float64(status.Refused))
	emit(c.held, float64(status.Held))
	emit(c.relaying, number(status.Relaying))
}
