package staging

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Scenarios in which the members come and go, or the assignment is wrong.

func scaledToZero(r *run) {
	r.start()
	r.leadIn()
	r.stopMembers()
}

func eagerDeploy(clients ...string) func(*run) {
	return func(r *run) {
		r.useClients(clients...)
		r.useProtocols(eager)
		r.deploy()
		r.passed()
	}
}

// deploy replaces the members one by one. Each loads state for the partitions that it is given.
func (r *run) deploy() {
	r.shapeWithMembers(r.count(3, 4))
	r.keepBusy(0.3, 0.5)
	r.warmUp = r.draw("warm_up_seconds", 2, 5)
	r.start()
	r.leadIn()
	// Pods of a Deployment are replaced by new ones, which start first. Machines restart in place.
	inPlace := pick(r, "in_place", true, false)
	boot, ready := r.draw("boot_seconds", 3, 7), r.draw("ready_seconds", 4, 9)
	for _, old := range r.clientIDs() {
		if inPlace {
			r.stopMember(old)
			r.wait(boot)
			r.startMember(old)
			r.wait(ready)
		} else {
			r.startMember(r.newHostName())
			r.wait(ready)
			r.stopMember(old)
			r.wait(boot)
		}
	}
}

func (r *run) clientIDs() []string { return slices.Sorted(maps.Keys(r.members)) }

// The downstream slows until a full batch outlasts max.poll.interval.ms. The member
// is put out of the group, its commit is refused, and it joins again for the same batch.
func pollIntervalLoop(r *run) {
	r.useClients(java)
	r.commitEachBatch = true
	r.pollInterval = r.draw("max_poll_seconds", 6, 12)
	cost, cycle := r.overloadingCost(4, 8), r.pollInterval*r.draw("batch_over_max_poll", 1.3, 2)
	r.batchRecords = int(cycle / cost)
	r.fetchRecords = 1 << 20 / recordBytes
	r.start()
	r.leadIn()
	r.slowHandlers(cost)
	r.await("a member put out", func(g *lag.Group) bool { return orZero(g.Members) < r.size })
	r.repeats(cycle)
}

// repeats gives a cause that has just come for the first time two full cycles.
func (r *run) repeats(cycle float64) {
	r.recording.Deadline = later(r.recording.Deadline, time.Now().UTC().Add(seconds(2*cycle)))
}

// Loading state has come to take longer than the liveness probe allows, so each member is restarted again and again.
func restartLoop(r *run) {
	r.start()
	r.leadIn()
	life, backoff := r.draw("life_seconds", 8, 14), r.draw("backoff_seconds", 4, 10)
	r.warmUp = life * r.draw("warm_up_over_life", 0.8, 1.2)
	r.repeats(life + backoff)
	for _, clientID := range r.clientIDs() {
		m, phase := r.members[clientID], r.random.Float64()*backoff
		delete(r.members, clientID)
		r.background.Go(func() {
			ctx := r.t.Context()
			sleep(ctx, seconds(phase))
			for m.stop(); sleep(ctx, seconds(backoff)); m.stop() {
				m = r.newMember(clientID)
				sleep(ctx, seconds(life))
			}
		})
	}
}

// Under the classic protocol a group learns of new partitions only when its metadata expires, in five minutes.
func partitionsUnnoticed(r *run) {
	r.useProtocols(eager, cooperative)
	r.start()
	r.leadIn()
	r.blame(diagnose.UnownedPartition, r.addPartitions()...)
}

// The job was given its partitions when it started, and does not look for new ones.
func jobMissesPartitions(r *run) {
	assigned := map[int32]kgo.Offset{}
	for number := range int32(r.partitions[0]) {
		assigned[number] = kgo.NewOffset().AtStart()
	}
	r.commitInterval = pick(r, "commit_seconds", 5.0, 10, 15)
	r.startJob(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.topics[0]: assigned}))
	r.leadIn()
	r.blame(diagnose.UnreadPartitions, r.addPartitions()...)
}

// Two services share a group, each with its own topic. One of them is stopped and forgotten.
func readerLost(r *run) {
	r.shape(2, r.count(2, 4), r.count(2, 4))
	r.createTopics()
	r.prepare(nil, time.Now())
	topics := r.topics
	for _, topic := range topics {
		r.topics = []string{topic}
		r.startMember("reader-of-" + topic)
	}
	r.topics = topics
	r.awaitSettled()
	r.startTraffic(time.Now())
	r.record()
	r.leadIn()
	r.stopMember("reader-of-" + topics[1])
	var unread []diagnose.Partition
	for _, s := range r.traffic.streams[r.partitions[0]:] {
		unread = append(unread, s.Partition)
	}
	r.blame(diagnose.UnreadTopic, unread...)
}

// addPartitions grows the first topic, and sends the new partitions their share.
func (r *run) addPartitions() (added []diagnose.Partition) {
	for i := range pick(r, "partitions_added", 1, 2) {
		added = append(added, diagnose.Partition{Topic: r.topics[0], Number: int32(r.partitions[0] + i)})
	}
	responses, err := r.kafka.Admin.CreatePartitions(r.t.Context(), len(added), r.topics[0])
	check(r.t, err)
	check(r.t, responses.Error())
	r.wait(1)
	r.traffic.producer.ForceMetadataRefresh()
	r.traffic.change(func() {
		for _, p := range added {
			r.traffic.streams = append(r.traffic.streams, &stream{Partition: p, rate: r.anyStream().rate})
		}
	})
	return added
}

// The mistake shows at the next rebalance, here when a member is added.
func faultyAssignor(r *run) {
	r.useClients(franzGo)
	r.useProtocols(eager)
	r.faultyAssignor = &atomic.Bool{}
	r.start()
	r.leadIn()
	r.faultyAssignor.Store(true)
	r.startMember(r.newHostName())
	r.blame(diagnose.UnownedPartition, r.traffic.streams[r.partitions[0]-1].Partition)
}
