package alert

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

// A cluster's incident may never end: a partition can stay offline for good. Receivers announce an open alert only
// once, so a fault that begins after people were told must be an incident of its own. This file keeps those.

// sighting is what is remembered of a symptom while the cluster's incident fires.
type sighting struct {
	Kind  symptomKind `json:"kind"`
	Since time.Time   `json:"since"`
	// Ended is the first sweep that looked for the symptom and did not find it. It is zero while the symptom lasts.
	Ended time.Time `json:"ended,omitzero"`
	// Incident is the id of the incident that stands for the symptom. It is empty until there is one.
	Incident string `json:"incident,omitempty"`
}

// advanceLater fires, keeps and ends the later incidents. A blind sweep says nothing of the symptoms that it does not list.
func (r *round) advanceLater(symptoms []symptom, blind bool) {
	if r.Own == nil || !r.Own.firing() {
		return
	}
	r.noteSymptoms(symptoms, blind)
	var untold []symptom
	for _, s := range symptoms {
		seen := r.Sightings[s.name]
		if seen.Incident == "" {
			seen.Incident = r.incidentThatExplains(seen)
		}
		if seen.Incident == "" {
			untold = append(untold, s)
		}
	}
	if severity, due := r.dueSeverity(untold); due {
		r.beginLater(untold, severity)
	}
	for _, i := range slices.Clone(r.Later) {
		own := slices.DeleteFunc(slices.Clone(symptoms), func(s symptom) bool { return r.Sightings[s.name].Incident != i.Alert.ID })
		r.advanceOneLater(i, own)
	}
}

func (r *round) noteSymptoms(symptoms []symptom, blind bool) {
	if r.Sightings == nil {
		r.Sightings = map[string]*sighting{}
	}
	present := make(map[string]bool, len(symptoms))
	for _, s := range symptoms {
		present[s.name] = true
		if r.Sightings[s.name] == nil {
			r.Sightings[s.name] = &sighting{Kind: s.kind, Since: s.since}
		}
	}
	for name, seen := range r.Sightings {
		if blind && !seen.Kind.blinds() {
			continue
		}
		keepSince(&seen.Ended, !present[name], r.Now)
		// While groups only drain, a fault that comes back is still the same incident. Beside another fault it is news.
		over := lasted(seen.Ended, r.Now, r.Policy.Hold+r.Policy.ClearHold) && len(symptoms) > 0 && !blind
		if over || !present[name] && seen.Incident == "" {
			delete(r.Sightings, name)
		}
	}
}

// incidentThatExplains returns the id of the incident that a symptom is part of, if any.
func (r *round) incidentThatExplains(s *sighting) string {
	if !s.Since.After(r.ToldAt) {
		return r.Own.Alert.ID
	}
	for _, i := range r.Later {
		if !s.Since.After(i.Alert.FiredAt) && (i.Alert.Severity == diagnose.Critical || s.Kind == groupUnknown) {
			return i.Alert.ID
		}
	}
	if s.Kind == unreachable {
		return ""
	}
	// One fault shows in stages: a broker that does not answer, then its partitions with no leader.
	for _, name := range slices.Sorted(maps.Keys(r.Sightings)) {
		before := r.Sightings[name]
		gaveWay := !before.Ended.IsZero() && s.Since.Sub(before.Ended) <= r.Policy.Hold
		if gaveWay && before.Incident != "" && before.Kind != groupUnknown {
			return before.Incident
		}
	}
	return ""
}

// dueSeverity reports whether symptoms that nobody has been told of have lasted long enough to alert.
func (r *round) dueSeverity(untold []symptom) (severity diagnose.Severity, due bool) {
	unknownGroups := 0
	for _, s := range untold {
		since := r.Sightings[s.name].Since
		if !lasted(since, r.Now, r.Policy.Hold) {
			continue
		}
		if s.kind != groupUnknown {
			return diagnose.Critical, true
		}
		unknownGroups++
		due = due || lasted(since, r.Now, s.struck[0].Policy.BlindHold)
	}
	if unknownGroups >= manyGroups && 2*unknownGroups > r.watched {
		return diagnose.Critical, true
	}
	// A graver symptom that is still in its hold will take these groups with it.
	return diagnose.Warning, due && untold[0].kind == groupUnknown
}

