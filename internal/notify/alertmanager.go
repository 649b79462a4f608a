package notify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

const (
	alertmanagerBatch = 64
	// refreshEvery is how often trouble that is confirmed is posted again.
	refreshEvery = time.Minute
	// checkEvery is how often Alertmanager is asked about alerts whose trouble is not confirmed. It is short so that
	// another replica's end is seen before a restart of Alertmanager can hide it.
	checkEvery = 15 * time.Second
	// renewAfter is how long such an alert goes with no post from any replica before this one renews it.
	renewAfter = refreshEvery * 3 / 2
	// renewUnseenAfter is the same while Alertmanager fails to say what it has.
	renewUnseenAfter = time.Hour
)

// alertmanagerState is what a mailbox keeps for an Alertmanager. A time that is zero has come.
type alertmanagerState struct {
	refreshAt, checkAt, silencesAt time.Time
	// silences has the keys of the silences that it was given and may still have. It is replaced, never written to.
	silences     []string
	silenceError string
	// silencesStale says that the last try at the silences may succeed if it is repeated, so every round repeats it.
	silencesStale bool
	// clusterAlerts has, by cluster, the firing alerts that have no group: the cluster's own, and its later faults.
	// It has even those that were muted from the start and never posted.
	clusterAlerts map[string][]*alert.Alert
}

// alertmanagerRound is one pass of bringing an Alertmanager up to date: it reads what is there, and posts what differs.
type alertmanagerRound struct {
	*alertmanagerAPI
	m *mailbox
	// started is when this run of Alertmanager began, if it says.
	started string
	// firing is nil if the alerts could not be listed. Then unlisted says why.
	firing   listing
	unlisted *failure
	// refreshes are the deliveries with no news that are still to be posted in this round.
	refreshes []*delivery
}

func (d *Dispatcher) syncAlertmanager(ctx context.Context, m *mailbox) outcome {
	d.mu.Lock()
	now := time.Now()
	hasWork, dueAt := d.alertmanagerWorkLocked(m, now)
	r := &alertmanagerRound{alertmanagerAPI: &alertmanagerAPI{dispatcher: d, to: m.receiver}, m: m}
	hasAlerts := len(m.queue) > 0
	d.mu.Unlock()
	if !hasWork {
		return outcome{idle: true, dueAt: dueAt}
	}

	r.started, r.unlisted = r.alertmanagerAPI.started(ctx)
	// The silences come first: an alert that is posted under a silence that should be gone pages no one.
	d.syncSilences(ctx, m, r.alertmanagerAPI, r.unlisted)
	if hasAlerts && (r.unlisted == nil || r.unlisted.refused) {
		r.firing, r.unlisted = r.list(ctx)
	}
	refreshing := r.compare()
	failed := r.postAll(ctx)
	if failed != nil && refreshing {
		d.mu.Lock()
		m.alertmanager.refreshAt = time.Time{}
		d.mu.Unlock()
	}
	return outcome{failed: failed}
}

// alertmanagerWorkLocked reports whether a round is due, or else when one will be.
func (d *Dispatcher) alertmanagerWorkLocked(m *mailbox, now time.Time) (hasWork bool, dueAt time.Time) {
	turns, dueAt := m.ready(now)
	hasWork = len(turns) > 0
	await := func(at time.Time) {
		hasWork = hasWork || !at.After(now)
		dueAt = earliest(dueAt, at)
	}
	for _, v := range m.open {
		if v.Told == 0 {
			continue
		}
		await(m.alertmanager.refreshAt)
		if v.standing != alert.Confirmed && !v.AtAlertmanager.EndedElsewhere {
			await(m.alertmanager.checkAt)
		}
	}
	if d.hasSilencesLocked(m, now) {
		await(m.alertmanager.silencesAt)
	}
	return hasWork, dueAt
}

// compare finds the alerts that Alertmanager needs again, and reports whether this round is the regular refresh.
func (r *alertmanagerRound) compare() (refreshing bool) {
	d := r.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	state := &r.m.alertmanager
	refreshing = !state.refreshAt.After(now)
	if refreshing {
		state.refreshAt = now.Add(refreshEvery)
	}
	state.checkAt = now.Add(checkEvery)
	for _, v := range r.m.queue {
		if v.End != nil || v.Told == 0 {
			continue
		}
		before := v.AtAlertmanager
		if r.needsRefresh(v, refreshing, now) {
			r.refreshes = append(r.refreshes, v)
		}
		if before.HeldBy != v.AtAlertmanager.HeldBy || before.EndedElsewhere != v.AtAlertmanager.EndedElsewhere {
			signal(d.changed)
		}
	}
	return refreshing
}

// needsRefresh notes what the listing shows of an alert that Alertmanager was told of. Alertmanager believes
// whichever replica spoke last, so a replica must not post an old alert that another has seen to be over.
func (r *alertmanagerRound) needsRefresh(v *delivery, refreshing bool, now time.Time) bool {
	at := &v.AtAlertmanager
	confirmed := v.standing == alert.Confirmed
	if r.firing == nil {
		neverListed := r.unlisted != nil && r.unlisted.refused
		mayGoOn := confirmed || neverListed && v.standing == alert.Unconfirmed || now.Sub(v.sentAt) > renewUnseenAfter
		return refreshing && mayGoOn && !at.EndedElsewhere
	}
	listed := r.firing.find(v.Firing.Subject(), v.Owed[v.Told-1])
	if listed != nil {
		at.held(r.started)
		return confirmed && refreshing || listed.EndsAt.Before(r.leaseEnd().Add(-renewAfter))
	}
	restarted := at.HeldBy != "" && r.started != "" && at.HeldBy != r.started
	if !restarted {
		at.EndedElsewhere = true
	}
	return !at.EndedElsewhere && v.standing != alert.Subsided && !v.Firing.Muted
}

