package sched_test

import (
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// The model is the scheduler's promise written the slow way: flat lists, searched in full each time.

type record struct {
	offset int64
	key    uint64
	size   int64
	marker bool // an offset that is no record

	everFinished bool

	// In the current ownership.
	buffered, finished, running bool
	attempts                    int
	sleepsUntil                 time.Duration
}

type model struct {
	*sched.Partition[*record]
	log      []*record
	owned    bool
	draining bool
	fetched  int64
	oldCalls map[uint64]int // by key, left running by an earlier ownership
	epoch    int
	metadata string // the last commit
	commit   int64
}

func (m *model) unfinished(r *record) bool { return !r.marker && !r.finished }

// mayStart allows for records that start in the same call.
func (m *model) mayStart(r *record, now time.Duration, sameCall []*record) bool {
	if !m.owned || m.draining || !r.buffered || r.finished || r.running || r.sleepsUntil > now {
		return false
	}
	return r.key == 0 || m.oldCalls[r.key] == 0 && !slices.ContainsFunc(m.log[:r.offset], func(earlier *record) bool {
		return earlier.key == r.key && m.unfinished(earlier) && !slices.Contains(sameCall, earlier)
	})
}

func (m *model) oldestStartable(now time.Duration) *record {
	if i := slices.IndexFunc(m.log, func(r *record) bool { return m.mayStart(r, now, nil) }); i >= 0 {
		return m.log[i]
	}
	return nil
}

// resume starts an ownership from the last commit, as a new owner would.
func (m *model) resume() {
	var done []wire.Range
	if note := wire.DecodeNote(m.metadata, m.commit); note != nil {
		done = note.Done
	}
	m.release()
	for _, r := range m.log {
		r.finished = r.offset < m.commit || slices.ContainsFunc(done, func(d wire.Range) bool { return d.From <= r.offset && r.offset < d.To })
	}
	m.Own(m.commit, done)
	m.owned, m.fetched = true, m.commit
}

func (m *model) release() {
	for _, r := range m.log {
		if r.running {
			m.oldCalls[r.key]++
		}
		r.buffered, r.running, r.attempts, r.sleepsUntil = false, false, 0, 0
	}
	m.Release()
	m.owned, m.draining = false, false
	m.epoch++
}
