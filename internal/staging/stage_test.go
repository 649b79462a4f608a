package staging

import (
	"flag"
	"fmt"
	"path/filepath"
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
	seedsFlag  = flag.String("seeds", "1", "the seeds that TestStage plays, one after the other, separated by commas")
	addFlag    = flag.String("add", "", "the scenarios that TestAdd records, separated by commas")
)

// stage is what the runs share.
type stage struct {
	kafka *testbed.Cluster
	hosts map[string]*host // by client

	fragile *testbed.Cluster // of three brokers, of which one dies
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

// take is a scenario to be played with a seed.
type take struct {
	scenario
	seed      uint64
	recording *recording // nil until it has been played to the end
}

// playAll plays the takes all at once, on a new stage.
func playAll(t *testing.T, takes []*take, finish func(*run)) {
	stage := newStage(t)
	if t.Failed() {
		t.FailNow()
	}
	var playing sync.WaitGroup
	for _, take := range takes {
		playing.Go(func() { // not t.Parallel, which would play only as many as there are cores
			t.Run(fmt.Sprint(take.name, "/", take.seed), func(t *testing.T) {
				r := newRun(t, stage, take.scenario, take.seed)
				take.play(r)
				finish(r)
				take.recording = r.soFar()
			})
		})
	}
	playing.Wait()
}

func recordingsOf(takes []*take) (recordings []*recording) {
	for _, take := range takes {
		if take.recording != nil { // or -run has left it out
			recordings = append(recordings, take.recording)
		}
	}
	return recordings
}

func TestStage(t *testing.T) {
	testbed.NeedApache(t, "it stages incidents with Java and librdkafka consumers")
	for _, seed := range seeds(t) {
		var takes []*take
		for _, s := range scenarios {
			takes = append(takes, &take{scenario: s, seed: seed})
		}
		if *recordFlag == "" {
			playAll(t, takes, watchUntilFound)
			judgeLive(t, recordingsOf(takes))
		} else {
			playUntilStaged(t, takes)
			save(t, *recordFlag, seed, recordingsOf(takes))
		}
	}
}

// TestAdd records a few scenarios for all the seeds at once, and keeps the other runs in the seeds' files.
func TestAdd(t *testing.T) {
	if *addFlag == "" {
		t.Skip("it records the scenarios that -add names")
	}
	testbed.NeedApache(t, "it stages incidents with Java and librdkafka consumers")
	added := strings.Split(*addFlag, ",")
	var takes []*take
	for _, seed := range seeds(t) {
		for _, s := range scenarios {
			if slices.Contains(added, s.name) {
				takes = append(takes, &take{scenario: s, seed: seed})
			}
		}
	}
	playUntilStaged(t, takes)
	kept := slices.DeleteFunc(load(t, filepath.Base(*recordFlag)), func(r *recording) bool { return slices.Contains(added, r.Scenario) })
	for _, seed := range seeds(t) {
		ofSeed := slices.DeleteFunc(slices.Concat(kept, recordingsOf(takes)), func(r *recording) bool { return r.Seed != seed })
		save(t, *recordFlag, seed, ofSeed)
	}
}

func seeds(t *testing.T) (all []uint64) {
	for text := range strings.SplitSeq(*seedsFlag, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		check(t, err)
		all = append(all, seed)
	}
	return all
}

// playUntilStaged plays again those that misfired. The diagnosis has no say in that.
func playUntilStaged(t *testing.T, takes []*take) {
	const attempts = 3
	for attempt := 1; len(takes) > 0; attempt++ {
		if !t.Run(fmt.Sprint("attempt-", attempt), func(t *testing.T) { playAll(t, takes, watchToTheEnd) }) {
			t.FailNow()
		}
		takes = slices.DeleteFunc(slices.Clone(takes), func(take *take) bool {
			if take.recording == nil {
				return true
			}
			err := misfire(take.recording)
			if err != nil {
				t.Logf("%v: %s", err, take.recording.describe())
			}
			return err == nil
		})
		if attempt == attempts && len(takes) > 0 {
			t.Errorf("%d runs misfired %d times, and are saved as they are", len(takes), attempts)
			return
		}
	}
}

// watchToTheEnd goes a little past the deadline, and through at least two of the group's commits.
func watchToTheEnd(r *run) {
	end := later(r.recording.Deadline, r.recording.Onset.Add(max(timeToDiagnose, seconds(1.6*r.commitInterval))))
	time.Sleep(time.Until(end) + 5*time.Second)
}
