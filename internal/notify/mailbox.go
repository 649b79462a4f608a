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

// mailbox is one receiver and what it is owed.
type mailbox struct {
	receiver         Receiver
	clusters, groups lag.Selector
	queue            []*delivery                 // those of one subject are in the order of their incidents
	open             map[alert.Subject]*delivery // those of the queue that have not ended
	status           Status
	storm            storm
	alertmanager     alertmanagerState

	served                      bool
	wake, reconfigured, removed chan struct{}
}

func newMailbox() *mailbox {
	return &mailbox{
		open: map[alert.Subject]*delivery{}, wake: make(chan struct{}, 1), reconfigured: make(chan struct{}, 1), removed: make(chan struct{}),
		alertmanager: alertmanagerState{clusterAlerts: map[string][]*alert.Alert{}},
	}
}

func (m *mailbox) configure(r Receiver) {
	if r.URL != m.receiver.URL && m.served {
		signal(m.reconfigured)
	}
	m.receiver = r
	m.status.Name = r.Name
	m.clusters = lag.Select(r.Clusters...)
	m.groups = lag.Select(r.Groups...)
	for _, v := range m.queue {
		v.rest = 0
	}
	m.alertmanager.silencesAt = time.Time{}
	signal(m.wake)
}

func (m *mailbox) restore(deliveries []delivery) {
	m.queue = nil
	m.open = map[alert.Subject]*delivery{}
	ofClusters := map[string][]*alert.Alert{}
	for _, v := range deliveries {
		v.standing = alert.Subsided
		v.sentAt = time.Now()
		v.WasMuted = v.WasMuted || v.Firing.Muted
		m.queue = append(m.queue, &v)
		if v.End == nil && !v.IsSummary {
			m.open[v.Firing.Subject()] = &v
			if v.Firing.Group == "" {
				ofClusters[v.Firing.Cluster] = append(ofClusters[v.Firing.Cluster], v.Firing)
			}
		}
	}
	for cluster, alerts := range ofClusters {
		m.alertmanager.noteClusterAlerts(cluster, alerts)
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

// take reports whether the result changes what the receiver is owed.
func (m *mailbox) take(result alert.Result, mutes alert.MuteSet, now time.Time) (changed bool) {
	for _, a := range result.Changed {
		if a.State == alert.Resolved {
			changed = m.end(a) || changed
		}
	}
	var ofCluster []*alert.Alert
	for i := range result.Alerts {
		a := &result.Alerts[i]
		if a.State != alert.Firing {
			continue
		}
		changed = m.fire(a, result.Standings[a.Subject()], now) || changed
		if a.Group == "" {
			ofCluster = append(ofCluster, new(*a))
		}
	}
	changed = m.alertmanager.noteClusterAlerts(result.Cluster, ofCluster) || changed
	changed = m.endOrphans(result) || changed
	return m.reviewSilencedEnds(result.Cluster, mutes, now) || changed
}

func (m *mailbox) fire(a *alert.Alert, standing alert.Standing, now time.Time) (changed bool) {
	v := m.open[a.Subject()]
	if v == nil {
		if !m.wants(a) || standing == alert.Subsided {
			return false
		}
		v = &delivery{Firing: new(*a), Owed: []diagnose.Severity{a.Severity}, standing: standing, owedAt: now}
		m.queue = append(m.queue, v)
		m.open[a.Subject()] = v
		return true
	}
	wasDue := v.due(m.receiver.Kind)
	mutingChanged := a.Muted != v.Firing.Muted
	if standing == alert.Subsided {
		v.keepTrouble()
	}
	id := v.Firing.ID // differs only if the engine lost its state
	v.Firing = new(*a)
	v.Firing.ID = id
	v.WasMuted = v.WasMuted || a.Muted
	if standing != v.standing {
		v.standing = standing
		signal(m.wake) // Alertmanager is watched more closely while trouble is not confirmed
	}
	v.AtAlertmanager.follow(standing == alert.Confirmed && !a.Muted)
	rises := a.Severity.Rank() > v.severity().Rank() && m.wants(a)
	if rises {
		v.Owed = append(slices.Clip(v.Owed), a.Severity)
		v.rest = 0
	}
	changed = rises || mutingChanged || v.due(m.receiver.Kind) != wasDue
	if changed {
		v.owedAt = now
	}
	return changed
}

// applyMutes stops what is queued of the incidents that the mutes cover.
func (m *mailbox) applyMutes(mutes alert.MuteSet, now time.Time) {
	for _, v := range m.open {
		if !v.Firing.Muted && mutes.Covers(now, v.Firing) {
			v.mute()
		}
	}
	m.dropMutedPast(mutes, now)
	m.alertmanager.silencesAt = time.Time{}
	signal(m.wake)
}

// dropMutedPast forgets the muted incidents that are over and were never told, as if they had been muted all along.
func (m *mailbox) dropMutedPast(mutes alert.MuteSet, now time.Time) {
	m.queue = slices.DeleteFunc(m.queue, func(v *delivery) bool {
		return v.End != nil && v.Told == 0 && !v.Tried && !v.sending && mutes.Covers(now, v.End)
	})
}

func (m *mailbox) end(a alert.Alert) bool {
	v := m.open[a.Subject()]
	if v == nil {
		return false
	}
	a.ID = v.Firing.ID
	v.keepTrouble()
	v.End = &a
	delete(m.open, a.Subject())
	return true
}

// endOrphans ends what the engine no longer knows of, as after the loss of its state, or it would fire for ever.
// A group's incident waits while the cluster has an alert of its own, since the engine may then be blind.
// A later fault waits only until that alert fires, since it then tells of all that is wrong with the cluster.
func (m *mailbox) endOrphans(result alert.Result) (ended bool) {
	if len(m.open) == 0 {
		return false
	}
	states := make(map[alert.Subject]alert.State, len(result.Alerts))
	for i := range result.Alerts {
		states[result.Alerts[i].Subject()] = result.Alerts[i].State
	}
	own := states[alert.Subject{Cluster: result.Cluster}]
	for s, v := range m.open {
		if s.Cluster != result.Cluster || states[s] != "" {
			continue
		}
		switch {
		case own == "":
			ended = m.end(v.Firing.End(time.Now(), alert.Unwatched,
				"Keepup lost track of this incident in a restart, and no longer finds it: "+v.Firing.Summary))
		case own == alert.Firing && s.Fault != "":
			ended = m.end(v.Firing.End(time.Now(), alert.HandedOver,
				"Keepup lost track of this incident in a restart, and the cluster's own alert now stands for it: "+v.Firing.Summary))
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
		if v.due(m.receiver.Kind) != nothing {
			n++
		}
	}
	return n
}
