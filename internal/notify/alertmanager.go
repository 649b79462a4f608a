package notify

import (
	"net/url"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// alertmanagerLease is how long Alertmanager keeps an alert firing with no word from us.
// It is long because a monitor that has died knows of no recovery.
const alertmanagerLease = 24 * time.Hour

type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

func pointAtAlerts(base *url.URL) {
	const path = "/api/v2/alerts"
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), path) + path
}

func alertName(of alert.Subject) string {
	switch {
	case of.Group == "":
		return "KeepupCluster"
	case of.DeadLetters:
		return "KeepupDeadLetters"
	default:
		return "KeepupGroup"
	}
}

// alertmanagerBody gives one alert for each severity that an incident has had. Labels are an alert's identity,
// so a rise must be a second alert; the first goes on beside it, since ending it would announce a recovery.
func alertmanagerBody(_ Receiver, notices []notice) any {
	var alerts []postableAlert
	for _, n := range notices {
		annotations := details(&n)
		annotations["summary"] = line(n.Summary)
		if n.links.runbook != "" {
			annotations["runbook_url"] = n.links.runbook
		}
		endsAt := time.Now().Add(alertmanagerLease).UTC()
		if n.State == alert.Resolved {
			endsAt = n.ResolvedAt
		}
		for _, severity := range n.severities {
			labels := map[string]string{"alertname": alertName(n.Subject()), "cluster": n.Cluster, "severity": string(severity)}
			if n.Group != "" {
				labels["group"] = n.Group
			}
			alerts = append(alerts, postableAlert{labels, annotations, n.FiredAt, endsAt, n.links.dashboard})
		}
	}
	return alerts
}
