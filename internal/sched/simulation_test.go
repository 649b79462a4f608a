package sched_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

type task = sched.Task[*record]

type pending struct {
	*model
	epoch int
	tasks []*task
}

type simulation struct {
	*testing.T
	*rand.Rand
	scheduler   *sched.Scheduler[*record]
	policy      sched.Policy
	limits      sched.Limits
	partitions  []*model
	calls       []pending
	deadLetters []pending
	now         time.Duration
	// With no breaker and no pause, the model knows exactly what must start and what each failure costs.
	exact bool
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), exact: seed%2 == 0}
	s.limits = sched.Limits{Records: 1 + s.IntN(60), Bytes: 1 + s.Int64N(600)}
	s.policy = sched.Policy{
		BatchSize: 1 + s.IntN(2)*s.IntN(5), Consecutive: s.IntN(4) == 0, Block: s.IntN(4) == 0, MaxAttempts: 1 + s.IntN(3),
		Retry: sched.Backoff{First: 2, Max: 9}, Probe: sched.Backoff{First: 1, Max: 5},
	}
	if !s.exact {
		s.policy.BreakerFailures, s.policy.BlockBadDeploy, s.policy.Spacing = 2, true, time.Duration(s.IntN(2))
	}
	s.scheduler = sched.New[*record](s.limits, func() float64 { return 0.5 })
	s.scheduler.Stride = s.IntN(4)
	route, keys := s.scheduler.AddRoute(s.policy), 1+s.Uint64N(8)
	for range 1 + s.IntN(3) {
		m := &model{oldCalls: map[uint64]int{}}
		m.Partition = route.AddPartition(m)
		for offset := range int64(60) {
			r := &record{offset: offset, key: s.Uint64N(keys + 1), size: 1 + s.Int64N(20), marker: s.IntN(6) == 0}
			if s.policy.Consecutive {
				r.key = 1
			}
			m.log = append(m.log, r)
		}
		m.resume()
		s.partitions = append(s.partitions, m)
	}
	return s
}

func TestSimulationAgainstTheModel(t *testing.T) {
	for seed := range uint64(600) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, seed)
			for range 400 {
				s.step(true)
			}
			for _, m := range s.partitions {
				m.resume()
			}
			for steps := 0; slices.ContainsFunc(s.partitions, func(m *model) bool { return m.Progress().Offset < 60 }); steps++ {
				if s.step(false); steps > 20_000 {
					t.Fatal("the commit never reaches the end")
				}
			}
		})
	}
}

func (s *simulation) step(faults bool) {
	m := s.partitions[s.IntN(len(s.partitions))]
	switch action := s.IntN(100); {
	case action < 12:
		s.fetch(m)
	case action < 50:
		s.take()
	case action < 78:
		s.finish(faults)
	case action < 84:
		s.writeDeadLetter()
	case action < 90:
		s.now += time.Duration(s.IntN(4))
	case action < 92:
		s.scheduler.Detach(int64(s.now), func(r *record) *record { return r })
	case action < 96 && m.owned:
		note := m.Progress()
		m.commit, m.metadata = note.Offset, note.Encode(30+s.IntN(30)) // often too small
	case !faults:
	case action == 96 && m.owned:
		m.Drain()
		m.draining = true
	case action == 97:
		m.release()
	default:
		m.resume()
	}
	for _, m := range s.partitions {
		s.check(m)
	}
}

func (s *simulation) fetch(m *model) {
	if !m.owned || m.Full() || m.fetched == 60 {
		return
	}
	next := min(60, m.fetched+1+s.Int64N(15))
	var entries []sched.Entry[*record]
	for _, r := range m.log[m.fetched:next] {
		if !r.marker {
			entries = append(entries, sched.Entry[*record]{Record: r, Offset: r.offset, Key: r.key, Size: r.size})
		}
	}
	if whole := m.Add(entries, next, int64(s.now)); whole != (m.Fetched() == next) || m.Fetched() < m.fetched {
		s.Fatalf("fetched from %d to %d, and it goes on at %d", m.fetched, next, m.Fetched())
	}
	if m.Fetched() < next && (!m.Full() || m.Hungry()) {
		s.Fatal("a partition that cut a fetch short would be fetched again at once")
	}
	for _, r := range m.log[m.fetched:m.Fetched()] {
		r.buffered = !r.marker
	}
	m.fetched = m.Fetched()
	if records, bytes := m.Buffered(); bytes > s.limits.Bytes && records > 1 {
		s.Fatalf("%d bytes are buffered, over the limit of %d", bytes, s.limits.Bytes)
	}
}

