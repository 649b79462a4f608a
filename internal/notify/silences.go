package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Each mute is kept as a silence in Alertmanager, where it holds for every replica. A replica expires only the silences
// that it once wanted itself, so it leaves alone those of people and those of the other replica's mutes.

const (
	silenceAuthor = "keepup"
	// configSilenceLease bounds the silence of a mute from the config, so that it does not outlive the monitor for ever.
	// It outlasts the lease of the alerts that it silences.
	configSilenceLease = alertmanagerLease + 2*time.Hour
	// clusterSilenceLease is short, since that silence would also hide the cluster's next incident.
	clusterSilenceLease = 5 * time.Minute
	silenceRetry        = 5 * time.Second
)

type matcher struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	IsRegex bool   `json:"isRegex"`
}

type silence struct {
	ID        string    `json:"id,omitempty"`
	Matchers  []matcher `json:"matchers"`
	StartsAt  time.Time `json:"startsAt"`
	EndsAt    time.Time `json:"endsAt"`
	CreatedBy string    `json:"createdBy"`
	Comment   string    `json:"comment"`
}

type listedSilence struct {
	silence
	Status struct {
		State string `json:"state"`
	} `json:"status"`
}

// wantedSilence has its end by our clock.
type wantedSilence struct {
	silence
	// slack is how much sooner an existing silence may end before it is extended.
	slack time.Duration
}

var silenceTag = regexp.MustCompile(`\[keepup mute ([\w-]+)\]$`)

// key is the same for the silences that two replicas make of one mute. It is empty for a silence that is not Keepup's.
func (s silence) key() string {
	tag := silenceTag.FindStringSubmatch(s.Comment)
	if tag == nil || s.CreatedBy != silenceAuthor {
		return ""
	}
	matchers := slices.SortedFunc(slices.Values(s.Matchers), func(a, b matcher) int { return cmp.Compare(a.Name, b.Name) })
	return tag[1] + "/" + shortHash(matchers)
}

func shortHash(value any) string {
	hash := sha256.Sum256(fmt.Append(nil, value))
	return fmt.Sprintf("%x", hash[:6])
}

func newSilence(origin, reason string, matchers []matcher, endsAt time.Time) silence {
	comment := strings.TrimSpace(line(reason) + " (Muted in Keepup: end it there.) [keepup mute " + origin + "]")
	// Alertmanager moves a start in the past up to its own present. A start by our clock could leave the silence pending.
	return silence{Matchers: matchers, StartsAt: longAgo, EndsAt: endsAt, CreatedBy: silenceAuthor, Comment: comment}
}

// silenceOfMute names the clusters in full, so that a mute of all touches no other monitor's alerts.
func silenceOfMute(mute alert.Mute, clusters []string, now time.Time) (s wantedSilence, coversAny bool) {
	selector := lag.Select(cmp.Or(mute.Cluster, "*"))
	clusters = slices.DeleteFunc(slices.Clone(clusters), func(name string) bool { return !selector.Matches(name) })
	if len(clusters) == 0 || mute.Expired(now) {
		return s, false
	}
	matchers := []matcher{{"alertname", allAlertNames, true}, clusterMatcher(clusters)}
	if !mute.OfAllGroups() {
		matchers = []matcher{{"alertname", groupAlertNames, true}, clusterMatcher(clusters), groupMatcher(mute.Group)}
	}
	origin := mute.ID
	endsAt := mute.Until
	slack := 5 * time.Second // the clocks are compared to about a second
	if mute.FromConfig {     // its id is its place in the file, which changes
		origin = "config-" + shortHash([]string{mute.Cluster, mute.Group, mute.Reason, mute.Until.UTC().String()})
		endsAt = earliest(mute.Until, now.Add(configSilenceLease))
	}
	if !endsAt.Equal(mute.Until) {
		slack = time.Hour
	}
	return wantedSilence{newSilence(origin, mute.Reason, matchers, endsAt), slack}, true
}

