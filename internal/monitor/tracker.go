package monitor

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// longestAbsence bounds the memory spent on short-lived groups in a cluster whose errors never stop.
	longestAbsence = 24 * time.Hour
	// goneGrace is how long the memory of a group that seems deleted is kept: a broker that has just started lists none, without an error.
	goneGrace = 15 * time.Minute
)

// tracker holds a window for each group of one cluster. The zero value has none.
type tracker struct {
	mu     sync.Mutex
	groups map[string]*tracked
	untold map[string]lag.Footprint // what an earlier run saw, until the source has heard of it
}

// memory is what is stored of one group.
type memory struct {
	diagnose.Memory
	lag.Footprint
	Gone bool `json:"gone,omitempty"`
}

type tracked struct {
	window       *diagnose.Window
	since        time.Time // when the window began
	missingSince time.Time // zero while sweeps list the group
	gone         bool      // it is missing, and no error explains that
	footprint    lag.Footprint
	earlier      *earlierCause
	settings     config.Settings
	config       *config.Config // that the settings are from
}

// observation is what one snapshot came to.
type observation struct {
	groups []alert.Group // in the order of their names
	hidden []string      // known groups that the snapshot's errors may hide
	events []diagnose.Event
	// worthSaving says that a window has learnt something that should not wait for the next periodic save.
	worthSaving bool
}

func (t *tracker) observe(p plan, snapshot *lag.Snapshot) (seen observation) {
	slices.SortFunc(snapshot.Groups, func(a, b lag.Group) int { return cmp.Compare(a.Name, b.Name) })
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.groups
	t.groups = make(map[string]*tracked, len(snapshot.Groups))
	for _, measured := range snapshot.Groups { // a copy each, so that a window which keeps one does not keep all
		g := before[measured.Name]
		if g == nil {
			g, seen.worthSaving = &tracked{window: &diagnose.Window{}}, true
		}
		if g.since.IsZero() {
			g.since = snapshot.Time
		}
		if g.config != p.config {
			g.config, g.settings = p.config, p.config.For(p.Name, measured.Name)
		}
		seen.worthSaving = seen.worthSaving || g.gone || !g.footprint.Equal(measured.Footprint)
		t.groups[measured.Name], g.missingSince, g.gone, g.footprint = g, time.Time{}, false, measured.Footprint
		neverCommitted := g.window.Memory().LastCommit.IsZero()
		seen.events = append(seen.events, g.window.Observe(snapshot.Time, &measured)...)
		seen.worthSaving = seen.worthSaving || neverCommitted && !g.window.Memory().LastCommit.IsZero()
		report := new(g.window.Diagnose(g.settings.Limit))
		g.earlier = g.earlier.recall(report, p.config.RedactKeys)
		seen.groups = append(seen.groups, alert.Group{Report: report, Measured: &measured, Policy: g.settings.Policy})
	}
	seen.worthSaving = seen.worthSaving || slices.ContainsFunc(seen.events, func(e diagnose.Event) bool { return e.Kind == diagnose.Deployed })
	seen.hidden = t.keepMissing(before, p.WatchedGroups(), snapshot)
	return seen
}

// keepMissing carries over the groups that the snapshot lacks, for a while, and returns those that may still exist.
func (t *tracker) keepMissing(before map[string]*tracked, selected lag.Selector, snapshot *lag.Snapshot) (hidden []string) {
	explained := slices.ContainsFunc(snapshot.Errors, lag.Error.MayHideGroups)
	for name, g := range before {
		if t.groups[name] != nil || !selected.Matches(name) {
			continue
		}
		g.missingSince = cmp.Or(g.missingSince, snapshot.Time)
		if !explained && !g.gone {
			g.window, g.since, g.gone, g.footprint = diagnose.Resume(g.window.Memory()), time.Time{}, true, lag.Footprint{}
		}
		switch absence := snapshot.Time.Sub(g.missingSince); {
		case g.gone && absence < goneGrace:
			t.groups[name] = g
		case !g.gone && absence < longestAbsence:
			t.groups[name], hidden = g, append(hidden, name)
		}
	}
	return hidden
}

// watchedSince gives, for each matching group, when its window began: zero if it has not.
func (t *tracker) watchedSince(groups lag.Selector) map[string]time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	since := map[string]time.Time{}
	for name, g := range t.groups {
		if !g.gone && groups.Matches(name) {
			since[name] = g.since
		}
	}
	return since
}

// mark calls record under the lock, so that a sweep's version of an event, which has its cost, is recorded after this one.
func (t *tracker) mark(groups []string, mark Mark, record func([]diagnose.Event)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var events []diagnose.Event
	for _, name := range groups {
		if g := t.groups[name]; g != nil {
			event := g.window.Mark(mark.Time, mark.Text)
			event.Group = name // a window that was only resumed does not know it
			events = append(events, event)
		}
	}
	record(events)
}

func (t *tracker) memories() map[string]memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	memories := make(map[string]memory, len(t.groups))
	for name, g := range t.groups {
		memories[name] = memory{g.window.Memory(), g.footprint, g.gone}
	}
	return memories
}

// resume leaves alone a window that has already seen its group commit, as one may have when the disk was late.
func (t *tracker) resume(memories map[string]memory) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.groups == nil {
		t.groups = map[string]*tracked{}
	}
	t.untold = map[string]lag.Footprint{}
	for name, m := range memories {
		if g := t.groups[name]; g == nil || g.window.Memory().LastCommit.IsZero() && !m.LastCommit.IsZero() {
			t.groups[name] = &tracked{window: diagnose.Resume(m.Memory), footprint: m.Footprint, gone: m.Gone && g == nil}
		}
		if !m.Gone {
			t.untold[name] = m.Footprint
		}
	}
}

func (t *tracker) active(group string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.groups[group]
	return g != nil && g.window.Active()
}

// takeUntold returns, once, the groups that an earlier run saw.
func (t *tracker) takeUntold() map[string]lag.Footprint {
	t.mu.Lock()
	defer t.mu.Unlock()
	untold := t.untold
	t.untold = nil
	return untold
}
