package keepupprom

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/keepup-kafka/keepup/inbox"
)

// InboxConfig describes an inbox's metrics.
type InboxConfig struct {
	// Group is the group label of every series. Use the inbox's own.
	Group string
	// Timeout is how long a scrape waits for the database. Default 5s.
	Timeout time.Duration
	// Logger is told why the jobs cannot be counted. It defaults to slog.Default().
	Logger *slog.Logger
}

// NewInbox returns a collector of the repeats that an inbox has skipped, and of its jobs. It calls in.JobStatus
// at each scrape. When that fails, keepup_inbox_status_ok is 0 and the series of the jobs are absent.
func NewInbox[Tx any](in *inbox.Inbox[Tx], config InboxConfig) prometheus.Collector {
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("keepup_inbox_"+name, help, nil, prometheus.Labels{"group": config.Group})
	}
	return &inboxCollector[Tx]{
		config: config, in: in,
		repeats:  desc("repeats_total", "Records that were skipped because their id had been handled."),
		ok:       desc("status_ok", "0 when the inbox's tables could not be read."),
		pending:  desc("pending_jobs", "Jobs that are due or being worked on."),
		setAside: desc("set_aside_jobs", "Jobs that have had all their attempts."),
		oldest:   desc("oldest_job_age_seconds", "How long the oldest unfinished job has waited."),
	}
}

type inboxCollector[Tx any] struct {
	config InboxConfig
	in     *inbox.Inbox[Tx]

	repeats, ok, pending, setAside, oldest *prometheus.Desc
}

func (c *inboxCollector[Tx]) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.repeats, c.ok, c.pending, c.setAside, c.oldest} {
		descs <- desc
	}
}

func (c *inboxCollector[Tx]) Collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(c.repeats, prometheus.CounterValue, float64(c.in.Repeats()))
	emit := func(desc *prometheus.Desc, value float64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.config.Timeout)
	defer cancel()
	status, err := c.in.JobStatus(ctx)
	emit(c.ok, number(err == nil))
	if err != nil {
		c.config.Logger.Warn("cannot count the inbox's jobs, so their metrics are absent", "error", err)
		return
	}
	emit(c.pending, float64(status.Pending))
	emit(c.setAside, float64(status.SetAside))
	emit(c.oldest, status.OldestAge.Seconds())
}
