package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

const (
	// manyGroups that turn unknown together share a cause.
	manyGroups = 3
	// drainTime is the least time after a cluster's fault its incident stands for the groups that it left behind.
	drainTime = 15 * time.Minute
)

// cluster is all that is remembered of one cluster.
type cluster struct {
	Own       *incident `json:"incident,omitempty"`
	Incidents incidents `json:"groups"`
	Letters   incidents `json:"dead_letters,omitempty"`
	// Outage is when nothing could be measured, and Struck when single groups could not. Only a firing Own has them.
	Outage span            `json:"outage,omitzero"`
	Struck map[string]span `json:"struck"`
	// Witness is a group of the last snapshot. While it is selected, a snapshot with no groups is blind.
	Witness      string    `json:"witness,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	GapSince     time.Time `json:"gap_since,omitzero"`

	// Only a firing Own has these. ToldAt is when it fired or rose, and Later has the incidents of faults that began after that.
	ToldAt    time.Time            `json:"told_at,omitzero"`
	Later     []*incident          `json:"later_incidents,omitempty"`
	Sightings map[string]*sighting `json:"sightings,omitempty"`
}

// span runs from the first sweep that saw a fault to the latest.
type span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (s span) recent(now time.Time) bool { return now.Sub(s.To) <= drainTime }

// draining allows for groups that consume half as fast again as records arrive.
func (s span) draining(now time.Time) bool {
	return now.Sub(s.To) <= max(drainTime, 2*s.To.Sub(s.From))
}

// extend joins a fault to the one before, if groups may still be draining from that.
func (s span) extend(from, now time.Time) span {
	if s.draining(from) {
		from = s.From
	}
	return span{from, now}
}

func (c *cluster) alerts() []Alert {
	alerts := make([]Alert, 0, len(c.Incidents)+1)
	if c.Own != nil {
		alerts = append(alerts, c.Own.Alert)
	}
	for _, i := range c.Later {
		alerts = append(alerts, i.Alert)
	}
	for _, book := range []incidents{c.Incidents, c.Letters} {
		for _, name := range slices.Sorted(maps.Keys(book)) {
			if i := book[name]; !i.Covered {
				alerts = append(alerts, i.Alert)
			}
		}
	}
	if len(c.Letters) > 0 {
		return sortedByGroup(alerts)
	}
	return alerts
}

// blindness says why the sweep saw nothing, if it did.
func (r *round) blindness() string {
	if r.Failure == "" && len(r.Groups) == 0 && r.Witness != "" {
		return noGroups
	}
	return r.Failure
}

// own returns the cluster's incident, and begins one if there is none.
func (r *round) own(since time.Time) *incident {
	if r.Own == nil {
		r.Own = newIncident(Subject{Cluster: r.Cluster}, r.Now)
		r.Own.join(Blind, diagnose.Critical)
	}
	if !r.Own.firing() && since.Before(r.Own.Alert.Since) {
		r.Own.Alert.Since = since
	}
	return r.Own
}

func (r *round) goBlind(reason string) {
	i := r.own(r.FailingSince)
	was := i.Alert
	i.calmSince, i.Alert.Summary = time.Time{}, clusterBlind(r.Cluster, reason)
	if lasted(r.FailingSince, r.Now, r.Policy.Hold) {
		i.fire(r.Now, Blind, diagnose.Critical)
		r.Outage, i.Alert.Groups = r.Outage.extend(r.FailingSince, r.Now), nil
	}
	r.noteTold(i, was)
	r.publish(i, was)
}

// strike returns the groups that are unknown for a cause that they share, and notes them.
func (r *round) strike(readings []*reading) (struck []*reading) {
	offline, due := false, false
	for _, g := range readings {
		i := r.book(g)[g.name]
		if !i.held(Blind, r.Now, r.Policy.Hold) || g.unreadByGroup {
			continue
		}
		leaderless := g.fault(diagnose.PartitionOffline) != nil
		offline = offline || leaderless
		if leaderless || !i.fired(Blind) {
			struck, due = append(struck, g), due || i.held(Blind, r.Now, g.Policy.BlindHold)
		}
	}
	many := len(struck) >= manyGroups || len(struck) > 1 && len(struck) == r.watched
	r.grave = offline || lasted(r.GapSince, r.Now, r.Policy.Hold) || many && 2*len(struck) > r.watched
	if !r.grave && (!many || !due) {
		return nil
	}
	for _, g := range struck {
		r.Struck[g.name] = r.Struck[g.name].extend(r.Incidents[g.name].TrueSince[Blind], r.Now)
	}
	return struck
}

// excuses reports whether the cluster's incident stands for a group's rule.
func (r *round) excuses(i *incident, g *reading, rule Rule) bool {
	explains := func(lasts func(span, time.Time) bool) bool {
		return slices.ContainsFunc([]span{r.Outage, r.Struck[g.name]}, func(fault span) bool {
			return lasts(fault, r.Now) && i.follows(rule, fault.From)
		})
	}
	if rule == Blind {
		return explains(span.recent)
	}
	return (r.grave || r.paging()) && !i.fired(rule) && explains(span.draining) && !lasted(i.OwnCauseSince, r.Now, g.Policy.Hold)
}

func (c *cluster) paging() bool {
	return c.Own != nil && c.Own.firing() && c.Own.Alert.Severity == diagnose.Critical
}

// advanceCluster fires, keeps or ends the cluster's alert after a sweep that saw something.
func (r *round) advanceCluster(struck []*reading) {
	faulty := len(struck) > 0 || r.gap != ""
	if !faulty && (r.Own == nil || !r.Own.firing()) {
		r.Own = nil
		return
	}
	since := cmp.Or(r.GapSince, r.Now)
	for _, g := range struck {
		if from := r.Struck[g.name].From; from.Before(since) {
			since = from
		}
	}
	i := r.own(since)
	was := i.Alert
	if lasted(r.GapSince, r.Now, r.Policy.Hold) {
		i.fire(r.Now, Blind, diagnose.Critical)
	}
	severity := diagnose.Warning
	if r.grave {
		severity = diagnose.Critical
	}
	for _, g := range struck {
		if f := g.fault(diagnose.PartitionOffline); f != nil {
			i.fire(r.Now, PartitionsOffline, diagnose.Critical)
			i.Alert.Findings = []diagnose.Finding{*f}
		} else {
			i.fire(r.Now, Blind, severity)
		}
	}
	if r.Outage.To.IsZero() && len(r.Struck) != len(was.Groups) {
		i.Alert.Groups = slices.Sorted(maps.Keys(r.Struck))
	}
	// A few groups may stay unknown for good. They must not keep an outage open, or the next would page no one.
	outlasted := r.paging() && !r.grave && r.gap == "" && len(struck) > 0 && r.draining == 0
	if i.settled(outlasted || !faulty && r.excused == 0, r.Now, r.Policy.ClearHold) {
		ending, summary := r.clusterFarewell(len(struck))
		r.endAllLater(ending, summary)
		r.end(i, ending, summary)
		r.Own, r.Outage, r.Struck = nil, span{}, map[string]span{}
		return
	}
	i.Alert.Summary = r.clusterSummary(struck)
	r.noteTold(i, was)
	r.publish(i, was)
}
