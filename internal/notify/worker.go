package notify

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// giveUpAfter is how long after an incident's end its notifications are still tried.
	giveUpAfter = 24 * time.Hour
)

// protocol is how one kind of receiver is spoken to.
type protocol struct {
	// body returns what to post as JSON for up to batch notices.
	body  func(Receiver, []notice) any
	batch int
	// updates says that the receiver de-duplicates, and so can be told of a rise.
	updates bool
	// refresh is how often a firing alert is sent again, if at all.
	refresh time.Duration
}

var protocols = map[Kind]protocol{
	Alertmanager: {body: alertmanagerBody, batch: 64, updates: true, refresh: time.Minute},
	PagerDuty:    {body: pagerDutyBody, batch: 1, updates: true},
	Slack:        {body: slackBody, batch: 1},
	Webhook:      {body: webhookBody, batch: 1},
}

// notice is one notification, fixed when it is picked.
type notice struct {
	alert.Alert
	severities []diagnose.Severity // all that it announces or ends
	link       string
	of         *delivery
}

// serve sends one receiver's notifications, one request at a time.
func (d *Dispatcher) serve(ctx context.Context, m *mailbox) {
	backoff := firstBackoff
	for ctx.Err() == nil {
		d.mu.Lock()
		to, present := m.receiver, slices.Contains(d.mailboxes, m)
		notices, refreshAt := m.next(time.Now(), d.config.ExternalURL)
		d.mu.Unlock()
		if !present {
			return
		}
		if len(notices) == 0 {
			m.pause(ctx, m.wake, refreshAt)
			continue
		}
		failed := d.request(ctx, http.MethodPost, to, protocols[to.Kind].body(to, notices))
		if failed != nil && ctx.Err() != nil {
			return
		}
		d.settle(m, notices, failed)
		if failed == nil || failed.permanent {
			backoff = firstBackoff
			continue
		}
		m.pause(ctx, m.reconfigured, time.Now().Add(max(failed.retryAfter, backoff+rand.N(backoff/4))))
		backoff = min(2*backoff, maxBackoff)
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

// next picks what to send: news before refreshes. With nothing to send it says when the next refresh is due.
func (m *mailbox) next(now time.Time, externalURL string) (notices []notice, refreshAt time.Time) {
	p := protocols[m.receiver.Kind]
	picked := map[subject]bool{} // an incident waits for the end of the one before
	pick := func(v *delivery, a *alert.Alert, severities []diagnose.Severity) {
		if s := subjectOf(a); len(notices) < p.batch && !picked[s] {
			picked[s], v.sending = true, true
			notices = append(notices, notice{Alert: *a, severities: severities, link: link(externalURL, a), of: v})
		}
	}
	for _, v := range m.queue {
		if v.hasNews() {
			pick(v, v.Firing, v.Owed)
		} else if v.End != nil {
			pick(v, v.End, v.Owed[:v.Told])
		}
	}
	for _, v := range m.queue {
		if p.refresh == 0 || v.End != nil || v.Told == 0 {
			continue
		}
		if due := v.sentAt.Add(p.refresh); !due.After(now) {
			pick(v, v.Firing, v.Owed[:v.Told])
		} else if refreshAt.IsZero() || due.Before(refreshAt) {
			refreshAt = due
		}
	}
	return notices, refreshAt
}

// settle records the outcome of a request.
func (d *Dispatcher) settle(m *mailbox, notices []notice, failed *failure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count(&m.status, failed)
	for _, n := range notices {
		v := n.of
		told := v.Told
		v.sending = false
		switch {
		case failed == nil:
			v.sentAt, v.Told, v.done = time.Now(), len(n.severities), v.done || n.State == alert.Resolved
		case failed.permanent || v.End != nil && time.Since(v.End.ResolvedAt) > giveUpAfter:
			d.log.Error("a notification is given up", "receiver", m.receiver.Name,
				"cluster", n.Cluster, "group", n.Group, "state", n.State, "error", failed.reason)
			v.sentAt, v.refused = time.Now(), true
			v.done = v.done || n.State == alert.Resolved || v.End != nil && v.Told == 0
		default:
			m.sendToBack(subjectOf(&n.Alert))
		}
		if v.done || v.Told != told {
			signal(d.changed)
		}
	}
	m.trim()
}

// sendToBack keeps a notification that always fails from holding up those of other groups.
func (m *mailbox) sendToBack(s subject) {
	var moved []*delivery
	m.queue = slices.DeleteFunc(m.queue, func(v *delivery) bool {
		if subjectOf(v.Firing) != s {
			return false
		}
		moved = append(moved, v)
		return true
	})
	m.queue = append(m.queue, moved...)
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
