package monitor

import (
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/show"
)

// earlierMattersFor is as far back as a window that was never lost would reach.
const earlierMattersFor = time.Hour

// earlierCause is a group's root cause at the last sweep before a restart.
// Some causes show only as a change, such as a reset or a slowdown, and a new window cannot find them again.
type earlierCause struct {
	diagnose.Finding
	seen time.Time
}

// remind gives each group the first cause among its spans that the restart cut off.
func (t *tracker) remind(cluster string, spans []history.FindingSpan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, span := range spans {
		g := t.groups[span.Group]
		if g == nil || span.Cluster != cluster || !span.Ongoing || span.Finding.Severity.Rank() == 0 {
			continue
		}
		if g.earlier == nil || slices.Index(diagnose.Causes, span.Finding.Cause) < slices.Index(diagnose.Causes, g.earlier.Cause) {
			g.earlier = &earlierCause{span.Finding, span.LastSeen}
		}
	}
}

// recall adds the cause to what a report leaves open. It returns nil once a report settles it.
func (e *earlierCause) recall(report *diagnose.Report, redact bool) *earlierCause {
	if e == nil || report.Time.Sub(e.seen) > earlierMattersFor || report.Status == diagnose.OK && report.Trend == diagnose.KeepingUp ||
		slices.ContainsFunc(report.Findings, func(f diagnose.Finding) bool { return f.Cause == e.Cause }) {
		return nil
	}
	question := fmt.Sprintf("Whether the cause is still %s, as it was %s ago, before the monitor restarted.",
		e.Cause, show.Seconds(max(0, report.Time.Sub(e.seen).Seconds())))
	if !redact { // the text may be from a run that showed keys
		question += fmt.Sprintf(" Then: %s %s", e.Summary, e.Explanation)
	}
	report.TooShortToTell = slices.Insert(report.TooShortToTell, 0, question)
	return e
}
