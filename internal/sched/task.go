package sched

import "github.com/keepup-kafka/keepup/internal/wire"

// Entry is a fetched record.
type Entry[R any] struct {
	Record R
	Offset int64
	Key    uint64 // records with the same key run one at a time, in order; 0 is no key
	Size   int64
}

type state uint8

const (
	queued   state = iota // behind an earlier record of its key
	ready                 // in its partition's ready heap
	running               // in a call, or on its way to the dead-letter topic
	sleeping              // in the scheduler's sleeping heap
)

// Task is an admitted record that is not finished. The caller may hold it from
// Take until it is finished, and changes it only through its methods.
type Task[R any] struct {
	Entry[R]
	Partition *Partition[R]
	Attempts  int // spent so far

	state   state
	behind  bool // an earlier task of its key exists, perhaps in the same call
	orphan  bool // its ownership ended while it ran: it holds its key and nothing else
	alone   bool // a call that it was in failed, so it is kept out of batches
	stamp   int64
	rank    Time // its place in the heap that it is in
	trouble *trouble

	nextOfKey      *Task[R]
	earlier, later *Task[R] // the partition's unfinished tasks, by offset
}

type trouble struct {
	reason wire.BlockReason
	text   string
}

// Annotate records why a running task is not finishing, for the commit note.
func (t *Task[R]) Annotate(reason wire.BlockReason, text string) { t.trouble = &trouble{reason, text} }

// Replace swaps the record for a copy, as Detach does for tasks that are not running.
func (t *Task[R]) Replace(clone R) { t.Record, t.stamp = clone, detached }

// MarkStuck records that the task's call has ignored its time-out. If it is a probe, the next need not wait for it.
func (t *Task[R]) MarkStuck() {
	t.Annotate(wire.Stuck, "the handler has not returned after its time-out")
	if b := &t.Partition.route.breaker; b.probe == t {
		b.probe = nil
	}
}

// Abandoned reports whether the task's partition is being given up, or has been.
func (t *Task[R]) Abandoned() bool { return t.orphan || t.Partition.draining }

// taskHeap implements heap.Interface, lowest rank first.
type taskHeap[R any] []*Task[R]

func (h taskHeap[R]) Len() int           { return len(h) }
func (h taskHeap[R]) Less(i, j int) bool { return h[i].rank < h[j].rank }
func (h taskHeap[R]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *taskHeap[R]) Push(t any)        { *h = append(*h, t.(*Task[R])) }

func (h *taskHeap[R]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	*h = (*h)[:last]
	return t
}
