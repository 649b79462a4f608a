package staging

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Scenarios in which something happens to the log, or to the group's place in it.

// The topic has one replica of each partition.
func brokerDies(r *run) {
	r.kafka = r.stage.fragile.For(r.t)
	r.start()
	topics, err := r.kafka.Admin.ListTopics(r.t.Context(), r.topics[0])
	check(r.t, err)
	doomed := pick[int32](r, "broker", 1, 2, 3)
	var offline []diagnose.Partition
	for _, p := range topics[r.topics[0]].Partitions.Sorted() {
		if p.Leader == doomed {
			offline = append(offline, diagnose.Partition{Topic: p.Topic, Number: p.Partition})
		}
	}
	r.blame(diagnose.PartitionOffline, offline...)
	r.leadIn()
	r.kafka.Apache.Node(doomed).Kill()
}

// A transactional producer hangs before it commits, while the topic's other producers go on.
func hungProducer(r *run) {
	r.start()
	touched := r.random.Perm(r.partitions[0])[:pick(r, "partitions_touched", 1, 2, r.partitions[0])]
	slices.Sort(touched)
	var partitions []diagnose.Partition
	for _, i := range touched {
		partitions = append(partitions, r.traffic.streams[i].Partition)
	}
	r.leadIn()
	r.begin(partitions)
	r.onset()
	r.blame(diagnose.OpenTransaction, partitions...)
}

func (r *run) begin(partitions []diagnose.Partition) *testbed.Transaction {
	var records []*kgo.Record
	for _, p := range partitions {
		for range r.count(1, 10) {
			records = append(records, newRecord(p, "user-paying", ordinary))
		}
	}
	return r.kafka.Begin(records...)
}

// Someone replays the last few minutes.
func rewind(r *run) {
	r.startWithPast(0, period{300, 1})
	r.resetOffsets(func() (kadm.ListedOffsets, error) {
		to := time.Now().Add(-seconds(r.draw("rewound_seconds", 120, 300)))
		return r.kafka.Admin.ListOffsetsAfterMilli(r.t.Context(), to.UnixMilli(), r.topics...)
	})
}

// Someone gets rid of a backlog.
func skipToLatest(r *run) {
	r.keepBusy(0.6, 0.8)
	backlog := r.draw("backlog_seconds", 200, 400)
	r.startWithPast(backlog, period{backlog + 30, 1})
	r.resetOffsets(func() (kadm.ListedOffsets, error) { return r.kafka.Admin.ListEndOffsets(r.t.Context(), r.topics...) })
}

// resetOffsets does as one does with kafka-consumer-groups.sh, which wants the group stopped.
func (r *run) resetOffsets(target func() (kadm.ListedOffsets, error)) {
	r.leadIn()
	r.stopMembers()
	r.awaitSettled()
	downtime := r.draw("downtime_seconds", 2, 10)
	r.wait(downtime / 2)
	offsets, err := target()
	check(r.t, err)
	check(r.t, offsets.Error())
	r.kafka.CommitOffsets(r.group, offsets.Offsets())
	r.onset()
	r.wait(downtime / 2)
	r.startMembers()
}

func retention(s float64) []string {
	return []string{fmt.Sprint("retention.ms=", seconds(s).Milliseconds()), fmt.Sprint("segment.ms=", seconds(s/12).Milliseconds())}
}

// The group outpaces today's input, but is deep in a bulk load, whose records age faster than it gets through them.
func bulkLoadAges(r *run) {
	r.keepBusy(0.6, 0.8)
	backlog, margin := r.draw("backlog_seconds", 240, 360), r.draw("retention_margin_seconds", 120, 160)
	r.topicConfigs = retention(backlog + margin)
	r.startWithPast(backlog, period{margin, 1}, period{100, r.draw("bulk_pace", 6, 9)}, period{backlog - 100, 1})
}

// Someone frees disk space while the group is draining a backlog.
func backlogDeleted(r *run) {
	r.keepBusy(0.6, 0.8)
	backlog := r.draw("backlog_seconds", 300, 420)
	r.topicConfigs = []string{"segment.ms=20000"}
	r.startWithPast(backlog, period{backlog + 30, 1})
	r.leadIn()
	kept, ctx := seconds(backlog*r.draw("kept_share", 0.25, 0.45)), r.t.Context()
	if pick(r, "by", "retention.ms", "DeleteRecords") == "retention.ms" {
		_, err := r.kafka.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: new(fmt.Sprint(kept.Milliseconds()))}}, r.topics...)
		check(r.t, err)
	} else {
		offsets, err := r.kafka.Admin.ListOffsetsAfterMilli(ctx, time.Now().Add(-kept).UnixMilli(), r.topics...)
		check(r.t, err)
		_, err = r.kafka.Admin.DeleteRecords(ctx, offsets.Offsets())
		check(r.t, err)
	}
	r.await("records deleted", func(g *lag.Group) bool { return orZero(g.Partitions[0].Start) > 0 })
	r.onset()
}

func stoppedPastRetention(r *run) {
	r.topicConfigs = retention(r.draw("retention_seconds", 20, 30))
	scaledToZero(r)
}