func (s *simulation) take() {
	promised := s.scheduler.NextStart()
	tasks := s.scheduler.Take(s.now, nil)
	if len(tasks) == 0 {
		for _, m := range s.partitions {
			if r := m.oldestStartable(s.now); r != nil && s.exact {
				s.Fatalf("nothing starts, though offset %d could", r.offset)
			}
		}
		return
	}
	m := tasks[0].Partition.Tag.(*model)
	if oldest := m.oldestStartable(s.now); promised > s.now || len(tasks) > s.policy.BatchSize || s.exact && oldest != tasks[0].Record {
		s.Fatalf("%d start from offset %d at %d; promised for %d, oldest %+v", len(tasks), tasks[0].Offset, s.now, promised, oldest)
	}
	var sameCall []*record
	for _, t := range tasks {
		if t.Partition != m.Partition || !m.mayStart(t.Record, s.now, sameCall) {
			s.Fatalf("offset %d starts out of turn: %+v", t.Offset, t.Record)
		}
		if t.Record.running = true; s.policy.Consecutive {
			sameCall = append(sameCall, t.Record)
		}
	}
	s.calls = append(s.calls, pending{m, m.epoch, tasks})
}

func (s *simulation) pick(from *[]pending) (pending, bool) {
	if len(*from) == 0 {
		return pending{}, false
	}
	i := s.IntN(len(*from))
	picked := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return picked, true
}

func (s *simulation) finish(faults bool) {
	call, ok := s.pick(&s.calls)
	if !ok {
		return
	}
	outcomes := []sched.Outcome{sched.Failed, sched.Failed, sched.Permanent, sched.Undecodable, sched.NotRun}
	if !s.exact {
		outcomes = append(outcomes, sched.Unavailable)
	}
	results, records := make([]sched.Result, len(call.tasks)), make([]*record, len(call.tasks))
	for i, t := range call.tasks {
		if records[i] = t.Record; faults && s.IntN(3) == 0 {
			results[i] = sched.Result{Outcome: outcomes[s.IntN(len(outcomes))], Wait: 3}
		}
	}
	s.scheduler.Finish(s.now, call.tasks, results)

	cut := false // an earlier record of a consecutive batch did not finish
	for i, r := range records {
		result, wantGiveUp := results[i], false
		switch {
		case call.epoch != call.model.epoch:
			call.oldCalls[r.key]--
		case cut, result.Outcome == sched.NotRun, result.Outcome == sched.Unavailable:
			r.running = false
		case result.Outcome == sched.Succeeded:
			r.running, r.finished, r.everFinished = false, true, true
		case !s.exact:
			r.running, wantGiveUp = result.GiveUp, result.GiveUp && !s.policy.Block
		default:
			r.attempts++
			wantGiveUp = !s.policy.Block && (r.attempts == s.policy.MaxAttempts || result.Outcome != sched.Failed)
			if r.running = wantGiveUp; !wantGiveUp {
				r.sleepsUntil = s.now + min(9, time.Duration(1)<<min(r.attempts, 10))
			}
		}
		if result.GiveUp != wantGiveUp {
			s.Fatalf("offset %d: give up is %v after %+v", r.offset, result.GiveUp, r)
		}
		if result.GiveUp {
			s.deadLetters = append(s.deadLetters, pending{call.model, call.epoch, call.tasks[i : i+1]})
		}
		cut = cut || s.policy.Consecutive && result.Outcome != sched.Succeeded
	}
}

func (s *simulation) writeDeadLetter() {
	letter, ok := s.pick(&s.deadLetters)
	if !ok {
		return
	}
	t := letter.tasks[0]
	r, written := t.Record, !t.Abandoned() || s.IntN(2) == 0
	s.scheduler.DeadLettered(t, written)
	if letter.epoch != letter.model.epoch {
		letter.oldCalls[r.key]--
		return
	}
	r.running, r.finished, r.everFinished = false, written, r.everFinished || written
}

func (s *simulation) check(m *model) {
	buffered, bytes := m.Buffered()
	if !m.owned {
		if buffered != 0 || bytes != 0 || m.Running() != 0 {
			s.Fatalf("a released partition holds %d records, %d bytes", buffered, bytes)
		}
		return
	}
	note, running, unfinished, count := m.Progress(), 0, 0, int64(0)
	skipped := map[uint64]bool{} // keys with a record that a new owner would run
	for _, r := range m.log {
		done := r.offset < note.Offset || slices.ContainsFunc(note.Done, func(d wire.Range) bool { return d.From <= r.offset && r.offset < d.To })
		if !r.marker && (done != r.finished || done && !r.everFinished || done && r.key != 0 && skipped[r.key]) {
			s.Fatalf("note %+v is wrong about %+v", note, r)
		}
		skipped[r.key] = skipped[r.key] || m.unfinished(r)
		if done && r.offset >= note.Offset {
			count++
		}
		if r.running {
			running++
		}
		if r.buffered && !r.finished {
			unfinished++
		}
	}
	if count != note.DoneCount || running != m.Running() || buffered < unfinished || (buffered == 0) != (bytes == 0) {
		s.Fatalf("done %d, want %d; running %d, want %d; buffered %d, want %d", note.DoneCount, count, m.Running(), running, buffered, unfinished)
	}
}
