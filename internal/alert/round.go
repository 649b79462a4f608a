package alert

import (
	"cmp"
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// round is the work of one sweep.
type round struct {
	Sweep
	*cluster
	mutes   mutes
	changed []Alert
	gap     string // why any group may be missing from the snapshot
	excused int    // groups whose trouble the cluster's incident stands for
}

func (r *round) run() {
	if r.Witness != "" && !r.selects(r.Witness) {
		r.Witness = ""
	}
	blindness := r.blindness()
	keepSince(&r.FailingSince, blindness != "", r.Now)
	readings := r.read(blindness)
	if blindness != "" {
		for _, g := range readings {
			r.coast(g)
		}
		r.goBlind(blindness)
		return
	}
	keepSince(&r.GapSince, r.gap != "", r.Now)
	for _, g := range readings {
		r.track(g)
	}
	struck := r.strike(readings)
	for _, g := range readings {
		r.advance(g)
	}
	r.advanceCluster(struck)
}

func (r *round) selects(group string) bool { return r.Selects == nil || r.Selects(group) }

// read judges the groups, and returns those that have an incident or need one.
func (r *round) read(blindness string) (readings []*reading) {
	seen := make(map[string]bool, len(r.Groups))
	if blindness == "" {
		r.Witness = ""
		for _, group := range r.Groups {
			name := nameOf(group)
			seen[name] = true
			i := r.Incidents[name]
			if group.Report.Inactive && !group.Policy.Named && (i == nil || !i.Active) {
				r.drop(name, Unwatched, noLongerNamed)
				continue
			}
			r.Witness = cmp.Or(r.Witness, name)
			g := reading{Group: group, name: name}
			if g.judge(r.Now, i); i != nil || g.trouble() != "" {
				readings = append(readings, new(g))
			}
		}
	}
	return append(readings, r.readMissing(seen, blindness)...)
}

// readMissing covers the groups that have an incident or an error, and no report.
// An error about one group casts no doubt on another, or one denied group would keep every alert open.
func (r *round) readMissing(seen map[string]bool, blindness string) (readings []*reading) {
	doubts := map[string]string{}
	for _, e := range r.Errors {
		switch {
		case e.Group != "" && !seen[e.Group] && blindness == "":
			doubts[e.Group] = e.Message
		case e.Group == "" && !e.Unmatched:
			r.gap = cmp.Or(r.gap, e.Message)
		}
	}
	for name := range r.Incidents {
		if !seen[name] {
			doubts[name] = cmp.Or(doubts[name], blindness, r.gap)
		}
	}
	for name, doubt := range doubts {
		if !r.selects(name) {
			r.drop(name, Unwatched, noLongerSelected)
			continue
		}
		g := &reading{Group: Group{Report: &diagnose.Report{}, Policy: r.Policy}, name: name, dark: doubt, missing: true}
		g.judge(r.Now, r.Incidents[name])
		readings = append(readings, g)
	}
	slices.SortFunc(readings, func(a, b *reading) int { return cmp.Compare(a.name, b.name) })
	return readings
}

// nameOf is never empty: Kafka allows such a group, but an alert with none is the cluster's.
func nameOf(g Group) string { return cmp.Or(g.Report.Group, `""`) }

// drop forgets a group's incident, and ends its alert if that had fired.
func (r *round) drop(group string, ending Ending, summary string) {
	if i := r.Incidents[group]; i != nil {
		delete(r.Incidents, group)
		r.end(i, ending, group+summary)
	}
}

func (r *round) end(i *incident, ending Ending, summary string) {
	if i.firing() {
		r.changed = append(r.changed, i.Alert.End(r.Now, ending, summary))
	}
}

// publish applies the mutes, and lists a firing alert if it differs from what it was.
func (r *round) publish(i *incident, was Alert) {
	a := &i.Alert
	a.Muted = r.mutes.silence(a)
	if i.firing() && (a.State != was.State || a.Severity != was.Severity || a.Muted != was.Muted ||
		!slices.Equal(a.Rules, was.Rules) || !slices.Equal(a.Groups, was.Groups)) {
		r.changed = append(r.changed, *a)
	}
}
