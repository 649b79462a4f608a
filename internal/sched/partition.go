package sched

import (
	"container/heap"
	"slices"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Partition is one partition's work. It outlives an ownership, so that a call
// left over from one still holds its key in the next.
type Partition[R any] struct {
	Tag any // the caller's

	route    *Route[R]
	owned    bool
	draining bool
	inLine   bool // it is in the route's line

	// Offsets below admitted are finished, unless they are among the tasks.
	// Those from admitted up to fetched are in the backlog, or are no records.
	admitted, fetched int64 // negative until the start is known
	oldest, newest    *Task[R]
	backlog           []chunk[R]
	inherited         []wire.Range // finished under an earlier owner, and not yet passed

	lastOfKey keyTable[R]
	ready     taskHeap[R] // by offset
	running   int         // of this ownership

	records int
	bytes   int64
	refused int64 // the size of the record that the last Add had no room for

	outputs *outputs // nil until the first Keep
}

type chunk[R any] struct {
	entries []Entry[R] // never empty
	stamp   int64
}

// AddPartition returns a partition of the route that is not yet owned.
func (r *Route[R]) AddPartition(tag any) *Partition[R] {
	p := &Partition[R]{Tag: tag, route: r, lastOfKey: keyTable[R]{rest: map[uint64]*Task[R]{}}}
	r.partitions = append(r.partitions, p)
	r.scheduler.partitions = append(r.scheduler.partitions, p)
	return p
}

// Own starts an ownership at an offset, negative if unknown, with some later offsets done already.
func (p *Partition[R]) Own(start int64, done []wire.Range) {
	p.Release()
	p.owned, p.admitted, p.fetched, p.inherited = true, start, start, slices.Clone(done)
	p.route.scheduler.owned++
}

// ForgetDone takes back what an earlier owner finished from an offset on, as other records have those offsets now.
func (p *Partition[R]) ForgetDone(from int64) { p.inherited = wire.RangesBelow(p.inherited, from) }

// Owned reports whether an ownership is in progress.
func (p *Partition[R]) Owned() bool { return p.owned }

// Fetched returns the offset that the next fetch should start at, negative if unknown.
func (p *Partition[R]) Fetched() int64 { return p.fetched }

// Drain lets running calls end and starts no more.
func (p *Partition[R]) Drain() { p.draining = p.owned }

// Draining reports whether Drain was called in this ownership.
func (p *Partition[R]) Draining() bool { return p.draining }

// Running returns how many of this ownership's records are in a call or on their way to the dead-letter topic.
func (p *Partition[R]) Running() int { return p.running }

// Release ends the ownership and forgets its records.
func (p *Partition[R]) Release() {
	if !p.owned {
		return
	}
	s := p.route.scheduler
	s.sleeping = slices.DeleteFunc(s.sleeping, func(t *Task[R]) bool { return t.Partition == p })
	heap.Init(&s.sleeping)

	// What runs is at the front of its key's queue: cut each queue after that.
	p.lastOfKey.deleteFunc(func(last *Task[R]) bool { return last.state != running })
	for _, t := range p.route.orphans {
		if t.Partition == p {
			p.cutQueueAfter(t)
		}
	}
	for t := p.oldest; t != nil; t = t.later {
		if t.state == running {
			t.orphan = true
			p.route.orphans = append(p.route.orphans, t)
			p.cutQueueAfter(t)
		}
	}
	for t := p.oldest; t != nil; {
		later := t.later
		t.earlier, t.later = nil, nil
		t = later
	}
	s.owned--
	s.bytes -= p.bytes
	*p = Partition[R]{Tag: p.Tag, route: p.route, inLine: p.inLine, lastOfKey: p.lastOfKey}
}

func (p *Partition[R]) cutQueueAfter(t *Task[R]) {
	if t.Key != 0 && (t.nextOfKey == nil || t.nextOfKey.state != running) {
		t.nextOfKey = nil
		p.lastOfKey.swap(t)
	}
}

// admit turns the backlog's first record into a task, at the back of its key's queue.
// It returns nil for a record that an earlier owner finished.
func (p *Partition[R]) admit() *Task[R] {
	c := &p.backlog[0]
	entry, stamp := c.entries[0], c.stamp
	c.entries[0] = Entry[R]{}
	if c.entries = c.entries[1:]; len(c.entries) == 0 {
		p.backlog = slices.Delete(p.backlog, 0, 1)
	}
	p.admitted = entry.Offset + 1
	for len(p.inherited) > 0 && p.inherited[0].To <= entry.Offset {
		p.inherited = p.inherited[1:]
	}
	if len(p.inherited) > 0 && p.inherited[0].From <= entry.Offset {
		p.account(-1, -entry.Size)
		return nil
	}

	t := p.route.scheduler.newTask()
	t.Entry, t.Partition, t.stamp, t.earlier = entry, p, stamp, p.newest
	if p.newest != nil {
		p.newest.later = t
	} else {
		p.oldest = t
	}
	p.newest = t
	if t.Key != 0 {
		if last := p.lastOfKey.swap(t); last != nil {
			last.nextOfKey, t.behind = t, true
		}
	}
	return t
}

// next removes and returns the oldest task that may run, or nil.
func (p *Partition[R]) next() *Task[R] {
	if len(p.ready) > 0 {
		return heap.Pop(&p.ready).(*Task[R])
	}
	for len(p.backlog) > 0 {
		if t := p.admit(); t != nil && !t.behind {
			return t
		}
	}
	return nil
}

func (p *Partition[R]) admitAll() {
	for len(p.backlog) > 0 {
		if t := p.admit(); t != nil && !t.behind {
			p.makeReady(t)
		}
	}
}

func (p *Partition[R]) makeReady(t *Task[R]) {
	t.state, t.rank = ready, Time(t.Offset)
	heap.Push(&p.ready, t)
	p.route.enterLine(p)
}

func (p *Partition[R]) start(t *Task[R]) *Task[R] {
	t.state = running
	p.running++
	return t
}

// remove forgets a running task that is at the front of its key's queue, and lets the next one go.
func (p *Partition[R]) remove(t *Task[R]) {
	if next := t.nextOfKey; next != nil {
		if next.behind = false; next.state == queued {
			p.makeReady(next)
		}
	} else if t.Key != 0 {
		p.lastOfKey.delete(t.Key)
	}
	if t.orphan {
		p.route.orphans = slices.DeleteFunc(p.route.orphans, func(o *Task[R]) bool { return o == t })
	} else {
		p.unlink(t)
		p.running--
		p.account(-1, -t.Size)
	}
	p.route.scheduler.recycle(t)
}

func (p *Partition[R]) unlink(t *Task[R]) {
	if t.earlier != nil {
		t.earlier.later = t.later
	} else {
		p.oldest = t.later
	}
	if t.later != nil {
		t.later.earlier = t.earlier
	} else {
		p.newest = t.earlier
	}
}