func (r *round) beginLater(symptoms []symptom, severity diagnose.Severity) {
	i := newIncident(Subject{Cluster: r.Cluster, Fault: r.unusedFaultName(symptoms[0].name)}, r.Now)
	i.Alert.Severity = severity
	i.Alert.Groups = groupsStruckBy(symptoms)
	for _, s := range symptoms {
		seen := r.Sightings[s.name]
		seen.Incident = i.Alert.ID
		if seen.Since.Before(i.Alert.Since) {
			i.Alert.Since = seen.Since
		}
	}
	r.Later = append(r.Later, i)
}

// unusedFaultName keeps two open incidents from having the same labels, which a receiver would merge.
func (r *round) unusedFaultName(symptom string) string {
	name := symptom
	for n := 2; slices.ContainsFunc(r.Later, func(i *incident) bool { return i.Alert.Fault == name }); n++ {
		name = fmt.Sprintf("%s (%d)", symptom, n)
	}
	return name
}

func (r *round) advanceOneLater(i *incident, symptoms []symptom) {
	was := i.Alert
	for _, s := range symptoms {
		if s.kind == partitionOffline {
			i.fire(r.Now, PartitionsOffline, was.Severity)
			i.Alert.Findings = []diagnose.Finding{*s.struck[0].fault(diagnose.PartitionOffline)}
		} else {
			i.fire(r.Now, Blind, was.Severity)
		}
	}
	if len(symptoms) > 0 {
		i.Alert.Summary = r.laterSummary(symptoms)
		if struck := groupsStruckBy(symptoms); len(struck) == 0 || len(was.Groups) == 0 {
			i.Alert.Groups = nil
		} else {
			i.Alert.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Groups, struck))))
		}
	}
	lasts := false
	for _, seen := range r.Sightings {
		lasts = lasts || seen.Incident == i.Alert.ID && seen.Ended.IsZero()
	}
	if i.settled(!lasts, r.Now, r.Policy.ClearHold) {
		r.endLater(i, Recovered, fmt.Sprintf("Cluster %s is over its later fault (%s). Its earlier incident is still open.", r.Cluster, i.Alert.Fault))
		return
	}
	r.publish(i, was)
	switch {
	case len(symptoms) > 0:
		r.standings[i.Alert.Subject()] = Confirmed
	case lasts:
		r.standings[i.Alert.Subject()] = Unconfirmed
	default:
		r.standings[i.Alert.Subject()] = Subsided
	}
}

func (r *round) laterSummary(symptoms []symptom) string {
	worst := symptoms[0]
	alike := slices.DeleteFunc(slices.Clone(symptoms), func(s symptom) bool { return s.kind != worst.kind })
	lead := "Cluster " + r.Cluster
	switch worst.kind {
	case unreachable, noGroupsShown:
		return clusterBlind(r.Cluster, worst.reason)
	case groupsMayBeHidden:
		return sentence(lead + " cannot be measured in full: " + worst.reason)
	case partitionOffline:
		return fmt.Sprintf("%s has a new fault: %s with no leader, such as %s, holding up %s.",
			lead, show.Count(len(alike), "partition"), worst.name, show.Count(len(groupsStruckBy(alike)), "group"))
	default:
		return sentence(fmt.Sprintf("%s has a new fault: %s cannot be measured, such as %s: %s",
			lead, show.Count(len(alike), "group"), worst.struck[0].name, worst.reason))
	}
}

func (r *round) endLater(i *incident, ending Ending, summary string) {
	r.end(i, ending, summary)
	r.Later = slices.DeleteFunc(r.Later, func(other *incident) bool { return other == i })
	maps.DeleteFunc(r.Sightings, func(_ string, seen *sighting) bool { return seen.Incident == i.Alert.ID })
}

// endAllLater ends the later incidents with the cluster's own.
func (r *round) endAllLater(ending Ending, summary string) {
	for _, i := range r.Later {
		r.end(i, ending, summary)
	}
	r.Later = nil
	r.Sightings = nil
	r.ToldAt = time.Time{}
}

// noteTold records that the cluster's own incident has just fired or risen, and so tells of all that is wrong now.
// An incident that an earlier release saved has no such time, and is taken to have told of what is wrong at the first sweep.
func (r *round) noteTold(i *incident, was Alert) {
	if i.firing() && (was.State != Firing || was.Severity != i.Alert.Severity || r.ToldAt.IsZero()) {
		r.ToldAt = r.Now
	}
}