// silenceOfCluster is for a cluster's alert that is muted because each of its groups is. No matcher can say that.
// An empty fault matches only an alert with no such label, so the silence of a cluster's own alert hides no later fault.
func silenceOfCluster(a *alert.Alert, now time.Time) wantedSilence {
	matchers := []matcher{{"alertname", clusterAlertName, false}, clusterMatcher([]string{a.Cluster}), {"fault", asInJSON(a.Fault), false}}
	const reason = "Each group that this alert stands for is muted."
	return wantedSilence{newSilence("cluster-"+shortHash(a.ID), reason, matchers, now.Add(clusterSilenceLease)), clusterSilenceLease / 2}
}

func clusterMatcher(names []string) matcher {
	if len(names) == 1 {
		return matcher{"cluster", names[0], false}
	}
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, regexp.QuoteMeta(name))
	}
	return matcher{"cluster", "^(?:" + strings.Join(quoted, "|") + ")$", true}
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// groupMatcher matches what lag.Select does.
func groupMatcher(pattern string) matcher {
	pattern = asInJSON(pattern)
	if !strings.ContainsAny(pattern, "*?") {
		return matcher{"group", pattern, false}
	}
	return matcher{"group", "(?s)^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$", true}
}

// noteClusterAlerts keeps a cluster's firing alerts that have no group, and reports whether their silences must change.
func (s *alertmanagerState) noteClusterAlerts(cluster string, alerts []*alert.Alert) (changed bool) {
	changed = !slices.Equal(mutedFaults(s.clusterAlerts[cluster]), mutedFaults(alerts))
	s.clusterAlerts[cluster] = alerts
	if changed {
		s.silencesAt = time.Time{}
	}
	return changed
}

func mutedFaults(alerts []*alert.Alert) (faults []string) {
	for _, a := range alerts {
		if a.Muted {
			faults = append(faults, a.Fault)
		}
	}
	return faults
}

// hasSilencesLocked reports whether there is any silence to make, keep or expire, or an error to clear.
func (d *Dispatcher) hasSilencesLocked(m *mailbox, now time.Time) bool {
	inForce := slices.ContainsFunc(d.mutes, func(mute alert.Mute) bool { return !mute.Expired(now) })
	return inForce || len(m.alertmanager.silences) > 0 || m.alertmanager.silenceError != ""
}

// wantedSilencesLocked returns them by key.
func (d *Dispatcher) wantedSilencesLocked(m *mailbox, now time.Time) map[string]wantedSilence {
	wanted := map[string]wantedSilence{}
	for _, mute := range d.mutes {
		s, coversAny := silenceOfMute(mute, d.clusters, now)
		if coversAny {
			wanted[s.key()] = s
		}
	}
	for _, cluster := range d.clusters {
		if d.muteSet.Covers(now, &alert.Alert{Cluster: cluster}) {
			continue // the silence of the mute itself matches these alerts
		}
		for _, a := range m.alertmanager.clusterAlerts[cluster] {
			if d.muteSet.Covers(now, a) {
				s := silenceOfCluster(a, now)
				wanted[s.key()] = s
			}
		}
	}
	return wanted
}

