//go:build unix

package chaos_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var (
	long     = flag.Bool("long", false, "run TestChaos for at least a million records and 100 faults")
	seedFlag = flag.Uint64("seed", 0, "seed of TestChaos's faults and traffic (default random)")
)

// size is the least that a run does. It goes by whole rounds of shuffled faults, and the first has every kind.
type size struct{ records, faults, perSecond int }

var (
	shortRun = size{records: 1, faults: 1, perSecond: 1000}
	longRun  = size{records: 1_000_000, faults: 100, perSecond: 2400}
)

// One group on each protocol reads the same topic and suffers the same kinds of fault.
func TestChaos(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Properties: []string{
		"offsets.topic.num.partitions=1", // one broker coordinates both groups
		"broker.session.timeout.ms=5000",
		"broker.heartbeat.interval.ms=500",
		"group.consumer.min.session.timeout.ms=1000",
		fmt.Sprint("group.consumer.session.timeout.ms=", sessionTimeout.Milliseconds()),
	}})
	want, seed := shortRun, cmp.Or(*seedFlag, rand.Uint64())
	if *long {
		want = longRun
	}
	t.Logf("-seed %d", seed)

	r := &run{t: t, kafka: kafka, traffic: newTraffic(t, kafka, seed), random: rand.New(rand.NewPCG(seed, 0))}
	r.groups = []*group{newGroup(r.traffic, classicMember), newGroup(r.traffic, kip848Member)}
	for _, g := range r.groups {
		for range membersPerGroup {
			g.start(g.program)
		}
	}
	began := time.Now()
	r.traffic.flow(want.perSecond, troubled)
	r.awaitHealthy()

	s := summary{seed: seed, faults: map[string]int{}}
	for round := 0; s.totalFaults() < want.faults || r.traffic.acked.Load() < int64(want.records); round++ {
		for _, i := range r.random.Perm(len(faults)) {
			if f := faults[i]; round%(f.rests+1) == 0 {
				s.phases = append(s.phases, f.name)
				s.faults[f.name] += r.suffer(f, len(s.phases))
			}
		}
	}

	source := r.traffic.finish()
	s.took = time.Since(began)
	for _, g := range r.groups {
		report := g.check(source)
		s.protocols, s.reports = append(s.protocols, string(g.program)), append(s.reports, report)
		if err := errors.Join(report.Err(), judgeOutages(report, r.outageTime), judgeThaws(report, s.phases)); err != nil {
			t.Errorf("%s protocol: %v", g.program, err)
		}
	}
	t.Logf("\n%s", s)
}

// judgeOutages allows each member one dead letter a second. With no breaker nearly every record would be one.
func judgeOutages(report chaos.Report, outageTime time.Duration) error {
	if allowed := membersPerGroup * int(math.Ceil(outageTime.Seconds())); report.HealthyDeadLetters > allowed {
		return fmt.Errorf("%d healthy records were dead-lettered, want at most %d", report.HealthyDeadLetters, allowed)
	}
	return nil
}

// judgeThaws lets a thawed process finish the calls that it had in hand, but not work through its buffer.
func judgeThaws(report chaos.Report, phases []string) error {
	for i, name := range phases {
		if stale := report.StaleCallsByPhase[int64(i+1)]; name == frozenProcess && stale > concurrency {
			return fmt.Errorf("phase %d: a thawed member started %d stale calls, want at most %d", i+1, stale, concurrency)
		}
	}
	return nil
}

// suffer injects a fault, waits for recovery, and returns how many faults that was.
func (r *run) suffer(f fault, phase int) int {
	for _, g := range r.groups {
		must(r.t, g.ledger.Append(chaos.Entry{Event: chaos.NewPhase, Position: chaos.Position{Offset: int64(phase)}}))
	}
	r.sleepUpTo(500 * time.Millisecond) // recovery ends on a commit; strike anywhere between two
	began := time.Now()
	r.t.Logf("phase %d: %s", phase, f.name)
	f.inject(r)
	r.awaitHealthy()
	r.t.Logf("phase %d: recovered after %.1fs", phase, time.Since(began).Seconds())
	if f.shared {
		return 1
	}
	return len(r.groups)
}

func (r *run) awaitHealthy() {
	r.t.Helper()
	for _, g := range r.groups {
		g.awaitHealthy()
	}
}
