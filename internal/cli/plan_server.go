package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/plan"
)

// incidentsTried is how many of the latest backlogs are searched for members at full stretch.
const incidentsTried = 5

// recall takes a plan's facts from a server.
func (c *planCommand) recall(ctx context.Context, api *apiClient) (facts *plan.Facts, observedSeconds float64, err error) {
	var report diagnose.Report
	var measured struct {
		lag.Group
		Assignor string `json:"assignor"`
	}
	query := groupQuery(c.group, c.cluster)
	if err := api.get(ctx, "why", query, &report); err != nil {
		return nil, 0, err
	}
	if err := api.get(ctx, "lag", query, &measured); err != nil {
		return nil, 0, err
	}
	var lately struct {
		Events []diagnose.Event `json:"events"`
	}
	query.Set("from", plan.RateSpan.String())
	if err := api.get(ctx, "history/events", query, &lately); err != nil {
		return nil, 0, err
	}
	if facts, err = plan.Gather(&report, &measured.Group, measured.Assignor, lately.Events); err != nil {
		return nil, 0, err
	}
	query.Set("from", c.past.String())
	var past history.FindingList
	if err := api.get(ctx, "history/findings", query, &past); err != nil {
		return nil, 0, err
	}
	series := func(from, to string, points, partitions int) (*plan.Series, error) {
		query := groupQuery(c.group, c.cluster)
		query["from"], query["to"], query["points"], query["partitions"] = []string{from}, []string{to}, []string{fmt.Sprint(points)}, []string{fmt.Sprint(partitions)}
		var s plan.Series
		return &s, api.get(ctx, "history/series", query, &s)
	}
	long, err := series(c.past.String(), "0s", history.MaxPoints, 1)
	if err != nil {
		return nil, 0, err
	}
	observedSeconds = max(facts.AddPast(long), min(report.WatchedSeconds, c.past.Seconds()))

	incidents := slices.DeleteFunc(past.Findings, func(s history.FindingSpan) bool {
		return !slices.Contains(plan.ShortOfCapacity, s.Finding.Cause) || !s.LastSeen.After(s.FirstSeen)
	})
	for i := 0; i < min(len(incidents), incidentsTried) && facts.NeedsCapacity(); i++ {
		const points = 120
		during, err := series(incidents[i].FirstSeen.Format(time.RFC3339Nano), incidents[i].LastSeen.Format(time.RFC3339Nano), points, history.MaxPartitions)
		if err != nil {
			return nil, 0, err
		}
		facts.AddIncident(during)
	}
	return facts, observedSeconds, nil
}
