package alert

import (
	"strings"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// Public returns the alert with no record key and no error text, for a notification or the log.
func (a Alert) Public() Alert {
	findings := make([]diagnose.Finding, len(a.Findings))
	for i, f := range a.Findings {
		findings[i] = f.Public()
		if f.Summary != "" { // an alert's summary may repeat a finding's
			a.Summary = strings.ReplaceAll(a.Summary, f.Summary, findings[i].Summary)
		}
	}
	a.Findings = findings
	return a
}
