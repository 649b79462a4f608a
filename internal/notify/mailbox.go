package notify

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// maxBacklog bounds the incidents that are over and of which a receiver has yet to hear.
// All others are bounded by the number of groups.
const maxBacklog = 1000

// delivery is one incident on its way to one receiver. Its alerts and Owed are replaced, never written to.
type delivery struct {
	Firing *alert.Alert `json:"firing"`
	End    *alert.Alert `json:"end,omitempty"`
	// Owed lists the severities to announce, in rising order, and Told counts those announced.
	Owed []diagnose.Severity `json:"owed"`
	Told int                 `json:"told"`
	// Unforeseen says that the start told only of blindness, so that a rise is news to every receiver.
	Unforeseen bool `json:"unforeseen,omitempty"`

	sending  bool
	done     bool
	sentAt   time.Time
	failedAt time.Time     // zero unless the last attempt failed
	rest     time.Duration // from then until the next, after a refusal
}

func (v *delivery) severity() diagnose.Severity { return v.Owed[len(v.Owed)-1] }

func (v *delivery) hasNews() bool { return v.Told < len(v.Owed) }

// mailbox is one receiver and what it is owed.
type mailbox struct {
	receiver         Receiver
	clusters, groups lag.Selector
	queue            []*delivery                 // those of one subject are in the order of their incidents
	open             map[alert.Subject]*delivery // those of the queue that have not ended
	status           Status

	served                      bool
	wake, reconfigured, removed chan struct{}
}

func newMailbox() *mailbox {
	return &mailbox{
		open: map[alert.Subject]*delivery{}, wake: make(chan struct{}, 1), reconfigured: make(chan struct{}, 1), removed: make(chan struct{}),
	}
}

func (m *mailbox) configure(r Receiver) {
	if r.URL != m.receiver.URL && m.served {
		signal(m.reconfigured)
	}
	m.receiver, m.status.Name = r, r.Name
	m.clusters, m.groups = lag.Select(r.Clusters...), lag.Select(r.Groups...)
	for _, v := range m.queue {
		v.rest = 0
	}
	signal(m.wake)
}

func (m *mailbox) restore(deliveries []delivery) {
	m.queue, m.open = nil, map[alert.Subject]*delivery{}
	for _, v := range deliveries {
		m.queue = append(m.queue, &v)
		if v.End == nil {
			m.open[v.Firing.Subject()] = &v
		}
	}
	signal(m.wake)
}

func (m *mailbox) wants(a *alert.Alert) bool {
	groups := a.Groups
	if a.Group != "" {
		groups = []string{a.Group}
	}
	return !a.Muted && a.Severity.Rank() >= cmp.Or(m.receiver.MinSeverity, diagnose.Warning).Rank() &&
		m.clusters.Matches(a.Cluster) && (len(groups) == 0 || slices.ContainsFunc(groups, m.groups.Matches))
}

// take reports whether the result leaves the receiver owed something new.
func (m *mailbox) take(result alert.Result) (news bool) {
	for _, a := range result.Changed {
		if a.State == alert.Resolved {
			news = m.end(a) || news
		}
	}
	for i := range result.Alerts {
		if a := &result.Alerts[i]; a.State == alert.Firing {
			news = m.fire(a) || news
		}
	}
	return m.endOrphans(result) || news
}

func (m *mailbox) fire(a *alert.Alert) (news bool) {
	v := m.open[a.Subject()]
	if v == nil {
		if !m.wants(a) {
			return false
		}
		v = &delivery{Firing: new(*a), Owed: []diagnose.Severity{a.Severity}, Unforeseen: slices.Equal(a.Rules, []alert.Rule{alert.Blind})}
		m.queue, m.open[a.Subject()] = append(m.queue, v), v
		return true
	}
	id := v.Firing.ID // differs only if the engine lost its state
	v.Firing = new(*a)
	v.Firing.ID = id
	if a.Severity.Rank() <= v.severity().Rank() || !m.wants(a) {
		return false
	}
	if protocols[m.receiver.Kind].updates || v.Unforeseen {
		v.Owed = append(slices.Clip(v.Owed), a.Severity)
	} else {
		v.Owed = []diagnose.Severity{a.Severity}
	}
	v.rest = 0
	return true
}

func (m *mailbox) end(a alert.Alert) bool {
	v := m.open[a.Subject()]
	if v == nil {
		return false
	}
	a.ID = v.Firing.ID
	v.End = &a
	delete(m.open, a.Subject())
	return true
}

// endOrphans ends what the engine no longer knows of, as after the loss of its state, or it would fire for ever.
// It waits while the cluster has an alert of its own, since the engine may then be blind.
func (m *mailbox) endOrphans(result alert.Result) (ended bool) {
	if len(m.open) == 0 {
		return false
	}
	known := make(map[alert.Subject]bool, len(result.Alerts))
	for i := range result.Alerts {
		known[result.Alerts[i].Subject()] = true
	}
	for s, v := range m.open {
		if s.Cluster == result.Cluster && !known[s] && !known[alert.Subject{Cluster: s.Cluster}] {
			ended = m.end(v.Firing.End(time.Now(), alert.Unwatched,
				"Keepup lost track of this incident in a restart, and no longer finds it: "+v.Firing.Summary))
		}
	}
	return ended
}

// trim removes what is done, and the oldest of a backlog that is too long, which it counts.
func (m *mailbox) trim() (dropped int) {
	backlog := 0
	for _, v := range slices.Backward(m.queue) {
		if !v.done && !v.sending && v.End != nil && v.Told == 0 {
			backlog++
			v.done = backlog > maxBacklog
		}
	}
	m.queue = slices.DeleteFunc(m.queue, func(v *delivery) bool { return v.done })
	return max(0, backlog-maxBacklog)
}

// waiting counts the notifications that are due.
func (m *mailbox) waiting() (n int) {
	for _, v := range m.queue {
		if v.hasNews() {
			n++
		}
		if v.End != nil {
			n++
		}
	}
	return n
}
