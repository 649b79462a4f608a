// Package keepupprom exposes a keepup consumer, an inbox or an outbox to Prometheus.
//
//	metrics := keepupprom.New(keepupprom.Config{Group: "shipping"})
//	config.Observers = append(config.Observers, metrics.Observer())
//	consumer, err := keepup.New(config)
//	metrics.Watch(consumer)
//	registry.MustRegister(metrics)
//
// docs/library.md lists a consumer's series, and docs/inbox-outbox.md an inbox's and an outbox's.
package keepupprom

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/keepup-kafka/keepup"
)

const prefix = "keepup_consumer_"

// Config describes a consumer's metrics.
type Config struct {
	// Group is the group label of every series. Use the consumer group's name, so that they join with the monitor's.
	Group string
}

// Metrics is a prometheus.Collector for one consumer. It registers nothing by itself.
type Metrics struct {
	consumer atomic.Pointer[keepup.Consumer]
	events   []prometheus.Collector
	gauges   []gauge

	attempts, deadLetters, deadLetterFailures, commits, rebalanced, lost, errors *prometheus.CounterVec
	duration, age                                                                *prometheus.HistogramVec
}

// gauge is read from the consumer's health at each scrape, so a partition that moves away leaves no series behind.
type gauge struct {
	desc *prometheus.Desc
	read func(h *keepup.Health, emit emit)
}

type emit func(value float64, labels ...string)

// New returns the metrics for one consumer. Give it their Observer, and then call Watch.
func New(config Config) *Metrics {
	m, constant := &Metrics{}, prometheus.Labels{"group": config.Group}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: constant}, labels)
		m.events = append(m.events, vec)
		return vec
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, ConstLabels: constant, Buckets: buckets}, []string{"topic"})
		m.events = append(m.events, vec)
		return vec
	}
	m.attempts = counter("attempts_total", "Attempts at a record, by how they ended.", "topic", "outcome")
	m.deadLetters = counter("dead_letters_total", "Dead letters that the broker has taken.", "topic")
	m.deadLetterFailures = counter("dead_letter_failures_total", "Dead-letter writes that failed.", "topic")
	m.commits = counter("commits_total", "Commit requests and transactions.", "outcome")
	m.rebalanced = counter("partition_changes_total", "Partitions assigned, revoked or lost.", "change")
	m.lost = counter("lost_offsets_total", "Offsets that retention or truncation removed.", "topic", "reason")
	m.errors = counter("kafka_errors_total", "Errors from Kafka, other than those of commits and dead letters.")
	m.duration = histogram("attempt_duration_seconds", "How long the handler's call for a record took.", prometheus.ExponentialBuckets(0.001, 2, 16))
	m.age = histogram("record_age_seconds", "From a record's timestamp to its success or hand-off.", prometheus.ExponentialBuckets(0.01, 4, 11))

	add := func(name, help string, read func(*keepup.Health, emit), labels ...string) {
		m.gauges = append(m.gauges, gauge{prometheus.NewDesc(prefix+name, help, labels, constant), read})
	}
	add("live", "0 when only a restart helps.", func(h *keepup.Health, emit emit) { emit(number(h.Live)) })
	add("ready", "1 while a member of the group.", func(h *keepup.Health, emit emit) { emit(number(h.Ready)) })
	add("running_calls", "Handler calls in progress.", func(h *keepup.Health, emit emit) { emit(float64(h.Running)) })
	add("stuck_calls", "Calls that are ignoring their time-out.", func(h *keepup.Health, emit emit) { emit(float64(h.Stuck)) })
	add("concurrency_limit", "The most calls at once.", func(h *keepup.Health, emit emit) { emit(float64(h.Concurrency)) })
	add("paused", "1 while the route is paused for this reason.", readPauses, "topic", "reason")
	add("bad_deploy", "1 while nearly every record fails to decode.", readBadDeploys, "topic")
	add("buffered_records", "Records fetched and not finished.",
		eachPartition(func(p keepup.PartitionHealth) float64 { return float64(p.BufferedRecords) }), "topic", "partition")
	add("buffered_bytes", "The size of the records fetched and not finished.",
		eachPartition(func(p keepup.PartitionHealth) float64 { return float64(p.BufferedBytes) }), "topic", "partition")
	return m
}

