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

// longestAbsence bounds the memory spent on short-lived groups in a cluster whose errors never stop.
const longestAbsence = 24 * time.Hour

// tracker holds a window for each group of one cluster. The zero value has none.
type tracker struct {
	mu     sync.Mutex
	groups map[string]*tracked
}

type tracked struct {
	window   *diagnose.Window
	lastSeen time.Time
	settings config.Settings
	config   *config.Config // that the settings are from
}

// observation is what one snapshot came to.
type observation struct {
	groups []alert.Group // in the order of their names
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
		if g.config != p.config {
			g.config, g.settings = p.config, p.config.For(p.Name, measured.Name)
		}
		t.groups[measured.Name], g.lastSeen = g, snapshot.Time
		neverCommitted := g.window.Memory().LastCommit.IsZero()
		seen.events = append(seen.events, g.window.Observe(snapshot.Time, &measured)...)
		seen.worthSaving = seen.worthSaving || neverCommitted && !g.window.Memory().LastCommit.IsZero()
		seen.groups = append(seen.groups, alert.Group{Report: new(g.window.Diagnose(g.settings.Limit)), Measured: &measured, Policy: g.settings.Policy})
	}
	seen.worthSaving = seen.worthSaving || slices.ContainsFunc(seen.events, func(e diagnose.Event) bool { return e.Kind == diagnose.Deployed })

	if slices.ContainsFunc(snapshot.Errors, mayHideGroups) {
		selected := lag.Select(p.Groups...)
		for name, g := range before {
			if snapshot.Time.Sub(g.lastSeen) < longestAbsence && selected.Matches(name) {
				t.groups[name] = g
			}
		}
	}
	return seen
}

func mayHideGroups(e lag.Error) bool { return e.Group == "" && !e.Unmatched }

func (t *tracker) mark(groups lag.Selector, at time.Time, text string) (events []diagnose.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, g := range t.groups {
		if groups.Matches(name) {
			event := g.window.Mark(at, text)
			event.Group = name // a window that was only resumed does not know it
			events = append(events, event)
		}
	}
	slices.SortFunc(events, func(a, b diagnose.Event) int { return cmp.Compare(a.Group, b.Group) })
	return events
}

func (t *tracker) memories() map[string]diagnose.Memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	memories := make(map[string]diagnose.Memory, len(t.groups))
	for name, g := range t.groups {
		memories[name] = g.window.Memory()
	}
	return memories
}

// resume leaves alone a window that has already seen its group commit, as one may have when the disk was late.
func (t *tracker) resume(memories map[string]diagnose.Memory) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.groups == nil {
		t.groups = map[string]*tracked{}
	}
	for name, memory := range memories {
		if g := t.groups[name]; g == nil || g.window.Memory().LastCommit.IsZero() && !memory.LastCommit.IsZero() {
			t.groups[name] = &tracked{window: diagnose.Resume(memory), lastSeen: time.Now()}
		}
	}
}
