package sched

import "container/heap"

// Output is what a finished record left to be committed together with its offset.
type Output struct {
	Offset int64
	Size   int64
	Value  any // the caller's
}

// outputs are a partition's finished records that are not committed. They count as buffered.
//
// Each of the two kinds may take half of the partition's share. A record's output can be any
// size, so not fetching is no bound: calls stop too, but for the one that the rest wait for.
type outputs struct {
	due      []Output   // below the watermark, by offset
	early    outputHeap // above it
	dueBytes int64
	allBytes int64
}

// Keep follows the Finish or DeadLettered of every record of a route that commits outputs.
// An output with no Value is not kept.
func (p *Partition[R]) Keep(output Output) {
	if p.outputs == nil {
		p.outputs = &outputs{}
	}
	o := p.outputs
	if output.Value != nil {
		heap.Push(&o.early, output)
		o.allBytes += output.Size
		p.account(1, output.Size)
	}
	for watermark := p.Watermark(); len(o.early) > 0 && o.early[0].Offset < watermark; {
		next := heap.Pop(&o.early).(Output)
		o.due, o.dueBytes = append(o.due, next), o.dueBytes+next.Size
	}
	p.route.enterLine(p)
}

// Due returns the outputs of all the records below the watermark, in order. The slice is good until the next change.
func (p *Partition[R]) Due() []Output {
	if p.outputs == nil {
		return nil
	}
	return p.outputs.due
}

// Committed forgets the outputs below an offset, which is at most the watermark.
func (p *Partition[R]) Committed(offset int64) {
	for o := p.outputs; o != nil && len(o.due) > 0 && o.due[0].Offset < offset; o.due = o.due[1:] {
		size := o.due[0].Size
		o.due[0], o.dueBytes, o.allBytes = Output{}, o.dueBytes-size, o.allBytes-size
		p.account(-1, -size)
	}
	p.route.enterLine(p)
}

// WantsCommit reports whether the outputs that are due take enough of the buffer to slow the partition.
func (p *Partition[R]) WantsCommit() bool {
	s, due := p.route.scheduler, len(p.Due())
	return due > 0 && (4*due*s.owned >= s.limits.Records || 2*p.outputs.allBytes >= s.outputShare())
}

func (s *Scheduler[R]) outputShare() int64 { return max(1, s.byteShare()/2) }

func (p *Partition[R]) crowded() bool {
	return max(p.outputs.dueBytes, p.outputs.allBytes-p.outputs.dueBytes) >= p.route.scheduler.outputShare()
}

// takeOldest starts the record that holds the watermark, unless it is a commit that the partition waits for.
func (r *Route[R]) takeOldest(p *Partition[R], tasks []*Task[R]) []*Task[R] {
	if p.outputs.dueBytes >= r.scheduler.outputShare() || len(p.ready) == 0 || p.ready[0] != p.oldest {
		return tasks
	}
	t := heap.Pop(&p.ready).(*Task[R])
	if r.breaker.isOpen() {
		r.breaker.probe = t
	}
	return append(tasks, p.start(t))
}

// outputHeap implements heap.Interface, lowest offset first.
type outputHeap []Output

func (h outputHeap) Len() int           { return len(h) }
func (h outputHeap) Less(i, j int) bool { return h[i].Offset < h[j].Offset }
func (h outputHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *outputHeap) Push(output any)   { *h = append(*h, output.(Output)) }

func (h *outputHeap) Pop() any {
	last := len(*h) - 1
	output := (*h)[last]
	(*h)[last], *h = Output{}, (*h)[:last]
	return output
}
