package alert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// round is the work of one sweep.
type round struct {
	Sweep
	*cluster
	mutes   MuteSet
	changed []Alert
	gap     string // why any group may be missing from the snapshot
	watched int    // groups that may alert
	grave   bool   // the brokers are at fault, or most groups cannot be measured
	// These count the groups whose trouble the cluster's incident stands for, and those of them that are late.
	excused, draining int

	standings map[Subject]Standing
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
		r.noteStandings(readings, nil, true)
		r.advanceLater([]symptom{r.blindSymptom(blindness)}, true)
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
	r.noteStandings(readings, struck, false)
	r.advanceLater(r.symptoms(readings, struck), false)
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
			for _, letters := range []bool{false, true} {
				g := reading{Group: group, name: name, letters: letters}
				i := r.book(&g)[name]
				if group.Report.Inactive && !group.Policy.Named && (i == nil || !i.Active) {
					r.drop(&g, Unwatched, notNamed)
					continue
				}
				if !letters {
					r.Witness = cmp.Or(r.Witness, name)
					r.watched++
				}
				if g.judge(r.Now, i); i != nil || g.trouble() != "" {
					readings = append(readings, new(g))
				}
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
		case e.MayHideGroups():
			r.gap = cmp.Or(r.gap, e.Message)
		}
	}
	r.watched += len(doubts)
	for _, book := range []incidents{r.Incidents, r.Letters} {
		for name := range book {
			if !seen[name] {
				doubts[name] = cmp.Or(doubts[name], blindness, r.gap)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doubts)) {
		for _, letters := range []bool{false, true} {
			g := &reading{Group: Group{Report: &diagnose.Report{}, Policy: r.Policy}, name: name, letters: letters, dark: doubts[name], missing: true}
			i := r.book(g)[name]
			if !r.selects(name) {
				r.drop(g, Unwatched, noLongerSelected)
			} else if g.judge(r.Now, i); i != nil || g.trouble() != "" && blindness == "" {
				readings = append(readings, g)
			}
		}
	}
	return readings
}

// book is where a reading's incident is kept.
func (r *round) book(g *reading) incidents {
	if g.letters {
		return r.Letters
	}
	return r.Incidents
}

// nameOf is never empty: Kafka allows such a group, but an alert with none is the cluster's.
func nameOf(g Group) string { return cmp.Or(g.Report.Group, `""`) }

// drop forgets a group's incident, and ends its alert if that had fired.
func (r *round) drop(g *reading, ending Ending, summary string) {
	if i := r.book(g)[g.name]; i != nil {
		delete(r.book(g), g.name)
		r.end(i, ending, g.name+summary)
	}
}

func (r *round) end(i *incident, ending Ending, summary string) {
	if !i.firing() {
		return
	}
	a := i.Alert.End(r.Now, ending, summary)
	if i.Announced != nil {
		a.Findings = i.Announced
	}
	r.changed = append(r.changed, a)
}

// publish applies the mutes, and lists a firing alert if it differs from what it was.
func (r *round) publish(i *incident, was Alert) {
	a := &i.Alert
	a.Muted = r.mutes.Covers(r.Now, a)
	if i.firing() && (a.State != was.State || a.Severity != was.Severity || a.Muted != was.Muted ||
		!slices.Equal(a.Rules, was.Rules) || !slices.Equal(a.Groups, was.Groups)) {
		r.changed = append(r.changed, *a)
	}
}
