package collect_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestNoReadSearchesByTime(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, near, far := kafka.Topic(5, keepForEver), testbed.Name("near"), testbed.Name("far")
	spread, burst, weekOld := secondApart(topic, 0, 3000), ago(time.Minute), ago(week)
	kafka.Produce(spread...)
	kafka.Produce(append(records(topic, 1, 1000, weekOld), records(topic, 1, 1000, burst)...)...)
	kafka.Produce(append(records(topic, 2, 1, ago(-30*time.Minute)), records(topic, 2, 9, burst)...)...)
	kafka.Produce(records(topic, 3, 9, time.UnixMilli(-1))...)
	kafka.Begin(records(topic, 4, 10, burst)...).End(kgo.TryCommit)
	kafka.Commit(near, topic, 2990, 1500, 5, 5, 10)
	kafka.Commit(far, topic, 17, 999, 10, 9, 11)

	probe := newProbe(t, kafka.Client, collect.Options{Groups: lag.Select(near, far), NoRead: true})
	s := probe.sweep()
	s.partition(near, topic, 0).isEstimatedSince(spread[2990].Timestamp, searchMargin, "turned off")
	s.partition(far, topic, 0).isEstimatedSince(spread[17].Timestamp, 4*searchMargin, "turned off")
	s.partition(near, topic, 1).isEstimatedSince(burst, searchMargin, "turned off")
	s.partition(far, topic, 1).isEstimatedSince(weekOld, searchMargin, "turned off")
	s.partition(near, topic, 2).isUnknown("future")
	s.partition(near, topic, 3).isUnknown("no timestamp")
	s.partition(far, topic, 4).isCaughtUp()
	if marker := s.partition(near, topic, 4); !marker.MaybeMarker || marker.Status(-1) != lag.StatusUnknown {
		t.Errorf("got %s, want a possible marker, which is never behind", marker)
	}
	if sent := probe.sent(); sent[kmsg.Fetch] != 0 {
		t.Errorf("sent %v, want no fetch", sent)
	}
}
