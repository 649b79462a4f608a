package keepup

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutageDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := newThrottledLogger(slog.New(slog.NewTextHandler(&out, nil)))
		failure := HandledEvent{TopicPartition: TopicPartition{"orders", 4}, Offset: 7, Attempt: 1, Outcome: OutcomeError, Err: errors.New("down")}
		for range 1000 {
			log.logFailedCall([]HandledEvent{failure})
		}
		time.Sleep(time.Second)
		log.logFailedCall([]HandledEvent{failure})
		if lines := strings.Count(out.String(), "\n"); lines != logsPerSecond+1 ||
			!strings.HasSuffix(out.String(), "topic=orders partition=4 offset=7 attempt=1 outcome=error error=down similar_not_logged=990\n") {
			t.Errorf("%d lines:\n%s", lines, &out)
		}
	})
}
