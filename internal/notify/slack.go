package notify

import (
	"strings"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// slackSection is the most text that a section takes.
const slackSection = 3000

// slackErrors are the answers of Slack that are safe to repeat.
var slackErrors = []string{
	"action_prohibited", "channel_is_archived", "channel_not_found", "invalid_blocks", "invalid_payload", "invalid_token",
	"no_active_hooks", "no_service", "no_service_id", "no_team", "no_text", "posting_to_general_channel_denied", "team_disabled",
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackBody puts all that comes from Kafka in plain_text sections, where * and _ format nothing.
func slackBody(_ Receiver, notices []notice) any {
	n := notices[0]
	verdict := string(n.Severity)
	if n.Ending == alert.Recovered {
		verdict = "resolved"
	} else if n.State == alert.Resolved {
		verdict = "ended"
	}
	headline := "[" + strings.ToUpper(verdict) + "] "
	if n.Group != "" {
		headline += line(n.Cluster) + ": "
	}
	headline += line(n.Summary)

	var blocks []any
	section := func(text map[string]any) { blocks = append(blocks, map[string]any{"type": "section", "text": text}) }
	for _, paragraph := range append([]string{headline}, diagnosis(&n)...) {
		section(map[string]any{"type": "plain_text", "emoji": false, "text": slackText(paragraph)})
	}
	open := "<" + slackEscapes.Replace(n.links.dashboard) + "|Open in Keepup>"
	if n.State != alert.Resolved {
		open += " · <" + slackEscapes.Replace(n.links.runbook) + "|Runbook>"
	}
	if n.links.dashboard != "" && len(open) <= slackSection {
		section(map[string]any{"type": "mrkdwn", "verbatim": true, "text": open})
	}
	return map[string]any{"text": slackText(headline), "mrkdwn": false, "blocks": blocks, "unfurl_links": false}
}

func slackText(text string) string { return clip(slackEscapes.Replace(text), slackSection) }
