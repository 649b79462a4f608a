package alert

import "github.com/keepup-kafka/keepup/internal/diagnose"

// Standing is what one sweep showed of a firing alert's trouble. An alert outlasts its trouble by the clear hold, and
// outlasts missing data for ever, so that it fires does not mean that there is anything to page for.
type Standing int

// The standings.
const (
	// Confirmed trouble was seen at this sweep, at the alert's severity.
	Confirmed Standing = iota
	// Unconfirmed trouble may go on: it could not be measured, or only milder trouble was seen.
	Unconfirmed
	// Subsided trouble was looked for and not found. The alert is waiting to end.
	Subsided
)

// noteStandings records the standing of each firing alert, once the round has brought the incidents up to date.
func (r *round) noteStandings(readings, struck []*reading, blind bool) {
	r.standings = map[Subject]Standing{}
	for _, g := range readings {
		i := r.book(g)[g.name]
		if i != nil && i.firing() {
			r.standings[i.Alert.Subject()] = i.standingAt(g)
		}
	}
	if r.Own != nil && r.Own.firing() {
		r.standings[r.Own.Alert.Subject()] = r.clusterStanding(struck, blind)
	}
}

func (i *incident) standingAt(g *reading) Standing {
	standing := Subsided
	if g.dark != "" {
		standing = Unconfirmed
	}
	for _, c := range g.checks {
		if !i.fired(c.rule) {
			continue
		}
		if c.verdict == yes && c.severity == i.Alert.Severity {
			return Confirmed
		}
		// A forecast is unknown for a while after a restart. That is no sign of trouble in a group that is within its limit.
		inDoubt := c.verdict == unknown && (g.letters || g.Report.Status != diagnose.OK)
		if c.verdict == yes || inDoubt {
			standing = Unconfirmed
		}
	}
	return standing
}

func (r *round) clusterStanding(struck []*reading, blind bool) Standing {
	switch {
	case blind && lasted(r.FailingSince, r.Now, r.Policy.Hold):
		return Confirmed
	case r.grave:
		return Confirmed
	case len(struck) > 0 && r.Own.Alert.Severity == diagnose.Warning:
		return Confirmed
	case blind || len(struck) > 0 || r.gap != "" || r.excused > 0:
		return Unconfirmed
	default:
		return Subsided
	}
}
