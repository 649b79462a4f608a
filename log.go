package keepup

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

// logsPerSecond caps each message that can come once a record, so that an outage cannot flood the log.
const logsPerSecond = 10

// throttledLogger drops what is over the cap, and says how many with the next line of that message.
type throttledLogger struct {
	*slog.Logger
	mu      sync.Mutex
	windows map[string]*logWindow
}

type logWindow struct {
	start           time.Time
	logged, dropped int
}

func (l *throttledLogger) throttled(level slog.Level, message string, at TopicPartition, args ...any) {
	l.mu.Lock()
	w := l.windows[message]
	if w == nil {
		w = &logWindow{}
		l.windows[message] = w
	}
	if now := time.Now(); now.Sub(w.start) >= time.Second {
		w.start, w.logged = now, 0
	}
	if w.logged++; w.logged > logsPerSecond {
		w.dropped++
		l.mu.Unlock()
		return
	}
	if w.dropped > 0 {
		args, w.dropped = append(args, "similar_not_logged", w.dropped), 0
	}
	l.mu.Unlock()
	if at.Topic != "" {
		args = append([]any{"topic", at.Topic, "partition", at.Partition}, args...)
	}
	l.Log(context.Background(), level, message, args...)
}

func newThrottledLogger(logger *slog.Logger) *throttledLogger {
	return &throttledLogger{Logger: logger, windows: map[string]*logWindow{}}
}

// logFailedCall writes one line for a call, however many of its records failed. The line describes the first of them.
func (l *throttledLogger) logFailedCall(failures []HandledEvent) {
	first := failures[0]
	args := []any{"offset", first.Offset, "attempt", first.Attempt, "outcome", first.Outcome, "error", first.Err}
	message := "record failed"
	if len(failures) > 1 {
		message = "batch failed"
		args = append(args, "failed_records", len(failures))
	}
	if panicked, ok := errors.AsType[*PanicError](first.Err); ok {
		l.throttled(slog.LevelError, "handler panicked", first.TopicPartition, append(args, "stack", string(panicked.Stack))...)
		return
	}
	l.throttled(slog.LevelWarn, message, first.TopicPartition, args...)
}

// logObserver logs no key and no value. Failed calls are logged by logFailedCall, since an observer hears of each record apart.
func logObserver(log *throttledLogger) Observer {
	return Observer{
		OnDeadLetter: func(e DeadLetterEvent) {
			if e.Err != nil {
				log.throttled(slog.LevelError, "cannot write a dead letter; its key waits", e.TopicPartition, "offset", e.Offset, "dead_letter_topic", e.DeadLetterTopic, "error", e.Err)
			} else {
				log.throttled(slog.LevelWarn, "record dead-lettered", e.TopicPartition, "offset", e.Offset, "dead_letter_topic", e.DeadLetterTopic, "attempts", e.Attempts, "error", e.Cause)
			}
		},
		OnPause: func(e PauseEvent) {
			if e.Reason == "" {
				log.Info("route resumed", "topic", e.Topic)
			} else {
				log.Warn("route paused", "topic", e.Topic, "reason", e.Reason, "error", e.LastError)
			}
		},
		OnStuck: func(e StuckEvent) {
			log.throttled(slog.LevelError, "handler is ignoring its time-out; its key waits", e.TopicPartition, "offset", e.Offset, "running", e.Duration)
		},
		OnBadDeploy: func(e BadDeployEvent) {
			if e.Ended {
				log.Info("records decode again", "topic", e.Topic)
			} else {
				log.Error("nearly every record fails to decode: check the last deploy of this service and of the producer", "topic", e.Topic)
			}
		},
		OnRebalance: func(e RebalanceEvent) {
			log.Info("partitions "+string(e.Change), "partitions", e.Partitions)
		},
		OnCommit: func(e CommitEvent) {
			if isRebalancing(e.Err) {
				log.Debug("commit put off by a rebalance")
			} else if e.Err != nil {
				log.throttled(slog.LevelWarn, "commit failed", TopicPartition{}, "error", e.Err)
			}
		},
		OnLoss: func(e LossEvent) {
			message := "retention removed records before they were handled"
			if e.DivergenceUnknown {
				message = "the commit is past the log's end, and Kafka cannot tell where the log diverged; going on from the end, which skips any records written since it was cut"
			} else if e.Truncated {
				message = "the log was cut back past offsets already read; reading it again from there"
			}
			log.Error(message, "topic", e.Topic, "partition", e.Partition, "from", e.From, "to", e.To)
		},
		OnError: func(e ErrorEvent) { log.throttled(slog.LevelError, "Kafka error", e.TopicPartition, "error", e.Err) },
	}
}
