package notify

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// A refused notification rests and is tried again: a proxy answers 404 or 403 while what is behind it restarts.
	firstRest = 30 * time.Second
	maxRest   = 15 * time.Minute
	// giveUpAfter is how long after an incident's end its notifications are still tried.
	giveUpAfter = 24 * time.Hour
)

// serve sends one receiver's notifications, one request at a time.
func (d *Dispatcher) serve(ctx context.Context, m *mailbox) {
	backoff := firstBackoff
	for ctx.Err() == nil {
		d.mu.Lock()
		kind := m.receiver.Kind
		present := slices.Contains(d.mailboxes, m)
		d.mu.Unlock()
		if !present {
			return
		}
		var turn outcome
		if kind == Alertmanager {
			turn = d.syncAlertmanager(ctx, m)
		} else {
			turn = d.sendNext(ctx, m)
		}
		switch {
		case turn.idle:
			m.pause(ctx, m.wake, turn.dueAt)
		case turn.failed == nil || turn.failed.refused:
			backoff = firstBackoff
		default:
			m.pause(ctx, m.reconfigured, time.Now().Add(max(turn.failed.retryAfter, backoff+rand.N(backoff/4))))
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// outcome is how one turn of a worker went.
type outcome struct {
	// idle says that there was nothing to do, and dueAt when there will be, if that is known.
	idle   bool
	dueAt  time.Time
	failed *failure
}

// sendNext posts the most urgent message to Slack, PagerDuty or a webhook.
func (d *Dispatcher) sendNext(ctx context.Context, m *mailbox) outcome {
	d.mu.Lock()
	to := m.receiver
	msg, dueAt := m.nextMessage(time.Now(), d.config.ExternalURL)
	d.mu.Unlock()
	if msg == nil {
		return outcome{idle: true, dueAt: dueAt}
	}
	_, failed := d.request(ctx, to, call{method: http.MethodPost, body: bodyOf(to, msg)})
	if failed != nil && ctx.Err() != nil {
		return outcome{failed: failed}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.settleLocked(m, msg.notices, failed, now)
	m.settleSummaries(msg, failed, now)
	m.storm.record(to.Kind, msg, failed, now)
	m.trim()
	m.dropMutedPast(d.muteSet, now)
	return outcome{failed: failed}
}

func bodyOf(to Receiver, msg *message) any {
	switch to.Kind {
	case Slack:
		return slackBody(msg)
	case PagerDuty:
		return pagerDutyBody(to, msg)
	default:
		return webhookBody(to, msg)
	}
}

// pause waits for a signal, or until a time if that is set.
func (m *mailbox) pause(ctx context.Context, signalled <-chan struct{}, until time.Time) {
	var timeUp <-chan time.Time
	if !until.IsZero() {
		timeUp = time.After(time.Until(until))
	}
	select {
	case <-ctx.Done():
	case <-m.removed:
	case <-signalled:
	case <-timeUp:
	}
}

// settleLocked records the outcome of a request.
func (d *Dispatcher) settleLocked(m *mailbox, notices []*notice, failed *failure, now time.Time) {
	d.count(&m.status, failed)
	for _, n := range notices {
		v := n.of
		v.sending = false
		switch {
		case failed == nil:
			v.accepted(n, now)
		case v.End != nil && now.Sub(v.End.ResolvedAt) > giveUpAfter:
			d.log.Error("a notification is given up", "receiver", m.receiver.Name,
				"cluster", n.Cluster, "group", n.Group, "state", n.State, "error", failed.reason)
			v.done = true
		default:
			v.failed(n, failed, now)
		}
		if v.done || failed == nil && n.occasion != refreshed {
			signal(d.changed)
		}
	}
}

// count records an attempt, and logs a failure unless it is the same as the last.
func (d *Dispatcher) count(status *Status, failed *failure) {
	if failed == nil {
		status.Sent++
		status.Error = ""
		return
	}
	if status.Error != failed.reason {
		d.log.Warn("a receiver cannot be notified", "receiver", status.Name, "error", failed.reason)
	}
	status.Failed++
	status.Error = failed.reason
}
