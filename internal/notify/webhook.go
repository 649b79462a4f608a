package notify

import "github.com/keepup-kafka/keepup/internal/alert"

const webhookVersion = 1

type webhookMessage struct {
	Version    int         `json:"version"`
	Receiver   string      `json:"receiver"`
	URL        string      `json:"url,omitempty"`
	RunbookURL string      `json:"runbook_url,omitempty"`
	Alert      alert.Alert `json:"alert"`
	// Occasion is left out of an ordinary start or end.
	Occasion occasion `json:"occasion,omitempty"`
	Withheld string   `json:"withheld,omitempty"`
	// Alerts are those that a summary stands for, each with its root cause alone.
	Alerts []alert.Alert `json:"alerts,omitempty"`
}

func webhookBody(to Receiver, msg *message) any {
	n := msg.lead()
	body := webhookMessage{
		Version: webhookVersion, Receiver: to.Name, URL: n.links.dashboard, RunbookURL: n.links.runbook,
		Alert: n.Alert, Withheld: n.withheld,
	}
	if n.occasion != started && n.occasion != over {
		body.Occasion = n.occasion
	}
	if msg.summary == nil {
		return body
	}
	for _, member := range msg.notices {
		a := member.Alert
		a.Findings = a.Findings[:min(len(a.Findings), 1)]
		body.Alerts = append(body.Alerts, a)
	}
	return body
}
