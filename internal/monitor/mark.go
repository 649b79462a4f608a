package monitor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const maxTextBytes = 1000

// Mark is a deploy to record.
type Mark struct {
	Text string
	// Cluster and Group are patterns. An empty one matches all.
	Cluster, Group string
	// Time is now when it is zero.
	Time time.Time
}

// Marked is a deploy of one group.
type Marked = history.Event

// Mark records a deploy for every matching group, and returns once that is on disk.
func (m *Monitor) Mark(ctx context.Context, mark Mark) ([]Marked, error) {
	now := time.Now()
	mark.Text, mark.Time = strings.TrimSpace(mark.Text), cmp.Or(mark.Time, now).UTC().Truncate(time.Millisecond)
	if err := checkTexts("text", mark.Text, mark.Cluster, mark.Group); err != nil {
		return nil, err
	}
	if mark.Time.After(now) {
		return nil, refuse(ErrInvalid, "the time is in the future, as it is %s here: leave it out to mark the present", now.UTC().Format(time.RFC3339))
	}
	if now.Sub(mark.Time) > cmp.Or(m.first.Retention, history.DefaultRetention) {
		return nil, refuse(ErrInvalid, "the time is before the oldest history that is kept: give a later one")
	}
	m.mu.Lock()
	clusters, err := m.clustersMatching(mark.Cluster)
	for _, c := range clusters {
		if c.sweptUnder == nil {
			err = refuse(ErrUnavailable, "cluster %s has not been measured yet, so its groups are not known: %s", c.name, c.view.Error)
		}
	}
	m.mu.Unlock()

	pattern := cmp.Or(mark.Group, "*")
	marked, live, historyErr := m.costFromHistory(ctx, clusters, lag.Select(pattern), mark)
	if historyErr != nil {
		return nil, refuse(ErrUnavailable, "nothing was marked, as the cost of so early a deploy must come from the history: %v", historyErr)
	}
	m.archive.add(batch{events: marked})
	for c, groups := range live {
		c.tracker.mark(groups, mark, func(events []diagnose.Event) {
			placed := inCluster(c.name, events)
			marked = append(marked, placed...)
			m.archive.add(batch{events: placed})
		})
	}
	slices.SortFunc(marked, func(a, b Marked) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group)) })
	if len(marked) == 0 {
		return nil, cmp.Or(err, refuse(ErrNotFound, "no watched group matches %q, so nothing was marked", pattern))
	}
	if err := m.archive.save(ctx, batch{memories: true}); err != nil {
		return nil, refuse(ErrUnavailable, "the marker is only in memory until the history recovers; do not send it again: %v", err)
	}
	return marked, nil
}

// checkTexts checks a text that is required, and the patterns that go with it.
func checkTexts(name, text string, patterns ...string) error {
	switch {
	case text == "":
		return refuse(ErrInvalid, "the %s is empty: give a few words", name)
	case len(text) > maxTextBytes:
		return refuse(ErrInvalid, "the %s is longer than %d bytes: shorten it", name, maxTextBytes)
	}
	for _, pattern := range patterns {
		if len(pattern) > maxTextBytes {
			return refuse(ErrInvalid, "a pattern is longer than %d bytes: shorten it with *", maxTextBytes)
		}
	}
	return nil
}

func (m *Monitor) clustersMatching(pattern string) (matching []*cluster, err error) {
	names, selector := m.config.ClusterNames(), lag.Select(cmp.Or(pattern, "*"))
	for _, name := range names {
		if selector.Matches(name) {
			matching = append(matching, m.clusters[name])
		}
	}
	if len(matching) == 0 {
		return nil, refuse(ErrNotFound, "no cluster matches %q: the clusters are %s", pattern, strings.Join(names, ", "))
	}
	return matching, nil
}

func inCluster(cluster string, events []diagnose.Event) (placed []history.Event) {
	for _, event := range events {
		placed = append(placed, history.Event{Cluster: cluster, Event: event})
	}
	return placed
}
