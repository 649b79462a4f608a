package notify

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// pagerDutyField is the most that the Events API takes in a short field, in bytes.
const pagerDutyField = 255

func pagerDutyBody(to Receiver, notices []notice) any {
	n := notices[0]
	// The key is the same from two replicas, and a trigger after a resolve opens a new alert.
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", n.Cluster, n.Group, alertName(n.Subject())))
	event := map[string]any{
		"routing_key": to.RoutingKey.Reveal(), "dedup_key": fmt.Sprintf("keepup-%x", key[:16]), "event_action": "resolve",
	}
	if n.State == alert.Resolved {
		return event
	}
	facts := details(&n)
	payload := map[string]any{
		"summary": line(n.Summary), "source": clip(line(n.Cluster), pagerDutyField), "severity": n.severities[len(n.severities)-1],
		"timestamp": n.FiredAt.Format(time.RFC3339), "custom_details": facts,
	}
	if n.Group != "" {
		payload["component"] = clip(line(n.Group), pagerDutyField)
	}
	if cause := facts["cause"]; cause != "" {
		payload["class"] = cause
	}
	event["event_action"], event["payload"], event["client"] = "trigger", payload, "Keepup"
	if n.links.dashboard != "" {
		event["links"] = []map[string]string{{"href": n.links.dashboard, "text": "Open in Keepup"}, {"href": n.links.runbook, "text": "Runbook"}}
	}
	return event
}
