// Package sched decides which record runs next and what may be committed.
//
// It has no I/O, goroutines or clock, and is not safe for concurrent use. Its
// caller adds what it fetched, takes calls, and reports how each one ended.
//
// A fetched record waits in its partition's backlog. It is admitted, and
// becomes a Task, only when a call is wanted and no older record is ready. So
// the oldest record that may run always goes first, which keeps lag and the
// commit note small, and a deep buffer costs nothing to search.
package sched

import (
	"container/heap"
	"time"
)

// Time is a reading of a monotonic clock.
type Time = time.Duration

// Never is later than any reading.
const Never Time = 1<<63 - 1

// Limits bound the calls and the buffer. Half of the bytes is divided into the partitions'
// shares; the other half takes what a fetch brings beyond a share.
type Limits struct {
	Calls   int // at once, over all routes; 0 for no limit
	Records int
	Bytes   int64
}

// Scheduler schedules records of type R over all routes and partitions.
type Scheduler[R any] struct {
	// Stride is how many calls in a row a partition gets before the next one's turn, and at least one.
	// Its records lie together in memory, which matters when a call costs less than a cache miss.
	Stride int

	limits Limits
	random func() float64 // in [0, 1)

	routes     []*Route[R]
	turn       int // the route to ask first
	partitions []*Partition[R]
	owned      int
	calls      int // running
	bytes      int64

	sleeping taskHeap[R] // by the time that each may retry
	free     *Task[R]
}

// New returns a scheduler with no routes.
func New[R any](limits Limits, random func() float64) *Scheduler[R] {
	return &Scheduler[R]{limits: limits, random: random}
}

// Take appends to tasks the records of one call, all from one partition. It appends none when nothing may start now.
func (s *Scheduler[R]) Take(now Time, tasks []*Task[R]) []*Task[R] {
	for len(s.sleeping) > 0 && s.sleeping[0].rank <= now {
		t := heap.Pop(&s.sleeping).(*Task[R])
		t.Partition.makeReady(t)
	}
	for range s.routes {
		r := s.routes[s.turn]
		if s.turn++; s.turn == len(s.routes) {
			s.turn = 0
		}
		if r.startsAt() <= now {
			if taken := r.take(now, tasks); len(taken) > len(tasks) {
				r.calls++
				s.calls++
				return taken
			}
		}
	}
	return tasks
}

// NextStart returns the earliest time at which Take may have something, unless a call ends or records arrive before.
func (s *Scheduler[R]) NextStart() Time {
	next := Never
	if len(s.sleeping) > 0 {
		next = s.sleeping[0].rank
	}
	for _, r := range s.routes {
		next = min(next, r.startsAt())
	}
	return next
}

func (s *Scheduler[R]) newTask() *Task[R] {
	t := s.free
	if t == nil {
		return new(Task[R])
	}
	s.free, t.later = t.later, nil
	return t
}

// recycle clears field by field, as each pointer written costs a write barrier while the collector runs.
func (s *Scheduler[R]) recycle(t *Task[R]) {
	var none R
	t.Record, t.Attempts, t.state, t.behind, t.orphan, t.alone = none, 0, queued, false, false, false
	if t.trouble != nil || t.nextOfKey != nil {
		t.trouble, t.nextOfKey = nil, nil
	}
	t.later, s.free = s.free, t
}
