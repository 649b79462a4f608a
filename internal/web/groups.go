package web

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const defaultGroups, maxGroups = 2_000, 10_000

type groupsBody struct {
	// Clusters is here so that a short list from a blind monitor cannot pass for good news.
	Clusters []clusterStatus `json:"clusters"`
	Total    int             `json:"total"`
	Groups   []groupSummary  `json:"groups"`
}

type groupSummary struct {
	Cluster        string          `json:"cluster"`
	Group          string          `json:"group"`
	Status         diagnose.Status `json:"status"`
	LagSeconds     *float64        `json:"lag_seconds"`
	LimitSeconds   float64         `json:"limit_seconds"`
	Complete       bool            `json:"complete"`
	Reason         string          `json:"reason,omitempty"`
	Inactive       bool            `json:"inactive"`
	InputRate      *float64        `json:"input_rate"`
	ConsumeRate    *float64        `json:"consume_rate"`
	Trend          diagnose.Trend  `json:"trend"`
	CatchUpSeconds *float64        `json:"catch_up_seconds"`
	Members        *int            `json:"members"`
	Finding        *briefFinding   `json:"finding"`
}

type briefFinding struct {
	Cause      diagnose.Cause      `json:"cause"`
	Severity   diagnose.Severity   `json:"severity"`
	Confidence diagnose.Confidence `json:"confidence"`
	Summary    string              `json:"summary"`
}

func (h *handler) groups(r *request) (any, error) {
	clusters, clusterErr := chooseClusters(h.monitor.View(), r)
	limit, limitErr := r.integer("limit", defaultGroups, 1, maxGroups)
	offset, offsetErr := r.integer("offset", 0, 0, math.MaxInt32)
	if err := cmp.Or(clusterErr, limitErr, offsetErr); err != nil {
		return nil, err
	}
	body, search := groupsBody{Clusters: []clusterStatus{}}, strings.ToLower(r.query.Get("search"))
	var matches []located
	for i := range clusters {
		body.Clusters = append(body.Clusters, statusOfCluster(&clusters[i]))
		for _, g := range clusters[i].Groups {
			if strings.Contains(strings.ToLower(g.Group.Name), search) {
				matches = append(matches, located{&clusters[i], g})
			}
		}
	}
	slices.SortFunc(matches, worstFirst)
	page := matches[min(offset, len(matches)):]
	page = page[:min(limit, len(page))]
	body.Total, body.Groups = len(matches), make([]groupSummary, len(page))
	for i, g := range page {
		body.Groups[i] = summarize(g)
	}
	return body, nil
}

func worstFirst(a, b located) int {
	if order := cmp.Compare(urgency(b.Report), urgency(a.Report)); order != 0 {
		return order
	}
	return cmp.Or(
		lag.CompareSeconds(b.Report.LagSeconds, a.Report.LagSeconds),
		cmp.Compare(a.Group.Name, b.Group.Name),
		cmp.Compare(a.cluster.Name, b.cluster.Name))
}

// urgency puts inactive groups last, as one that was given up months ago has the greatest lag of all.
func urgency(report *diagnose.Report) int {
	gravest := 0
	for _, f := range report.Findings {
		gravest = max(gravest, f.Severity.Rank())
	}
	switch {
	case report.Inactive:
		return -1
	case report.Status == diagnose.Behind:
		return 4
	case report.Status == diagnose.Unknown:
		return 3
	default:
		return gravest
	}
}

func summarize(g located) groupSummary {
	r := g.Report
	summary := groupSummary{
		Cluster: g.cluster.Name, Group: g.Group.Name, Status: r.Status, LagSeconds: r.LagSeconds, LimitSeconds: r.LimitSeconds,
		Complete: r.Complete, Reason: r.Reason, Inactive: r.Inactive, InputRate: r.InputRate, ConsumeRate: r.ConsumeRate,
		Trend: r.Trend, CatchUpSeconds: r.CatchUpSeconds, Members: r.Members,
	}
	if len(r.Findings) > 0 {
		first := r.Findings[0]
		summary.Finding = &briefFinding{first.Cause, first.Severity, first.Confidence, first.Summary}
	}
	return summary
}
