package notify

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// keepsFailing is how many failures in a row put a notification behind all others.
const keepsFailing = 3

// turn is a delivery that has something to send now.
type turn struct {
	*delivery
	occasion occasion
	// urgentSince is set if the turn calls for attention, or holds up one that does.
	urgentSince time.Time
}

// ready lists what may be sent now, the most urgent first. It also says when the next that is resting may be.
func (m *mailbox) ready(now time.Time) (turns []*turn, dueAt time.Time) {
	ends := map[alert.Subject][]*turn{} // an incident's start waits for the ends of those before it
	for _, v := range m.queue {
		t := &turn{delivery: v, occasion: v.due(m.receiver.Kind)}
		if t.occasion == nothing {
			continue
		}
		subject := v.Firing.Subject()
		if v.End == nil && t.occasion != acknowledged {
			t.urgentSince = cmp.Or(v.owedAt, v.Firing.FiredAt)
		}
		if v.End == nil && len(ends[subject]) > 0 {
			for _, end := range ends[subject] {
				end.urgentSince = t.urgentSince
			}
			continue
		}
		if len(ends[subject]) > 0 && ends[subject][0].occasion != missed {
			continue // the receiver has an earlier incident open, whose end comes first
		}
		underOwnKey := v.IsSummary || m.receiver.Kind == PagerDuty && t.occasion == missed
		if v.End != nil && !underOwnKey {
			ends[subject] = append(ends[subject], t)
		}
		restsUntil := v.failedAt.Add(v.rest)
		if restsUntil.After(now) {
			dueAt = earliest(dueAt, restsUntil)
			continue
		}
		turns = append(turns, t)
	}
	slices.SortStableFunc(turns, compareTurns)
	return turns, dueAt
}

// compareTurns puts the newest trouble first, so that no backlog delays a new incident.
func compareTurns(a, b *turn) int {
	return cmp.Or(
		a.shelvedAt().Compare(b.shelvedAt()),
		b.urgentSince.Compare(a.urgentSince),
		cmp.Compare(a.failures, b.failures),
		cmp.Compare(a.rank(), b.rank()))
}

// shelvedAt is zero unless the notification keeps failing. Those that do take turns behind the rest.
func (t *turn) shelvedAt() time.Time {
	if t.failures < keepsFailing {
		return time.Time{}
	}
	return t.failedAt
}

// rank orders the turns that are otherwise alike, the lowest first.
func (t *turn) rank() int {
	switch {
	case t.Firing.Group == "" || t.occasion == acknowledged:
		return 0
	case t.occasion.fires() && t.severity() == diagnose.Critical:
		return 1
	case t.occasion != missed:
		return 2
	default:
		return 3
	}
}

// earliest takes a zero time for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// notice is what a receiver is told of one incident. It is fixed when it is picked, and every body is made from
// notices alone, so this is the one place that decides whether keys and error text go out.
type notice struct {
	alert.Alert
	occasion   occasion
	severities []diagnose.Severity // all that it announces or ends
	trouble    string
	withheld   string // where to find what the findings leave out
	links      links
	isSummary  bool
	reminders  []reminder // for Alertmanager

	of          *delivery
	triedBefore bool
}

// pick marks a turn as being sent.
func (m *mailbox) pick(t *turn, externalURL string) *notice {
	v := t.delivery
	n := &notice{
		Alert: *cmp.Or(v.End, v.Firing), occasion: t.occasion, severities: v.Owed, trouble: v.Trouble,
		isSummary: v.IsSummary, of: v, triedBefore: v.Tried,
	}
	if t.occasion == refreshed {
		n.severities = v.Owed[:v.Told]
	}
	n.links = linksOf(externalURL, &n.Alert)
	if !m.receiver.IncludeKeysAndErrors {
		n.Alert = n.Public()
		n.withheld = whereWithheld(&n.Alert, n.links.dashboard)
	}
	v.sending = true
	if t.occasion == started {
		v.Tried = true
	}
	return n
}
