package diagnose

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Window is the recent past of one group. The zero value is empty. One goroutine may use it at a time.
type Window struct{}

// Memory is the little that a window must keep across a restart. It is stored as JSON.
type Memory struct {
	LastCommit time.Time `json:"last_commit,omitzero"`
}

// Resume returns an empty window that remembers what an earlier one knew.
func Resume(Memory) *Window { return &Window{} }

// Memory returns what Resume needs.
func (w *Window) Memory() Memory { return Memory{} }

// Observe adds the group as a detailed sweep saw it, and returns the events that are new or have changed.
// It keeps the group until the next call, and does not change it.
func (w *Window) Observe(now time.Time, g *lag.Group) []Event { return nil }

// Mark records a deploy. Observe gives the event again as its cost becomes known.
func (w *Window) Mark(at time.Time, text string) Event { return Event{} }

// Diagnose reports on the group as it was last observed. The report shares no memory with the window.
func (w *Window) Diagnose(limit time.Duration) Report { return Report{} }
