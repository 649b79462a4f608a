package notify

import "github.com/keepup-kafka/keepup/internal/alert"

const webhookVersion = 1

func webhookBody(to Receiver, notices []notice) any {
	return struct {
		Version    int         `json:"version"`
		Receiver   string      `json:"receiver"`
		URL        string      `json:"url,omitempty"`
		RunbookURL string      `json:"runbook_url,omitempty"`
		Alert      alert.Alert `json:"alert"`
	}{webhookVersion, to.Name, notices[0].links.dashboard, notices[0].links.runbook, notices[0].Alert}
}
