package diagnose

import (
	"maps"
	"slices"
	"time"
)

const (
	// deployWatch is how long a deploy answers for the lag: a marker often comes minutes before the first restart.
	deployWatch = 10 * minute
	// deployGivenUp is when a lag that never recovered stops being counted.
	deployGivenUp = 24 * hour
	maxDeploys    = 16
	// versionLinger covers a rolling deploy, in which the old version comes and goes as partitions move.
	versionLinger = minute
)

// deploy is a marker whose cost is being counted.
type deploy struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
	// Usual is the lag at or under which the group counts as recovered.
	Usual float64 `json:"usual_lag_seconds"`
	// The numbers in Cost are replaced and never written to, so events may share them.
	Cost Cost `json:"cost"`
}

// Mark records a deploy. Observe gives the event again as its cost becomes known.
func (w *Window) Mark(at time.Time, text string) Event {
	const margin, slack, usualIfUnseen = 1.25, 2, 10
	d := &deploy{At: at, Text: text, Usual: usualIfUnseen}
	if peak, seen := w.peakLag(seconds(at)-2*minute, seconds(at)); seen {
		d.Usual = peak*margin + slack
	}
	for _, p := range w.outline {
		if p.at >= seconds(at) && !d.over(p.at) {
			d.count(p)
		}
	}
	// What comes after a later deploy is not the fault of one that the group had got over.
	w.deploys = slices.DeleteFunc(w.deploys, func(old *deploy) bool {
		return old.At.Equal(at) && old.Text == text || old.Cost.RecoverSeconds != nil && at.Sub(old.At) > upheavalGap*time.Second
	})
	w.deploys = append(w.deploys[max(0, len(w.deploys)+1-maxDeploys):], d)
	return w.deployEvent(d)
}

// count adds one sweep to the cost, and reports whether that changed it.
func (d *deploy) count(p point) bool {
	before := d.Cost
	if (p.complete || p.lag > 0) && p.lag > valueOr(d.Cost.PeakLagSeconds, -1) {
		d.Cost.PeakLagSeconds = new(p.lag)
	}
	switch {
	case p.lag > d.Usual:
		d.Cost.RecoverSeconds = nil
	case d.Cost.RecoverSeconds != nil || !p.complete:
	case *d.Cost.PeakLagSeconds > d.Usual:
		d.Cost.RecoverSeconds = new(round(p.at - seconds(d.At)))
	default:
		d.Cost.RecoverSeconds = new(0.0)
	}
	return d.Cost != before
}

func (d *deploy) over(now float64) bool {
	age := now - seconds(d.At)
	return age > deployGivenUp || d.Cost.RecoverSeconds != nil && age > deployWatch
}

func (w *Window) deployEvent(d *deploy) Event {
	e := Event{Kind: Deployed, Time: d.At, Subject: d.Text, Text: d.Text, Cost: new(d.Cost)}
	if w.group != nil {
		e.Group = w.group.Name
	}
	return e
}

func (w *Window) deployEvents() (events []Event) {
	w.deploys = slices.DeleteFunc(w.deploys, func(d *deploy) bool { return d.over(w.now) })
	for _, d := range w.deploys {
		if w.now >= seconds(d.At) && d.count(w.outline[len(w.outline)-1]) {
			events = append(events, w.deployEvent(d))
		}
	}
	for _, version := range w.newVersions() {
		// The new version's first commit follows the restart, and so does not show when the deploy began.
		began := w.time
		if since := w.now - w.roster.upheavalSince; since < upheavalGap {
			began = began.Add(-time.Duration(since * float64(time.Second)).Round(time.Millisecond))
		}
		events = append(events, w.Mark(began, "version "+version))
	}
	return events
}

// newVersions returns the versions of the application that have just appeared in our library's notes.
func (w *Window) newVersions() (appeared []string) {
	known, seen := len(w.versions) > 0, false
	for p := range w.partitions {
		note := noteOf(p)
		if note == nil || note.AppVersion == "" || known && w.now-seconds(note.WrittenAt) > noteFreshFor {
			continue
		}
		if _, old := w.versions[note.AppVersion]; !old && known {
			appeared = append(appeared, note.AppVersion)
		}
		if w.versions == nil {
			w.versions = map[string]float64{}
		}
		w.versions[note.AppVersion], seen = w.now, true
	}
	if seen {
		maps.DeleteFunc(w.versions, func(_ string, at float64) bool { return w.now-at > versionLinger })
	}
	return appeared
}

// deployNear returns the latest deploy from shortly before a time until now.
func (w *Window) deployNear(at float64) *deploy {
	for _, d := range slices.Backward(w.deploys) {
		if seconds(d.At) > at-deployWatch {
			return d
		}
	}
	return nil
}
