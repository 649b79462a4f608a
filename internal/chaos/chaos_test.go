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

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var (
	long     = flag.Bool("long", false, "run TestChaos for many rounds of every fault")
	seedFlag = flag.Uint64("seed", 0, "seed of TestChaos's faults and traffic (default random)")
)

// size is the least that a run does. It goes by whole rounds of shuffled faults, and the first has every kind.
type size struct {
	records, faults, perSecond int
	kinds                      []fault
}

// trial is one run on the shared brokers: a group on each protocol reads one topic and suffers the same kinds of fault.
type trial struct {
	programs    []program
	short, long size
	judge       func(*run, summary, []chaos.Record)
}

var (
	consumers = trial{
		programs: []program{classicMember, kip848Member}, judge: judgeConsumers,
		short: size{records: 1, faults: 1, perSecond: 1000, kinds: faults}, long: size{records: 1_000_000, faults: 100, perSecond: 2400, kinds: faults},
	}
	transforms = trial{
		programs: []program{classicTransform, kip848Transform}, judge: judgeTransforms,
		short: size{records: 1, faults: 1, perSecond: 200, kinds: faultsNamed(killed, frozenProcess)},
		long:  size{records: 200_000, faults: 70, perSecond: 600, kinds: faults},
	}
)

func TestChaos(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Properties: []string{
		"offsets.topic.num.partitions=1", // one broker coordinates every group
		"transaction.abort.timed.out.transaction.cleanup.interval.ms=500",
		"broker.session.timeout.ms=5000",
		"broker.heartbeat.interval.ms=500",
		"group.consumer.min.session.timeout.ms=1000",
		fmt.Sprint("group.consumer.session.timeout.ms=", sessionTimeout.Milliseconds()),
	}})
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("-seed %d", seed)
	t.Run("consumers", func(t *testing.T) { consumers.run(t, kafka.For(t), seed) })
	t.Run("transforms", func(t *testing.T) { transforms.run(t, kafka.For(t), seed) })
}

func (tr trial) run(t *testing.T, kafka *testbed.Cluster, seed uint64) {
	want := tr.short
	if *long {
		want = tr.long
	}
	kafka.Admin = kadm.NewClient(kafka.Client()) // await may close it
	r := &run{t: t, kafka: kafka, traffic: newTraffic(t, kafka, seed), random: rand.New(rand.NewPCG(seed, 0))}
	for _, p := range tr.programs {
		g := newGroup(r.traffic, p)
		for range membersPerGroup {
			g.start(p)
		}
		r.groups = append(r.groups, g)
	}
	began := time.Now()
	r.traffic.flow(want.perSecond, troubled)
	r.awaitHealthy()

	s := summary{seed: seed, faults: map[string]int{}, programs: tr.programs}
	for round := 0; s.totalFaults() < want.faults || r.traffic.acked.Load() < int64(want.records); round++ {
		for _, i := range r.random.Perm(len(want.kinds)) {
			if f := want.kinds[i]; round%(f.rests+1) == 0 {
				s.phases = append(s.phases, f.name)
				s.faults[f.name] += r.suffer(f, len(s.phases))
			}
		}
	}
	source := r.traffic.finish()
	s.took = time.Since(began)
	tr.judge(r, s, source)
}

func judgeConsumers(r *run, s summary, source []chaos.Record) {
	var reports []chaos.Report
	for _, g := range r.groups {
		report := g.check(source)
		reports = append(reports, report)
		if err := errors.Join(report.Err(), judgeOutages(report.HealthyDeadLetters, r.outageTime), judgeThaws(report, s.phases)); err != nil {
			r.t.Errorf("%s protocol: %v", g.program, err)
		}
	}
	r.t.Logf("\n%s", s.ofConsumers(reports))
}

func judgeTransforms(r *run, s summary, source []chaos.Record) {
	var reports []chaos.TransformReport
	for _, g := range r.groups {
		report := g.checkTransform(source)
		reports = append(reports, report)
		if err := errors.Join(report.Err(), report.Untried(), judgeOutages(report.HealthyDeadLetters, r.outageTime)); err != nil {
			r.t.Errorf("%s: %v", g.program, err)
		}
	}
	r.t.Logf("\n%s", s.ofTransforms(reports))
}

// judgeOutages allows each member one dead letter a second. With no breaker nearly every record would be one.
func judgeOutages(healthyDeadLetters int, outageTime time.Duration) error {
	if allowed := membersPerGroup * int(math.Ceil(outageTime.Seconds())); healthyDeadLetters > allowed {
		return fmt.Errorf("%d healthy records were dead-lettered, want at most %d", healthyDeadLetters, allowed)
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
