package sched

import (
	"container/heap"
	"math/bits"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// breaker keeps an outage from spending every record's attempts.
type breaker[R any] struct {
	failures int // calls, since the last success
	open     Pause
	probe    *Task[R] // running
	probes   int      // failed since it opened
	probeAt  Time
}

func (b *breaker[R]) isOpen() bool { return b.open.Reason != "" }

func (b *breaker[R]) fail(now Time, policy *Policy, wasProbe bool, text string) {
	switch b.failures++; {
	case wasProbe:
		b.probes++
	case b.isOpen() || policy.BreakerFailures == 0 || b.failures < policy.BreakerFailures:
		return
	default:
		b.open = Pause{Reason: wire.BreakerOpen, Since: now}
	}
	b.open.Error, b.probeAt = text, now+policy.Probe.After(b.probes)
}

// takeProbe picks the record that has been tried least, so that probes move through
// the keys and rarely spend a last attempt. Among equals it takes the newest and
// the oldest in turn: one of them is likely to lie outside a run of bad records.
func (r *Route[R]) takeProbe(p *Partition[R], tasks []*Task[R]) []*Task[R] {
	p.admitAll()
	if len(p.ready) == 0 {
		return tasks
	}
	newest := r.breaker.probes/len(r.line)%2 == 0
	pick := 0
	for i, t := range p.ready {
		if best := p.ready[pick]; t.Attempts < best.Attempts || t.Attempts == best.Attempts && (t.Offset > best.Offset) == newest {
			pick = i
		}
	}
	r.breaker.probe = heap.Remove(&p.ready, pick).(*Task[R])
	return append(tasks, p.start(r.breaker.probe))
}

// A deploy is bad when this many of the last so many records could not be decoded.
const (
	decodeWindowSize = 20
	decodeFailures   = 18
)

// decodeWindow has a bit for each recent record, set when it could not be decoded.
type decodeWindow uint32

func (w *decodeWindow) add(failed bool) {
	if *w = *w << 1 & (1<<decodeWindowSize - 1); failed {
		*w |= 1
	}
}

// BadDeploy reports whether nearly every recent record failed to decode.
func (r *Route[R]) BadDeploy() bool { return bits.OnesCount32(uint32(r.decoding)) >= decodeFailures }
