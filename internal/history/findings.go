package history

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// FindingSpan is a run of sweeps in which a group had one cause.
type FindingSpan struct {
	Cluster   string    `json:"cluster"`
	Group     string    `json:"group"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Ongoing says that the cluster's latest sweep had it, and that this sweep is recent.
	Ongoing bool `json:"ongoing"`
	// EndedAt is the sweep that showed it to be over. A span that was only lost sight of has none.
	EndedAt       time.Time         `json:"ended_at,omitzero"`
	WorstSeverity diagnose.Severity `json:"worst_severity"`
	// Finding is as it was last seen.
	Finding diagnose.Finding `json:"finding"`
}

// FindingList has the latest span to begin first.
type FindingList struct {
	Findings []FindingSpan `json:"findings"`
	// Truncated says that there are earlier ones past the limit.
	Truncated bool `json:"truncated"`
}

// Findings lists the spans of findings.
func (s *Store) Findings(ctx context.Context, f Filter) (*FindingList, error) {
	spans, truncated, err := listing[FindingSpan]{
		selection: `SELECT cluster, group_name, first, seen, ongoing, ended, worst, json FROM (
			SELECT id, cluster, group_name, first, last, last AS seen, false AS ongoing, ended, worst, json FROM findings UNION ALL
			SELECT id, cluster, group_name, first, lapses, last, true, NULL, worst, json FROM open_findings)`,
		ofGroup: "group_name = :group",
		row: func(s *FindingSpan) []any {
			return []any{
				&s.Cluster, &s.Group, fromMillis{&s.FirstSeen}, fromMillis{&s.LastSeen},
				&s.Ongoing, fromMillis{&s.EndedAt}, &s.WorstSeverity, fromJSON{&s.Finding},
			}
		},
	}.list(ctx, s, f)
	if err != nil {
		return nil, err
	}
	return &FindingList{spans, truncated}, nil
}

type findingKey struct {
	group string
	cause diagnose.Cause
}

// openSpan is a row of open_findings. They have a table of their own, so that the rows which each sweep rewrites lie together.
type openSpan struct {
	findingKey
	id, last, lapses int64
	worst            diagnose.Severity
}

func (t *txn) recordFindings(cluster string, sweep span, reports map[string]*diagnose.Report) error {
	now := sweep.first
	patience := max(minute, 2*sweep.interval) // one failed sweep does not split a span
	continued, err := t.closeFindings(cluster, now, patience, reports)
	if err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(reports)) {
		for _, finding := range reports[group].Findings {
			text, err := json.Marshal(finding)
			if err != nil { // only evidence can fail, with a NaN, and that must not cost the sweep
				finding.Evidence = diagnose.Evidence{}
				text, _ = json.Marshal(finding)
			}
			worst := finding.Severity
			if open, found := continued[findingKey{group, finding.Cause}]; found {
				if open.worst.Rank() > worst.Rank() {
					worst = open.worst
				}
				err = t.exec("UPDATE open_findings SET last = ?, lapses = ?, worst = ?, json = ? WHERE id = ?",
					max(now, open.last), max(now, open.last)+patience, worst, string(text), open.id)
			} else {
				err = t.exec("INSERT INTO open_findings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
					cluster, group, finding.Cause, now, now, now+patience, worst, string(text))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// closeFindings closes the spans that this sweep does not continue, and returns the rest.
func (t *txn) closeFindings(cluster string, now, patience int64, reports map[string]*diagnose.Report) (map[findingKey]openSpan, error) {
	var all []openSpan
	var row openSpan
	if err := t.each("SELECT id, group_name, cause, last, lapses, worst FROM open_findings WHERE cluster = ?", []any{cluster},
		[]any{&row.id, &row.group, &row.cause, &row.last, &row.lapses, &row.worst}, func() error {
			all = append(all, row)
			return nil
		}); err != nil {
		return nil, err
	}
	continued := make(map[findingKey]openSpan, len(all))
	for _, open := range all {
		var ended any
		if report := reports[open.group]; report != nil && now <= open.lapses && now >= open.last-patience {
			if slices.ContainsFunc(report.Findings, func(f diagnose.Finding) bool { return f.Cause == open.cause }) {
				continued[open.findingKey] = open
				continue
			}
			if report.Complete && report.WatchedSeconds > 0 { // a monitor that has just started cannot tell
				ended = max(now, open.last)
			}
		}
		if err := t.closeFinding(open.id, ended); err != nil {
			return nil, err
		}
	}
	return continued, nil
}

func (t *txn) closeFinding(id int64, ended any) error {
	if err := t.exec(`INSERT INTO findings SELECT NULL, cluster, group_name, cause, first, last, ?, worst, json
		FROM open_findings WHERE id = ?`, ended, id); err != nil {
		return err
	}
	return t.exec("DELETE FROM open_findings WHERE id = ?", id)
}
