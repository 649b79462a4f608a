//go:build linux

package bench

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// handler is what every Go contender calls for each record. It checks that each
// key's records come once and in order, and times the first call to the last.
type handler struct {
	job job

	// A key's calls never overlap, so its slot needs no lock. One counter for all
	// records would tax only the contenders that use several cores.
	next     [keySpace]uint32
	keysLeft atomic.Int64

	start             sync.Once
	started, finished time.Time
	done              chan error

	mu        sync.Mutex
	warmedUp  int
	latencies []time.Duration
}

func newHandler(j job) *handler {
	h := &handler{job: j, done: make(chan error, 1)}
	h.keysLeft.Store(int64(j.Keys))
	return h
}

func (h *handler) handle(value []byte) {
	h.start.Do(func() { h.started = time.Now() })
	p := readPayload(value)
	if h.job.WarmUp > 0 {
		h.sample(p)
	}
	if h.job.Work > 0 {
		time.Sleep(h.job.Work)
	}
	if due := h.next[p.key]; p.sequence != due {
		h.end(fmt.Errorf("key %d: got record %d, want %d", p.key, p.sequence, due))
	}
	h.next[p.key]++
	if p.sequence+1 == p.ofKey && h.keysLeft.Add(-1) == 0 {
		h.finished = time.Now()
		h.end(nil)
	}
}

func (h *handler) sample(p payload) {
	age := p.age()
	h.mu.Lock()
	defer h.mu.Unlock()
	if p.sentAt != 0 {
		h.latencies = append(h.latencies, age)
	} else if h.warmedUp++; h.warmedUp == h.job.WarmUp {
		fmt.Println(readyLine)
	}
}

// end keeps the first verdict.
func (h *handler) end(err error) {
	select {
	case h.done <- err:
	default:
	}
}

func (h *handler) calls() (total int) {
	for _, count := range h.next {
		total += int(count)
	}
	return total
}