// syncSilences makes Alertmanager's silences match the mutes, if it is time to. A failure is shown in the
// receiver's status, and stops no alert. lastCall is how the request just before this went.
func (d *Dispatcher) syncSilences(ctx context.Context, m *mailbox, api *alertmanagerAPI, lastCall *failure) {
	state := &m.alertmanager
	d.mu.Lock()
	now := time.Now()
	if !d.hasSilencesLocked(m, now) || state.silencesAt.After(now) && !state.silencesStale {
		d.mu.Unlock()
		return
	}
	wanted := d.wantedSilencesLocked(m, now)
	known := state.silences
	state.silencesAt = now.Add(refreshEvery)
	for _, s := range wanted {
		state.silencesAt = earliest(state.silencesAt, s.EndsAt)
	}
	d.mu.Unlock()

	var failed *failure
	switch {
	case len(wanted)+len(known) == 0:
	case lastCall != nil && lastCall.status == 0: // alerts must not wait for a second time-out
		failed = lastCall
	default:
		failed = d.reconcileSilences(ctx, m, api, wanted, known)
	}
	if ctx.Err() != nil {
		return
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	state.silencesStale = failed != nil && !failed.refused
	if failed == nil {
		state.silenceError = ""
		return
	}
	retryAt := time.Now().Add(silenceRetry)
	if state.silencesStale && state.silencesAt.After(retryAt) {
		state.silencesAt = retryAt
	}
	reason := "its silences cannot be set, so it may page for what is muted, or stay silent after a mute: " + failed.reason
	if reason != state.silenceError {
		d.log.Error("a receiver does not follow the mutes: let Keepup read and write /api/v2/silences", "receiver", m.receiver.Name, "error", reason)
	}
	state.silenceError = reason
	m.status.Failed++
}

// reconcileSilences goes on after a refusal, which may be of one silence only, and returns the last failure.
func (d *Dispatcher) reconcileSilences(ctx context.Context, m *mailbox, api *alertmanagerAPI, wanted map[string]wantedSilence, known []string) (last *failure) {
	existing, failed := api.listSilences(ctx)
	if failed != nil {
		return failed
	}
	// The keys are saved before the silences are made, so that none is forgotten in a crash.
	d.changeSilences(m, func(state *alertmanagerState) { state.remember(slices.Collect(maps.Keys(wanted))...) })

	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		failed := api.ensureSilence(ctx, wanted[key], existing[key])
		if failed != nil && !failed.refused {
			return failed
		}
		last = cmp.Or(failed, last)
	}
	for _, key := range known {
		if _, isWanted := wanted[key]; isWanted {
			continue
		}
		failed := api.expireSilences(ctx, existing[key])
		if failed == nil {
			d.changeSilences(m, func(state *alertmanagerState) { state.forget(key) })
		} else if !failed.refused {
			return failed
		}
		last = cmp.Or(failed, last)
	}
	return last
}

func (d *Dispatcher) changeSilences(m *mailbox, change func(*alertmanagerState)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := m.alertmanager.silences
	change(&m.alertmanager)
	if !slices.Equal(before, m.alertmanager.silences) {
		signal(d.changed)
	}
}

func (s *alertmanagerState) remember(keys ...string) {
	all := slices.Concat(s.silences, keys)
	slices.Sort(all)
	s.silences = slices.Compact(all)
}

func (s *alertmanagerState) forget(key string) {
	s.silences = slices.DeleteFunc(slices.Clone(s.silences), func(known string) bool { return known == key })
}

func (d *Dispatcher) warnOfSilencesLeft(receiver string, keys []string) {
	if len(keys) > 0 {
		d.log.Warn("a receiver left the config and keeps the silences of mutes until they run out: expire them by hand",
			"receiver", receiver, "silences", len(keys))
	}
}

// listSilences returns Keepup's silences that have not expired, by key, in the order of their ids.
func (api *alertmanagerAPI) listSilences(ctx context.Context) (map[string][]silence, *failure) {
	var all []listedSilence
	failed := api.call(ctx, call{method: http.MethodGet, path: "silences", answer: &all})
	if failed != nil {
		return nil, failed
	}
	slices.SortFunc(all, func(a, b listedSilence) int { return cmp.Compare(a.ID, b.ID) })
	ours := map[string][]silence{}
	for _, s := range all {
		key := s.key()
		if key != "" && s.Status.State != "expired" {
			ours[key] = append(ours[key], s.silence)
		}
	}
	return ours, nil
}

// ensureSilence leaves one silence that lasts long enough. Two replicas may each have made one, and both keep the first.
func (api *alertmanagerAPI) ensureSilence(ctx context.Context, want wantedSilence, existing []silence) *failure {
	s := want.silence
	s.EndsAt = s.EndsAt.Add(api.skew).UTC()
	if len(existing) > 0 {
		failed := api.expireSilences(ctx, existing[1:])
		if failed != nil || !existing[0].EndsAt.Before(s.EndsAt.Add(-want.slack)) {
			return failed
		}
		s.ID = existing[0].ID
		s.StartsAt = existing[0].StartsAt
	}
	return api.call(ctx, call{method: http.MethodPost, path: "silences", body: s})
}

func (api *alertmanagerAPI) expireSilences(ctx context.Context, silences []silence) *failure {
	for _, s := range silences {
		failed := api.call(ctx, call{method: http.MethodDelete, path: "silence/" + s.ID})
		if failed != nil {
			return failed
		}
	}
	return nil
}
