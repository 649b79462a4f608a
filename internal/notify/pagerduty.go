package notify

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

// pagerDutyField is the most that the Events API takes in a short field, in bytes.
const pagerDutyField = 255

// pagerDutyGroups bounds a summary's list of groups, well within the 512 KB of an event.
const pagerDutyGroups = 64 << 10

// dueAtPagerDuty goes by how PagerDuty pages: until an incident is acknowledged, and never again for that incident.
// So a mute acknowledges it, which a second replica's triggers do not undo, and the mute's end opens a new one.
func (v *delivery) dueAtPagerDuty() occasion {
	news := v.news()
	mayBePaging := (v.Told > 0 || v.Tried) && !v.Acknowledged
	switch {
	case v.End == nil && v.Firing.Muted && mayBePaging:
		return acknowledged
	case news.fires() && v.Acknowledged:
		return withdrawn
	case news == missed && v.Tried:
		return withdrawn
	default:
		return news
	}
}

// pagerDutyKey is the same from two replicas, and a trigger after a resolve opens a new alert.
func pagerDutyKey(n *notice) string {
	if n.isSummary {
		return "keepup-missed-" + n.ID
	}
	subject := fmt.Appendf(nil, "%q %q %s", n.Cluster, n.Group, alertName(n.Subject()))
	if n.Fault != "" {
		subject = fmt.Appendf(subject, " %q", n.Fault)
	}
	key := sha256.Sum256(subject)
	return fmt.Sprintf("keepup-%x", key[:16])
}

func pagerDutyBody(to Receiver, msg *message) any {
	n := msg.lead()
	event := map[string]any{"routing_key": to.RoutingKey.Reveal(), "dedup_key": pagerDutyKey(n)}
	switch n.occasion {
	case acknowledged:
		event["event_action"] = "acknowledge"
		return event
	case over, withdrawn:
		event["event_action"] = "resolve"
		return event
	}
	facts := details(n)
	severity := diagnose.Info // what was missed is over, and need wake no one
	if n.occasion == missed {
		facts["groups"] = clip(show.Line(strings.Join(n.Groups, ", ")), pagerDutyGroups)
	} else {
		severity = n.severities[len(n.severities)-1]
	}
	payload := map[string]any{
		"summary": line(n.Summary), "source": clip(line(n.Cluster), pagerDutyField), "severity": severity,
		"timestamp": n.FiredAt.Format(time.RFC3339), "custom_details": facts,
	}
	if n.Group != "" {
		payload["component"] = clip(line(n.Group), pagerDutyField)
	}
	if cause := facts["cause"]; cause != "" {
		payload["class"] = cause
	}
	event["event_action"] = "trigger"
	event["payload"] = payload
	event["client"] = "Keepup"
	if n.links.dashboard != "" {
		event["links"] = []map[string]string{{"href": n.links.dashboard, "text": "Open in Keepup"}, {"href": n.links.runbook, "text": "Runbook"}}
	}
	return event
}
