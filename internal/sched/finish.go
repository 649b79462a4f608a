package sched

import (
	"container/heap"
	"errors"
	"time"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Outcome is how one record's call ended.
type Outcome uint8

// The outcomes. Only Succeeded finishes a record by itself.
const (
	Succeeded   Outcome = iota
	Failed              // may pass on a retry
	Permanent           // never will
	Undecodable         // like Permanent, and a sign of a bad deploy
	Unavailable         // says nothing about the record
	NotRun              // or cut short by us
	HandedOff           // given up at once, and no failure
)

// ErrNotRun gives a record of a batch the outcome NotRun. It is here so that the inbox can return it.
var ErrNotRun = errors.New("not run, as an earlier record of the batch failed")

// Result is one record's outcome.
type Result struct {
	Outcome Outcome
	Error   string
	Wait    time.Duration // for Unavailable
	Shared  bool          // a whole batch failed, so the fault may be another record's

	// GiveUp is set by Finish: write the record to the dead-letter topic, or hand it off, then call DeadLettered.
	GiveUp bool
}

// Finish takes the results of one call, in the order that Take gave its tasks.
// The caller may keep only the tasks that it is told to give up.
func (s *Scheduler[R]) Finish(now Time, tasks []*Task[R], results []Result) {
	tasks[0].Partition.route.calls--
	s.calls--
	s.applyResults(now, tasks, results)
}

// Revise replaces the results of tasks that Finish said to give up, as when a hand-off is refused. It ends no call.
func (s *Scheduler[R]) Revise(now Time, tasks []*Task[R], results []Result) {
	s.applyResults(now, tasks, results)
}

func (s *Scheduler[R]) applyResults(now Time, tasks []*Task[R], results []Result) {
	r := tasks[0].Partition.route
	wasProbe := r.breaker.probe == tasks[0]
	if wasProbe {
		r.breaker.probe = nil
	}
	if len(tasks) == 1 && results[0].Outcome == Succeeded && !tasks[0].orphan { // nearly every call
		r.succeed(now)
		r.decoding.add(false)
		tasks[0].Partition.remove(tasks[0])
		return
	}
	spendsAttempt := r.judgeCall(now, tasks, results, wasProbe)
	for i, t := range tasks {
		p, result := t.Partition, &results[i]
		switch {
		case t.orphan:
			p.remove(t)
		case t.behind: // an earlier record of this batch and key did not finish
			t.state, t.alone = queued, spendsAttempt && result.Shared
			p.running--
		case result.Outcome == Succeeded:
			r.decoding.add(false)
			p.remove(t)
		default:
			r.fail(now, t, result, spendsAttempt)
		}
	}
}

func (r *Route[R]) succeed(now Time) {
	if r.breaker.failures > 0 {
		r.breaker = breaker[R]{}
	}
	r.endHold(now)
}

// judgeCall tells the breaker about a call, and reports whether its failures are the records' own.
func (r *Route[R]) judgeCall(now Time, tasks []*Task[R], results []Result, wasProbe bool) (spendsAttempt bool) {
	var failure *Result
	for i, t := range tasks {
		switch {
		case t.orphan:
			return false
		case results[i].Outcome == Succeeded:
			r.succeed(now)
			return true
		// A record that is blocked for good fails for ever. That is no news of the downstream.
		case results[i].Outcome == Failed && t.Attempts < r.policy.MaxAttempts:
			failure = &results[i]
		}
		if r.policy.Consecutive {
			break // the rest will be run again, so their results say nothing
		}
	}
	spendsAttempt = wasProbe || !r.breaker.isOpen()
	if failure != nil {
		r.breaker.fail(now, &r.policy, wasProbe, failure.Error)
	}
	return spendsAttempt
}

func (r *Route[R]) fail(now Time, t *Task[R], result *Result, spendsAttempt bool) {
	if result.Outcome != NotRun && result.Outcome != Unavailable && t.Attempts == 0 {
		r.decoding.add(result.Outcome == Undecodable)
	}
	switch {
	case result.Outcome == HandedOff:
		r.endHold(now)
		result.GiveUp = true
		return
	case result.Outcome == Unavailable:
		r.hold(now, wire.Unavailable, result.Wait, result.Error)
	case result.Outcome == Undecodable && r.policy.BlockBadDeploy && r.BadDeploy():
		r.hold(now, wire.BadDeploy, r.policy.Probe.Max, result.Error)
	case result.Outcome == NotRun, result.Outcome == Failed && !spendsAttempt:
	default:
		r.spendAttempt(now, t, result)
		return
	}
	t.Partition.running--
	t.Partition.makeReady(t)
}

func (r *Route[R]) spendAttempt(now Time, t *Task[R], result *Result) {
	r.endHold(now)
	t.Attempts++
	t.alone = true
	t.Annotate(wire.Retrying, result.Error)
	if result.GiveUp = !r.policy.Block && !result.Shared && (result.Outcome != Failed || t.Attempts >= r.policy.MaxAttempts); result.GiveUp {
		return
	}
	wait := r.policy.Retry.After(t.Attempts - 1)
	t.state, t.rank = sleeping, now+wait+time.Duration(float64(wait)*(r.scheduler.random()-0.5)/2) // a quarter either way
	t.Partition.running--
	heap.Push(&r.scheduler.sleeping, t)
}

// DeadLettered finishes a record that was given up, once the broker has it.
// One that was not written stays unfinished for the partition's next owner.
func (s *Scheduler[R]) DeadLettered(t *Task[R], written bool) {
	if written || t.orphan {
		t.Partition.remove(t)
		return
	}
	t.Partition.running--
	t.Partition.makeReady(t)
}