// postAll posts in batches until nothing is left, or Alertmanager cannot be reached.
func (r *alertmanagerRound) postAll(ctx context.Context) *failure {
	d := r.dispatcher
	posted := map[*delivery]bool{}
	for ctx.Err() == nil {
		notices := r.nextBatch(posted)
		if len(notices) == 0 {
			return nil
		}
		failed := r.postBatch(ctx, notices)
		if failed != nil && ctx.Err() != nil {
			return failed
		}
		d.mu.Lock()
		now := time.Now()
		d.settleLocked(r.m, notices, failed, now)
		if failed == nil {
			r.recordLocked(notices, now)
		}
		r.m.trim()
		d.mu.Unlock()
		if failed != nil && !failed.refused {
			return failed
		}
	}
	return nil
}

// nextBatch takes news before refreshes. It takes nothing once a mute has changed, so that its silence is not kept waiting.
func (r *alertmanagerRound) nextBatch(posted map[*delivery]bool) (notices []*notice) {
	d := r.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if d.hasSilencesLocked(r.m, now) && !r.m.alertmanager.silencesAt.After(now) && len(posted) > 0 {
		return nil
	}
	turns, _ := r.m.ready(now)
	for _, v := range r.refreshes {
		if v.due(Alertmanager) == nothing && v.End == nil {
			turns = append(turns, &turn{delivery: v, occasion: refreshed})
		}
	}
	for _, t := range turns {
		if posted[t.delivery] {
			continue
		}
		posted[t.delivery] = true
		if t.AtAlertmanager.EndSilenced && len(r.firing.of(t.Firing.Subject())) > 0 {
			t.done = true // another replica has begun the next incident, which the old end must not stop
			continue
		}
		n := r.m.pick(t, d.config.ExternalURL)
		n.reminders = t.AtAlertmanager.Reminders
		if t.occasion == unmuted {
			n.reminders = t.AtAlertmanager.withReminder(t.severity())
		}
		notices = append(notices, n)
		if len(notices) == alertmanagerBatch {
			break
		}
	}
	r.m.trim()
	return notices
}

func (r *alertmanagerRound) postBatch(ctx context.Context, notices []*notice) *failure {
	var alerts []postableAlert
	var ends []*notice
	for _, n := range notices {
		switch {
		case n.State == alert.Firing:
			alerts = append(alerts, r.postable(n, labelSets(n), r.leaseEnd())...)
		case r.firing == nil: // there will be no telling whether the end took
			alerts = append(alerts, r.postable(n, labelSets(n), longAgo)...)
		default:
			alerts = append(alerts, r.postable(n, r.setsToEnd(n), r.endTime(n.ResolvedAt))...)
			ends = append(ends, n)
		}
	}
	failed := r.post(ctx, alerts)
	if failed != nil || len(ends) == 0 {
		return failed
	}
	return r.confirmEnds(ctx, ends)
}

// setsToEnd adds what another replica posted for the same subject. That one may not live to end it.
func (r *alertmanagerRound) setsToEnd(n *notice) []labels {
	sets := labelSets(n)
	for _, a := range r.firing.of(n.Subject()) {
		if !slices.ContainsFunc(sets, func(set labels) bool { return maps.Equal(set, a.Labels) }) {
			sets = append(sets, a.Labels)
		}
	}
	return sets
}

// confirmEnds posts each end that did not take once more, dated long ago. Alertmanager answers 200 to an end that it
// merges away, and the date of an answer may be that of a proxy, with a clock as wrong as ours.
func (r *alertmanagerRound) confirmEnds(ctx context.Context, ends []*notice) *failure {
	firing, unlisted := r.list(ctx)
	if unlisted == nil {
		r.firing = firing
	}
	var again []postableAlert
	for _, n := range ends {
		if len(r.firing.of(n.Subject())) > 0 {
			again = append(again, r.postable(n, r.setsToEnd(n), longAgo)...)
		}
	}
	if len(again) == 0 {
		return nil
	}
	return r.post(ctx, again)
}

// recordLocked notes what Alertmanager has accepted.
func (r *alertmanagerRound) recordLocked(notices []*notice, now time.Time) {
	for _, n := range notices {
		v := n.of
		at := &v.AtAlertmanager
		if n.State == alert.Firing {
			at.held(cmp.Or(r.started, at.HeldBy))
			if n.occasion == unmuted {
				at.setReminders(n.reminders)
			}
			continue
		}
		at.repeatsEnd = false
		watched := slices.Contains(r.dispatcher.clusters, n.Cluster) // else no sweep will come to repeat the end
		at.EndSilenced = n.occasion == over && watched && r.dispatcher.muteSet.Covers(now, v.End)
		v.done = !at.EndSilenced
	}
}
