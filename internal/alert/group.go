package alert

import (
	"cmp"
	"slices"
	"time"
)

// track winds a group's clocks. What is unknown leaves them running.
func (r *round) track(g *reading) {
	i := r.book(g)[g.name]
	if i == nil {
		i = newIncident(Subject{Cluster: r.Cluster, Group: g.name, DeadLetters: g.letters}, r.Now)
		r.book(g)[g.name] = i
	}
	for _, c := range g.checks {
		switch c.verdict {
		case yes:
			i.TrueSince[c.rule] = cmp.Or(i.TrueSince[c.rule], r.Now)
		case no, off:
			delete(i.TrueSince, c.rule)
		}
	}
	if g.missing {
		return
	}
	// A group that cannot be described does not look inactive, even if it was given up long ago.
	i.Active = i.Active || !g.Report.Inactive && g.Report.Members != nil
	keepSince(&i.OwnCauseSince, g.ownCause(), r.Now)
	if g.trouble() == OverLimit {
		i.Late = g.latest()
		p := g.measured(i.Late)
		i.LateTopicID, i.LateCommit = topicID(p), p.Committed
	}
	if g.trouble() == DeadLetters {
		i.Holding = append(g.holding(i.Holding), g.unlisted(i.Holding)...)
	}
}

// coast takes a group through a sweep that saw nothing.
func (r *round) coast(g *reading) {
	i := r.book(g)[g.name]
	was := i.Alert
	i.calmSince = time.Time{}
	i.describe(g)
	r.publish(i, was)
}

// advance fires, keeps or ends a group's alert.
func (r *round) advance(g *reading) {
	i := r.book(g)[g.name]
	was := i.Alert
	calm, excused, draining := len(i.TrueSince) == 0, false, false
	var waiting []check
	for _, c := range g.checks {
		switch {
		case i.TrueSince[c.rule].IsZero():
			calm = calm && (c.verdict != unknown || !slices.Contains(was.Rules, c.rule))
		case r.excuses(i, g, c.rule):
			excused, draining = true, draining || c.rule != Blind
		case c.verdict == yes && r.due(i, g, c.rule):
			i.fire(r.Now, c.rule, c.severity)
		default:
			waiting = append(waiting, c)
		}
	}
	if excused {
		r.excused++
	}
	if draining {
		r.draining++
	}
	i.Covered = !i.firing() && len(waiting) == 0
	i.describe(g)
	i.keepAnnounced(was)
	switch {
	case !i.firing() && len(i.TrueSince) == 0:
		delete(r.book(g), g.name)
		return
	case !i.firing():
		i.Alert.Rules, i.Alert.Severity = []Rule{}, ""
		for _, c := range waiting {
			i.join(c.rule, c.severity)
		}
	case i.settled(calm, r.Now, g.Policy.ClearHold):
		ending, summary := i.farewell(g)
		if ending == Gone && i.Late.Topic != "" && r.SelectsTopic != nil && !r.SelectsTopic(i.Late.Topic) {
			ending, summary = Unwatched, " was late in "+i.Late.Topic+topicUnselected
		}
		r.drop(g, ending, summary)
		return
	}
	r.publish(i, was)
}

// due reports whether a true rule has held. None fires while it may yet turn out to be the cluster's.
func (r *round) due(i *incident, g *reading, rule Rule) bool {
	hold := g.Policy.Hold
	if rule == Blind {
		hold = g.Policy.BlindHold
	}
	undecided := g.dark != "" && !i.held(Blind, r.Now, r.Policy.Hold) && i.follows(rule, i.TrueSince[Blind])
	return i.held(rule, r.Now, hold) && !undecided
}

// follows reports whether a fault of the cluster that began at a time can explain a rule.
func (i *incident) follows(rule Rule, fault time.Time) bool {
	before := func(rule Rule) bool { return !i.TrueSince[rule].IsZero() && i.TrueSince[rule].Before(fault) }
	if rule == Blind {
		return !before(Blind)
	}
	return slices.Contains(lagRules, rule) && !slices.ContainsFunc(lagRules, before)
}
