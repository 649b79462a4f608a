package history

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// Event is an event with its cluster.
type Event struct {
	Cluster string `json:"cluster"`
	diagnose.Event
}

// EventList has the latest event first.
type EventList struct {
	Events []Event `json:"events"`
	// Truncated says that there are earlier ones past the limit.
	Truncated bool `json:"truncated"`
}

// SaveEvents stores events that come between sweeps, such as a deploy marker.
func (s *Store) SaveEvents(ctx context.Context, cluster string, events []diagnose.Event) error {
	return s.write(ctx, func(t *txn) error { return t.recordEvents(cluster, events) })
}

func (t *txn) recordEvents(cluster string, events []diagnose.Event) error {
	for _, event := range events {
		text, err := json.Marshal(event)
		if err != nil {
			return fmt.Errorf("%s event of group %q: %w", event.Kind, event.Group, err)
		}
		first := event.Time.UnixMilli()
		last := first
		if event.Until != nil {
			last = max(first, event.Until.UnixMilli())
		}
		if err := t.exec(`INSERT INTO events (cluster, group_name, kind, subject, first, last, json) VALUES (?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET last = excluded.last, json = excluded.json`,
			cluster, event.Group, event.Kind, event.Subject, first, last, string(text)); err != nil {
			return err
		}
	}
	return nil
}

// Events lists events: of these kinds, or of all if none is given.
func (s *Store) Events(ctx context.Context, f Filter, kinds ...diagnose.EventKind) (*EventList, error) {
	l := listing[Event]{
		selection: "SELECT cluster, json FROM events",
		ofGroup:   "group_name = :group",
		row:       func(e *Event) []any { return []any{&e.Cluster, fromJSON{&e.Event}} },
	}
	if len(kinds) > 0 {
		text, _ := json.Marshal(kinds) // strings cannot fail
		l.also, l.alsoValue = "AND kind IN (SELECT value FROM json_each(:also))", string(text)
	}
	events, truncated, err := l.list(ctx, s, f)
	if err != nil {
		return nil, err
	}
	return &EventList{events, truncated}, nil
}