// Watch adds the gauges that describe the consumer's present state, and starts the counters at zero.
func (m *Metrics) Watch(consumer *keepup.Consumer) {
	m.consumer.Store(consumer)
	// A counter must exist at zero for its first increase to show.
	m.errors.WithLabelValues()
	m.commits.WithLabelValues(string(keepup.OutcomeOK))
	m.commits.WithLabelValues(string(keepup.OutcomeError))
	for _, change := range []keepup.PartitionChange{keepup.PartitionsAssigned, keepup.PartitionsRevoked, keepup.PartitionsLost} {
		m.rebalanced.WithLabelValues(string(change))
	}
	for _, route := range consumer.Health().Routes {
		m.deadLetters.WithLabelValues(route.Topic)
		m.deadLetterFailures.WithLabelValues(route.Topic)
		for _, reason := range lossReasons {
			m.lost.WithLabelValues(route.Topic, reason)
		}
		for _, outcome := range outcomes {
			m.attempts.WithLabelValues(route.Topic, string(outcome))
		}
	}
}

var outcomes = []keepup.Outcome{
	keepup.OutcomeOK, keepup.OutcomeError, keepup.OutcomePermanent, keepup.OutcomeUndecodable, keepup.OutcomeUnavailable, keepup.OutcomeHandedOff,
}

// lossReasons is by LossEvent.Truncated.
var lossReasons = map[bool]string{false: "retention", true: "truncation"}

// Observer returns the observer that feeds the counters and histograms.
func (m *Metrics) Observer() keepup.Observer {
	return keepup.Observer{
		OnHandled: func(e keepup.HandledEvent) {
			m.attempts.WithLabelValues(e.Topic, string(e.Outcome)).Inc()
			m.duration.WithLabelValues(e.Topic).Observe(e.Duration.Seconds())
			if (e.Outcome == keepup.OutcomeOK || e.Outcome == keepup.OutcomeHandedOff) && e.Timestamp.UnixMilli() >= 0 {
				m.age.WithLabelValues(e.Topic).Observe(max(0, time.Since(e.Timestamp).Seconds()))
			}
		},
		OnDeadLetter: func(e keepup.DeadLetterEvent) {
			if e.Err == nil {
				m.deadLetters.WithLabelValues(e.Topic).Inc()
			} else {
				m.deadLetterFailures.WithLabelValues(e.Topic).Inc()
			}
		},
		OnCommit: func(e keepup.CommitEvent) {
			outcome := keepup.OutcomeOK
			if e.Err != nil {
				outcome = keepup.OutcomeError
			}
			m.commits.WithLabelValues(string(outcome)).Inc()
		},
		OnRebalance: func(e keepup.RebalanceEvent) {
			m.rebalanced.WithLabelValues(string(e.Change)).Add(float64(len(e.Partitions)))
		},
		OnLoss: func(e keepup.LossEvent) {
			m.lost.WithLabelValues(e.Topic, lossReasons[e.Truncated]).Add(float64(e.To - e.From))
		},
		OnError: func(keepup.ErrorEvent) { m.errors.WithLabelValues().Inc() },
	}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, collector := range m.events {
		collector.Describe(descs)
	}
	for _, g := range m.gauges {
		descs <- g.desc
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	for _, collector := range m.events {
		collector.Collect(metrics)
	}
	consumer := m.consumer.Load()
	if consumer == nil {
		return
	}
	health := consumer.Health()
	for _, g := range m.gauges {
		g.read(&health, func(value float64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
		})
	}
}

func readPauses(h *keepup.Health, emit emit) {
	for _, route := range h.Routes {
		for _, reason := range []keepup.PauseReason{keepup.PausedManually, keepup.PausedUnavailable, keepup.PausedBreakerOpen, keepup.PausedBadDeploy} {
			emit(number(route.Paused == reason), route.Topic, string(reason))
		}
	}
}

func readBadDeploys(h *keepup.Health, emit emit) {
	for _, route := range h.Routes {
		emit(number(route.BadDeploy), route.Topic)
	}
}

func eachPartition(value func(keepup.PartitionHealth) float64) func(*keepup.Health, emit) {
	return func(h *keepup.Health, emit emit) {
		for _, p := range h.Partitions {
			emit(value(p), p.Topic, strconv.Itoa(int(p.Partition)))
		}
	}
}

func number(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
