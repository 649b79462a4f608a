package staging

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// Scenarios that look like trouble to a simpler monitor, and are not.

func sawtooth(r *run) {
	r.commitInterval = pick(r, "commit_seconds", 5.0)
	r.start()
	r.leadIn()
}

func rareCommits(r *run) {
	r.useLimits(120, 300)
	r.commitInterval = r.draw("commit_seconds", 30, 60)
	r.start()
	r.leadIn()
}

func checkpointingJob(r *run) {
	r.useLimits(120, 300)
	r.commitInterval = pick(r, "commit_seconds", 60.0)
	r.startJob(kgo.ConsumeTopics(r.topics...))
	r.leadIn()
}

// As Flink does, the job assigns itself the partitions and commits at each checkpoint.
func (r *run) startJob(partitions kgo.Opt) {
	r.useClients(franzGo)
	r.useProtocols("none")
	r.size = 0
	r.createTopics()
	r.launch()
	ctx := r.t.Context()
	job := r.kafka.Client(partitions, kgo.FetchMaxWait(fetchWait))
	checkpoint := time.Now().Add(seconds(r.draw("first_checkpoint_seconds", 5, r.commitInterval)))
	r.background.Go(func() {
		var read kadm.Offsets
		for ctx.Err() == nil {
			job.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
				read.AddOffset(record.Topic, record.Partition, record.Offset+1, record.LeaderEpoch)
			})
			if time.Now().After(checkpoint) && r.kafka.Admin.CommitAllOffsets(ctx, r.group, read) == nil {
				checkpoint = checkpoint.Add(seconds(r.commitInterval))
			}
		}
	})
	r.record()
}

// The last records came hours ago. In some runs one more comes.
func idleTopic(r *run) {
	r.createTopics()
	then := time.Now().Add(-time.Duration(r.draw("idle_hours", 1, 12) * float64(time.Hour)))
	r.prepare(r.traffic.arrivals(then.Add(-10*time.Second), then, 1), then)
	r.startMembers()
	r.record()
	r.leadIn()
	if pick(r, "one_record", true, false) {
		r.send(r.anyStream().Partition, string(ordinary))
	}
}

// A transactional producer writes now and then. The members commit the last record's offset plus one, which is the marker's.
func trailingMarker(r *run) {
	r.commitEachBatch = true
	r.createTopics()
	r.prepare(nil, time.Now())
	r.startMembers()
	var all []diagnose.Partition
	for _, s := range r.traffic.streams {
		all = append(all, s.Partition)
	}
	r.begin(all).End(kgo.TryCommit)
	r.record()
	r.leadIn()
	r.begin(all[:r.count(1, len(all))]).End(kgo.TryCommit)
}

func skewThatKeepsUp(r *run) {
	s := r.anyStream()
	s.hotRate = s.rate * r.draw("skew", 4, 10)
	r.keepBusy(0.4, 0.7)
	r.start()
	r.leadIn()
}

func cooperativeDeploy(r *run) {
	r.useProtocols(cooperative, kip848)
	r.useLimits(120, 300)
	r.deploy()
}

// The group is back after an outage that is over.
func draining(r *run) {
	r.useLimits(300)
	r.keepBusy(0.55, 0.75)
	backlog := r.draw("backlog_seconds", 90, 200)
	r.startWithPast(backlog, period{backlog + 30, 1})
	r.leadIn()
}

func backfill(r *run) {
	r.topicConfigs = []string{"retention.ms=-1"}
	r.keepBusy(0.25, 0.4)
	r.start()
	r.leadIn()
	age, factor := time.Duration(r.draw("age_days", 30, 400))*24*time.Hour, r.draw("input_factor", 1, 2)
	r.traffic.change(func() { r.traffic.backdate, r.traffic.factor = age, factor })
}
