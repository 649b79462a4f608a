package staging

import (
	"flag"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/interop"
)

var (
	recordFlag = flag.String("record", "", "save TestStage's runs in this `folder`, relative to the package")
	seedsFlag  = flag.String("seeds", "1", "the seeds that TestStage plays, all at once, separated by commas")
)

const doomedBroker = 3

// stage is what the runs share.
type stage struct {
	kafka *testbed.Cluster
	hosts map[string]*host // by client

	fragile   *testbed.Cluster // of three brokers, of which one dies
	leadingIn sync.RWMutex     // read-locked by each run on it until its lead-in is over
}

// productionPace undoes the testbed's haste, as rebalances should take as long as they really do.
var productionPace = []string{"group.initial.rebalance.delay.ms=3000", "group.consumer.heartbeat.interval.ms=5000"}

func newStage(t *testing.T) *stage {
	s := &stage{}
	var starting sync.WaitGroup
	starting.Go(func() {
		s.fragile = testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Properties: slices.Concat(productionPace,
			[]string{"default.replication.factor=1", "min.insync.replicas=1", "log.cleaner.backoff.ms=15000"})})
	})
	defer starting.Wait()
	s.kafka = testbed.Dedicated(t, testbed.ApacheOptions{Heap: "1g", Properties: slices.Concat(productionPace,
		[]string{"log.retention.check.interval.ms=5000", "log.cleaner.backoff.ms=15000"})})
	jvm, err := testbed.Java(t.Context(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", interop.Path(t, "StagedConsumers.java"))
	check(t, err)
	python, err := testbed.Python(t.Context(), interop.Path(t, "staged_consumers.py"))
	check(t, err)
	s.hosts = map[string]*host{java: startHost(t, s.kafka, jvm), librdkafka: startHost(t, s.kafka, python)}
	return s
}

// killBroker waits until the runs on the fragile cluster are all ready for it.
func (s *stage) killBroker() {
	s.leadingIn.Lock()
	defer s.leadingIn.Unlock()
	s.fragile.Apache.Node(doomedBroker).Kill()
}

// playAll plays every scenario with every seed, all at once, and returns the recordings in that order.
func playAll(t *testing.T, seeds []uint64, finish func(*run)) []*recording {
	stage := newStage(t)
	if t.Failed() {
		t.FailNow()
	}
	recordings := make([]*recording, len(scenarios)*len(seeds))
	var playing sync.WaitGroup
	for i := range recordings {
		s, seed := scenarios[i/len(seeds)], seeds[i%len(seeds)]
		playing.Go(func() { // not t.Parallel, which would play only as many as there are cores
			t.Run(path.Join(s.name, strconv.FormatUint(seed, 10)), func(t *testing.T) {
				r := newRun(t, stage, s, seed)
				s.play(r)
				finish(r)
				recordings[i] = r.soFar()
			})
		})
	}
	playing.Wait()
	return slices.DeleteFunc(recordings, func(r *recording) bool { return r == nil })
}

func TestStage(t *testing.T) {
	testbed.NeedApache(t, "it stages incidents with Java and librdkafka consumers")
	var seeds []uint64
	for text := range strings.SplitSeq(*seedsFlag, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		check(t, err)
		seeds = append(seeds, seed)
	}
	if *recordFlag == "" {
		judgeLive(t, playAll(t, seeds, watchUntilFound))
		return
	}
	recordings := playAll(t, seeds, watchToTheEnd)
	for _, seed := range seeds {
		save(t, *recordFlag, seed, slices.DeleteFunc(slices.Clone(recordings), func(r *recording) bool { return r.Seed != seed }))
	}
	for _, r := range recordings {
		checkStaged(t, r)
	}
}

// watchToTheEnd goes a little past the deadline, and through at least two of the group's commits.
func watchToTheEnd(r *run) {
	end := later(r.recording.Deadline, r.recording.Onset.Add(max(timeToDiagnose, seconds(1.6*r.commitInterval))))
	time.Sleep(time.Until(end) + 5*time.Second)
}
