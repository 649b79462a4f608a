package collect

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// While what is outstanding is unknown, the top error is the commonest of this many of the latest
// records. A pause this long starts afresh.
const (
	recentErrors   = 100
	errorsLifetime = 5 * time.Minute
)

// letter is all that is kept of a dead letter's headers. Any field may be empty.
type letter struct {
	sender
	kind string // of error
}

// tally is one group's share of a dead-letter topic.
type tally struct {
	usedAt time.Time
	reads  []string // the group's topics, in order

	own, unattributed int64
	errors            []string
	erredAt           time.Time
}

func (t *deadTopic) count(l letter, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.group != "" {
		if share := t.tallies[l.group]; share != nil {
			share.own++
			share.addError(l.kind, now)
		}
		return
	}
	for _, share := range t.tallies {
		if share.mayHaveWritten(t, l.source) {
			share.unattributed++
			share.addError(l.kind, now)
		}
	}
}

func (t *deadTopic) countUnread(offsets int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, share := range t.tallies {
		if share.mayHaveWritten(t, "") {
			share.unattributed += offsets
		}
	}
}

func (t *tally) mayHaveWritten(to *deadTopic, source string) bool {
	return mayHaveWritten(t.reads, to.name, source)
}

func (t *deadTopic) fellBehind(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trouble = why
}

func (t *tally) addError(kind string, now time.Time) {
	if now.Sub(t.erredAt) > errorsLifetime {
		t.errors = nil
	}
	if t.erredAt = now; kind != "" {
		t.errors = append(t.errors[max(0, len(t.errors)-recentErrors+1):], kind)
	}
}

func (t *deadTopic) report(group string, now time.Time) lag.DeadLetters {
	share := t.tallies[group]
	out := lag.DeadLetters{Topic: t.name, Own: share.own, Unattributed: share.unattributed, Reason: t.trouble}
	if t.err != nil {
		out.Reason = explain(t.err)
	}
	out.Outstanding, out.OutstandingReason = t.outstanding(group, now)
	if out.Outstanding != nil {
		if out.Outstanding.Count() > 0 {
			out.TopError = t.backlog.topError(func(from sender) bool { return from.countsFor(group, share.reads, t.name) })
		}
		return out
	}
	counts := map[string]int{}
	for _, kind := range share.errors {
		if counts[kind]++; counts[kind] >= counts[out.TopError] { // the latest wins a tie
			out.TopError = kind
		}
	}
	return out
}
