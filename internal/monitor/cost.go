package monitor

import (
	"context"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// windowReach is how far back a window is sharp enough to time a recovery.
	windowReach = 10 * time.Minute
	// lookBack covers the time from which a window takes a group's usual lag.
	lookBack = 5 * time.Minute
)

// costFromHistory settles a marker for the groups whose windows did not see its time, and leaves the others to their windows.
func (m *Monitor) costFromHistory(ctx context.Context, clusters []*cluster, groups lag.Selector, mark Mark) (settled []Marked, live map[*cluster][]string, err error) {
	live, age := map[*cluster][]string{}, time.Since(mark.Time)
	for _, c := range clusters {
		for group, since := range c.tracker.watchedSince(groups) {
			if age > windowReach || age > time.Minute && (since.IsZero() || mark.Time.Before(since)) {
				event, final, err := m.replay(ctx, c.name, group, mark)
				if err != nil {
					return nil, nil, err
				}
				if final {
					settled = append(settled, Marked{Cluster: c.name, Event: event})
					continue
				}
			}
			live[c] = append(live[c], group)
		}
	}
	return settled, live, nil
}

// replay feeds a group's stored lag to a new window, an hour at a time, until that has counted the deploy.
// The event is final unless there is more to count.
func (m *Monitor) replay(ctx context.Context, cluster, group string, mark Mark) (event diagnose.Event, final bool, err error) {
	store, err := m.History()
	if err != nil {
		return event, false, err
	}
	var window diagnose.Window
	var last time.Time
	unknown := diagnose.Event{Group: group, Kind: diagnose.Deployed, Time: mark.Time, Subject: mark.Text, Text: mark.Text, Cost: &diagnose.Cost{}}
	old, begun := time.Since(mark.Time) > windowReach, false
	for from := mark.Time.Add(-lookBack); from.Before(time.Now()); from = from.Add(time.Hour) {
		series, err := store.Series(ctx, history.SeriesQuery{
			Cluster: cluster, Group: group, From: from, To: from.Add(time.Hour), Points: history.MaxPoints, Partitions: 1,
		})
		if err != nil {
			return event, false, err
		}
		step := time.Duration(series.StepSeconds * float64(time.Second))
		for i, start := range series.Times {
			at := start.Add(step / 2)
			if series.LagSeconds[i] == nil || !at.After(last) {
				continue
			}
			if last = at; !begun && !at.Before(mark.Time) {
				if at.Sub(mark.Time) > max(time.Minute, step) { // what was not watched must not pass for harmless
					return unknown, old, nil
				}
				event, begun = window.Mark(mark.Time, mark.Text), true
			}
			if changed := window.Observe(at, &lag.Group{Name: group, LagSeconds: series.LagSeconds[i], Complete: series.Complete[i]}); len(changed) > 0 {
				event = changed[0]
			}
			if begun && len(window.Memory().Deploys) == 0 {
				return event, true, nil
			}
		}
		if !begun {
			return unknown, old, nil
		}
	}
	recovered := event.Cost.RecoverSeconds
	return event, recovered != nil && (old || *recovered > 0), nil
}
