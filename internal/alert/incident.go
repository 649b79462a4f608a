package alert

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// incident is an alert that is pending or firing, and the clocks behind it.
type incident struct {
	// Alert's slices are shared with those handed out: replace them, never write to them.
	Alert Alert `json:"alert"`
	// TrueSince has each rule that was true when it was last known.
	TrueSince map[Rule]time.Time `json:"true_since"`
	// LastTrouble is the last summary that had something measured to tell.
	LastTrouble string `json:"last_trouble,omitempty"`
	// Announced is the diagnosis that the alert fired or rose with, once another cause has taken its place.
	Announced []diagnose.Finding `json:"announced,omitempty"`
	// Late is the worst partition of the last sweep at which the group was over its limit.
	Late diagnose.Partition `json:"late,omitzero"`
	// LateTopicID and LateCommit are that partition's at that sweep.
	LateTopicID string `json:"late_topic_id,omitempty"`
	LateCommit  *int64 `json:"late_commit,omitempty"`
	// Holding lists the dead-letter topics that were last known to have some of the group's outstanding.
	Holding []string `json:"holding,omitempty"`
	// Active says that the group needed no name in the config to alert.
	Active        bool      `json:"active,omitempty"`
	OwnCauseSince time.Time `json:"own_cause_since,omitzero"`
	// Covered says that the cluster's incident stands for this one, which is pending.
	Covered bool `json:"covered,omitempty"`

	calmSince time.Time // not stored: nothing is seen during a restart
}

// incidents are by group.
type incidents map[string]*incident

func newIncident(of Subject, now time.Time) *incident {
	id := fnv.New64a()
	fmt.Fprintf(id, "%q %q %d", of.Cluster, of.Group, now.UnixNano())
	if of.DeadLetters {
		fmt.Fprint(id, DeadLetters)
	}
	fmt.Fprint(id, of.Fault)
	return &incident{TrueSince: map[Rule]time.Time{}, Alert: Alert{
		ID: hex.EncodeToString(id.Sum(nil)), Cluster: of.Cluster, Group: of.Group, Fault: of.Fault, State: Pending, Since: now,
		Rules: []Rule{}, Findings: []diagnose.Finding{},
	}}
}

func (i *incident) firing() bool { return i.Alert.State == Firing }

func (i *incident) fired(rule Rule) bool { return i.firing() && slices.Contains(i.Alert.Rules, rule) }

// held reports whether a rule has been true for a time.
func (i *incident) held(rule Rule, now time.Time, hold time.Duration) bool {
	return lasted(i.TrueSince[rule], now, hold)
}

// join adds a rule to the alert. Severity only rises.
func (i *incident) join(rule Rule, severity diagnose.Severity) {
	a := &i.Alert
	if severity.Rank() > a.Severity.Rank() {
		a.Severity = severity
	}
	if !slices.Contains(a.Rules, rule) {
		a.Rules = slices.DeleteFunc(slices.Clone(byGravity), func(r Rule) bool { return r != rule && !slices.Contains(a.Rules, r) })
	}
}

// fire joins a rule that has held. What a pending alert was waiting for has not fired, and is dropped.
func (i *incident) fire(now time.Time, rule Rule, severity diagnose.Severity) {
	if !i.firing() {
		i.Alert.State, i.Alert.FiredAt, i.Alert.Rules, i.Alert.Severity = Firing, now, nil, ""
	}
	i.join(rule, severity)
}

// keepAnnounced sets aside the cause that people were told of. A drain shows causes of its own.
func (i *incident) keepAnnounced(was Alert) {
	switch a := &i.Alert; {
	case was.State != Firing || was.Severity != a.Severity:
		i.Announced = nil
	case i.Announced == nil && len(was.Findings) > 0 && was.Findings[0].Cause != a.Findings[0].Cause:
		i.Announced = was.Findings
	}
}

// settled reports whether all has been calm for a time.
func (i *incident) settled(calm bool, now time.Time, hold time.Duration) bool {
	keepSince(&i.calmSince, calm, now)
	return lasted(i.calmSince, now, hold)
}

// keepSince starts a clock when something becomes true, and stops it when that is false.
func keepSince(since *time.Time, isTrue bool, now time.Time) {
	if !isTrue {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
}

func lasted(since, now time.Time, hold time.Duration) bool {
	return !since.IsZero() && now.Sub(since) >= hold
}

// End returns the alert as resolved.
func (a Alert) End(now time.Time, ending Ending, summary string) Alert {
	a.State, a.Ending, a.Summary, a.ResolvedAt = Resolved, ending, summary, now.UTC()
	if now.Before(a.FiredAt) { // the clock was set back
		a.ResolvedAt = a.FiredAt
	}
	if ending != Recovered {
		a.LagSeconds = nil
	}
	return a
}

// Unmeasured returns the alert with no lag that could pass for a current one.
func (a Alert) Unmeasured(reason string) Alert {
	if a.LagSeconds != nil {
		a.LagSeconds, a.Summary = nil, cannotMeasure(a.Group, reason, a.Summary)
	}
	return a
}

func sortedByGroup(alerts []Alert) []Alert {
	slices.SortStableFunc(alerts, func(a, b Alert) int { return cmp.Compare(a.Group, b.Group) })
	return alerts
}
