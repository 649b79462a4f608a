package history

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// AlertList has the latest alert to begin first.
type AlertList struct {
	Alerts []alert.Alert `json:"alerts"`
	// Truncated says that there are earlier ones past the limit.
	Truncated bool `json:"truncated"`
}

// SaveAlerts stores each alert in place of any with its ID. It skips pending ones, which leave no trace.
// An alert expires only once it is resolved.
func (s *Store) SaveAlerts(ctx context.Context, alerts []alert.Alert) error {
	return s.write(ctx, func(t *txn) error {
		for _, a := range alerts {
			if a.State == alert.Pending {
				continue
			}
			text, err := json.Marshal(a)
			if err != nil {
				return fmt.Errorf("alert %q: %w", a.ID, err)
			}
			first, last := a.Since.UnixMilli(), endOfTime
			if a.State == alert.Resolved {
				last = max(first, a.ResolvedAt.UnixMilli())
			}
			if err := t.exec("REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?)", a.ID, a.Cluster, a.Group, first, last, string(text)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Alerts lists alerts, firing and resolved. A group's include those of the whole cluster that stand for it.
func (s *Store) Alerts(ctx context.Context, f Filter) (*AlertList, error) {
	alerts, truncated, err := listing[alert.Alert]{
		selection: "SELECT json FROM alerts",
		ofGroup:   "(group_name = :group OR group_name = '' AND :group IN (SELECT value FROM json_each(alerts.json, '$.groups')))",
		row:       func(a *alert.Alert) []any { return []any{fromJSON{a}} },
	}.list(ctx, s, f)
	if err != nil {
		return nil, err
	}
	return &AlertList{alerts, truncated}, nil
}
