package staging

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// producerBatchBytes is small, so that records written in bulk are batched as live ones are.
const producerBatchBytes = 2048

// run is a scenario in progress: one group with its own topics, producer and collector.
type run struct {
	t          *testing.T
	stage      *stage
	kafka      *testbed.Cluster
	random     *rand.Rand
	turn       uint64 // differs between scenarios, so that one seed has every client
	background sync.WaitGroup

	service
	size         int   // in members
	partitions   []int // of each topic
	topicConfigs []string
	traffic      *traffic
	members      map[string]member // by client id
	hired        int

	lookout   *collect.Collector
	recording *recording
	sweepsMu  sync.Mutex // guards recording.Sweeps
}

func newRun(t *testing.T, stage *stage, s scenario, seed uint64) *run {
	name := fnv.New64a()
	name.Write([]byte(s.name))
	r := &run{
		t: t, stage: stage, kafka: stage.kafka.For(t), turn: name.Sum64() >> 8, members: map[string]member{},
		random:  rand.New(rand.NewPCG(seed, name.Sum64())),
		traffic: &traffic{random: rand.New(rand.NewPCG(name.Sum64(), seed)), factor: 1},
		recording: &recording{
			Version: recordingVersion, Scenario: s.name, Seed: seed, Causes: s.causes,
			Parameters: map[string]any{}, Culprits: map[diagnose.Cause][]diagnose.Partition{},
		},
	}
	r.group = fmt.Sprint(s.name, "-", seed)
	r.drawService()
	t.Cleanup(func() {
		r.stopMembers()
		r.background.Wait()
	})
	return r
}

// start brings the service up on empty topics, and begins to record once it is in its stride.
func (r *run) start() {
	r.createTopics()
	r.launch()
	r.record()
}

func (r *run) launch() {
	r.prepare(nil, time.Now())
	r.startMembers()
	r.startTraffic(time.Now())
}

// period is a stretch of the past, with its input as a multiple of today's.
type period struct{ seconds, pace float64 }

// startWithPast is start for topics that have a past, of which the group has yet to read the last backlog seconds.
func (r *run) startWithPast(backlog float64, past ...period) {
	r.createTopics()
	now := time.Now()
	from := now
	for _, p := range past {
		from = from.Add(-seconds(p.seconds))
	}
	var records []*kgo.Record
	for _, p := range past {
		to := from.Add(seconds(p.seconds))
		records, from = append(records, r.traffic.arrivals(from, to, p.pace)...), to
	}
	r.prepare(records, now.Add(-seconds(backlog)))
	r.startTraffic(now)
	r.startMembers()
	r.record()
}

func (r *run) createTopics() {
	for i, topic := range r.topics {
		r.kafka.CreateTopic(topic, int32(r.partitions[i]), r.topicConfigs...)
	}
}

// prepare writes the past, and commits what lies before a time.
func (r *run) prepare(past []*kgo.Record, readUntil time.Time) {
	r.brokers = r.kafka.Brokers
	r.drawBuffers()
	r.note("client", r.client)
	r.note("members", r.size)
	r.note("partitions", r.partitions)
	r.note("cost_ms", math.Round(r.cost*1000))

	r.traffic.producer = r.kafka.Producer(kgo.MetadataMinAge(time.Second), kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(producerBatchBytes))
	read := map[diagnose.Partition]int64{}
	for _, record := range past {
		if record.Timestamp.Before(readUntil) {
			read[diagnose.Partition{Topic: record.Topic, Number: record.Partition}]++
		}
	}
	check(r.t, r.traffic.producer.ProduceSync(r.t.Context(), past...).FirstErr())
	var commits kadm.Offsets
	for _, s := range r.traffic.streams {
		commits.AddOffset(s.Topic, s.Number, read[s.Partition], -1)
	}
	r.kafka.CommitOffsets(r.group, commits)
}

func (r *run) startTraffic(from time.Time) {
	r.background.Go(func() { r.traffic.flow(r.t.Context(), from) })
}

// startMembers fills the group, and waits until it has settled.
func (r *run) startMembers() {
	for len(r.members) < r.size {
		r.startMember(r.newHostName())
	}
	r.awaitSettled()
}

func (r *run) newHostName() string {
	r.hired++
	return fmt.Sprint("pod-", r.hired)
}

func (r *run) startMember(clientID string) { r.members[clientID] = r.newMember(clientID) }

func (r *run) newMember(clientID string) member {
	if host := r.stage.hosts[r.client]; host != nil {
		return host.start(r.service, clientID)
	}
	return r.startGoMember(clientID)
}

func (r *run) stopMember(clientID string) {
	r.members[clientID].stop()
	delete(r.members, clientID)
}

func (r *run) stopMembers() {
	for clientID := range r.members {
		r.stopMember(clientID)
	}
}

func (r *run) wait(s float64) { time.Sleep(seconds(s)) }

// leadIn lets the monitor see the group as it was, and ends at the onset.
func (r *run) leadIn() {
	r.wait(r.draw("lead_in_seconds", 30, 40))
	r.onset()
}

func (r *run) onset() {
	r.recording.Onset = time.Now().UTC()
	r.recording.Deadline = r.recording.Onset.Add(timeToDiagnose)
}

func (r *run) pastDeadline() bool { return time.Now().After(r.recording.Deadline) }

// passed says that the cause is over.
func (r *run) passed() {
	if !r.pastDeadline() {
		r.recording.Deadline = time.Now().UTC()
	}
}

// startAndStrike applies a fault that may as well be old as new.
func (r *run) startAndStrike(fault func()) {
	r.createTopics()
	r.launch()
	if pick(r, "from_the_start", true, false) {
		fault()
		r.record()
	} else {
		r.record()
		r.leadIn()
		fault()
	}
}

func (r *run) blame(cause diagnose.Cause, partitions ...diagnose.Partition) {
	r.recording.Culprits[cause] = partitions
}

func (r *run) send(p diagnose.Partition, value string) (offset int64) {
	record := newRecord(p, "user-unlucky", []byte(value))
	check(r.t, r.traffic.producer.ProduceSync(r.t.Context(), record).FirstErr())
	return record.Offset
}
