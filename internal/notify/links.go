package notify

import (
	"net/url"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/runbook"
)

// links are where a notification leads. Without an external URL both are empty.
type links struct{ dashboard, runbook string }

func linksOf(externalURL string, a *alert.Alert) links {
	if externalURL == "" {
		return links{}
	}
	base := strings.TrimRight(externalURL, "/") + "/"
	return links{base + pageOf(a), base + "runbook#" + runbookEntry(a)}
}

// pageOf is the dashboard's page for an alert.
func pageOf(a *alert.Alert) string {
	if a.Group == "" {
		return "alerts"
	}
	return "group?" + url.Values{"cluster": {a.Cluster}, "group": {a.Group}}.Encode()
}

// runbookEntry is that of the root cause. Blindness has none, whatever was diagnosed before it.
func runbookEntry(a *alert.Alert) string {
	fault := slices.IndexFunc(a.Findings, func(f diagnose.Finding) bool { return f.Severity != diagnose.Info })
	switch {
	case slices.Contains(a.Rules, alert.PartitionsOffline):
		return string(diagnose.PartitionOffline)
	case len(a.Rules) > 0 && a.Rules[0] == alert.Blind:
		return runbook.Unknown
	case fault >= 0:
		return string(a.Findings[fault].Cause)
	default:
		return runbook.Behind
	}
}
