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
	// A refused notification rests and is tried again: a proxy answers 404 or 403 while what is behind it restarts.
	firstRest = 30 * time.Second
	maxRest   = 15 * time.Minute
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
	links      links
	of         *delivery
}

// serve sends one receiver's notifications, one request at a time.
func (d *Dispatcher) serve(ctx context.Context, m *mailbox) {
	backoff := firstBackoff
	for ctx.Err() == nil {
		d.mu.Lock()
		to, present := m.receiver, slices.Contains(d.mailboxes, m)
		notices, dueAt := m.next(time.Now(), d.config.ExternalURL)
		d.mu.Unlock()
		if !present {
			return
		}
		if len(notices) == 0 {
			m.pause(ctx, m.wake, dueAt)
			continue
		}
		failed := d.request(ctx, http.MethodPost, to, protocols[to.Kind].body(to, notices))
		if failed != nil && ctx.Err() != nil {
			return
		}
		d.settle(m, notices, failed)
		if failed == nil || failed.refused {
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

// next picks what to send: news before refreshes, and what has not failed before what has, so that
// notifications which always fail hold up no other. With nothing to send it says when there will be.
func (m *mailbox) next(now time.Time, externalURL string) (notices []notice, dueAt time.Time) {
	p := protocols[m.receiver.Kind]
	var news, refreshes []*delivery
	taken := map[alert.Subject]bool{} // an incident waits for the end of the one before
	for _, v := range m.queue {
		subject, isNews := v.Firing.Subject(), v.hasNews() || v.End != nil
		if taken[subject] || !isNews && p.refresh == 0 {
			continue
		}
		taken[subject] = true
		due := v.failedAt.Add(v.rest)
		if !isNews && v.failedAt.IsZero() {
			due = v.sentAt.Add(p.refresh)
		}
		switch {
		case due.After(now):
			if dueAt.IsZero() || due.Before(dueAt) {
				dueAt = due
			}
		case isNews:
			news = append(news, v)
		default:
			refreshes = append(refreshes, v)
		}
	}
	slices.SortStableFunc(news, func(a, b *delivery) int { return a.failedAt.Compare(b.failedAt) })
	ready := slices.Concat(news, refreshes)
	for _, v := range ready[:min(len(ready), p.batch)] {
		a := v.Firing
		if !v.hasNews() && v.End != nil {
			a = v.End
		}
		v.sending = true
		notices = append(notices, notice{Alert: *a, severities: v.Owed, links: linksOf(externalURL, a), of: v})
	}
	return notices, dueAt
}

// settle records the outcome of a request.
func (d *Dispatcher) settle(m *mailbox, notices []notice, failed *failure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count(&m.status, failed)
	now := time.Now()
	for _, n := range notices {
		v := n.of
		told := v.Told
		v.sending = false
		switch {
		case failed == nil:
			v.sentAt, v.failedAt, v.rest = now, time.Time{}, 0
			v.Told, v.done = len(n.severities), n.State == alert.Resolved
		case v.End != nil && now.Sub(v.End.ResolvedAt) > giveUpAfter:
			d.log.Error("a notification is given up", "receiver", m.receiver.Name,
				"cluster", n.Cluster, "group", n.Group, "state", n.State, "error", failed.reason)
			v.done = true
		case failed.refused:
			v.failedAt, v.rest = now, min(max(2*v.rest, firstRest), maxRest)
		default:
			v.failedAt, v.rest = now, 0
		}
		if v.done || v.Told != told {
			signal(d.changed)
		}
	}
	m.trim()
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
