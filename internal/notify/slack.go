package notify

import (
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// slackSection is the most text that a section takes.
	slackSection = 3000
	// A summary gives a line of slackLine bytes to each of its first slackLines alerts, and then only names.
	slackLines = 10
	slackLine  = 280
)

// slackErrors are the answers of Slack that are safe to repeat.
var slackErrors = []string{
	"action_prohibited", "channel_is_archived", "channel_not_found", "invalid_blocks", "invalid_payload", "invalid_token",
	"no_active_hooks", "no_service", "no_service_id", "no_team", "no_text", "posting_to_general_channel_denied", "team_disabled",
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackBody puts all that comes from Kafka in plain_text sections, where * and _ format nothing.
func slackBody(msg *message) any {
	n := msg.lead()
	verdict := string(n.Severity)
	if n.Ending == alert.Recovered {
		verdict = "resolved"
	} else if n.State == alert.Resolved {
		verdict = "ended"
	}
	headline := "[" + strings.ToUpper(verdict) + "] "
	if n.Group != "" || n.isSummary {
		headline += line(n.Cluster) + ": "
	}
	headline += line(n.Summary)
	var paragraphs []string
	if n.isSummary {
		paragraphs = slackSummary(msg.notices)
	} else {
		headline += slackOccasion(n)
		paragraphs = diagnosis(n)
	}

	var blocks []any
	section := func(text map[string]any) { blocks = append(blocks, map[string]any{"type": "section", "text": text}) }
	for _, paragraph := range append([]string{headline}, paragraphs...) {
		section(map[string]any{"type": "plain_text", "emoji": false, "text": slackText(paragraph)})
	}
	open := "<" + slackEscapes.Replace(n.links.dashboard) + "|Open in Keepup>"
	if n.State != alert.Resolved && !n.isSummary {
		open += " · <" + slackEscapes.Replace(n.links.runbook) + "|Runbook>"
	}
	if n.links.dashboard != "" && len(open) <= slackSection {
		section(map[string]any{"type": "mrkdwn", "verbatim": true, "text": open})
	}
	return map[string]any{"text": slackText(headline), "mrkdwn": false, "blocks": blocks, "unfurl_links": false}
}

// slackOccasion follows the headline of a message that is neither a plain start nor a plain end.
func slackOccasion(n *notice) string {
	switch n.occasion {
	case rose:
		return " It was a warning until now."
	case unmuted:
		return " Its mute has ended."
	case missed:
		lasted := show.Seconds(n.ResolvedAt.Sub(n.FiredAt).Seconds())
		return fmt.Sprintf(" Its alert fired at %s and ended %s later, before Keepup could tell you.", n.FiredAt.UTC().Format("Jan 2 15:04:05 MST"), lasted)
	default:
		return ""
	}
}

// slackSummary returns paragraphs that name every alert.
func slackSummary(notices []*notice) (paragraphs []string) {
	if notices[0].occasion.fires() {
		causes := tally(notices, rootCause)
		if causes != "" {
			paragraphs = append(paragraphs, line("Causes: "+causes+"."))
		}
	}
	var lines []string
	for _, n := range notices[:min(len(notices), slackLines)] {
		text := n.Summary
		if n.occasion.fires() && len(n.Findings) > 0 {
			text += " " + n.Findings[0].Summary
		}
		lines = append(lines, clip(show.Line(text), slackLine))
	}
	paragraphs = append(paragraphs, joinIntoSections(lines, "\n")...)

	var names []string
	for _, n := range notices[len(lines):] {
		names = append(names, slackName(&n.Alert))
	}
	if len(names) > 0 {
		names[0] = "Also: " + names[0]
	}
	return append(paragraphs, joinIntoSections(names, ", ")...)
}

func rootCause(n *notice) string {
	if len(n.Findings) == 0 {
		return ""
	}
	return string(n.Findings[0].Cause)
}

func slackName(a *alert.Alert) string {
	name := clip(show.Line(a.Group), maxName)
	if a.Subject().DeadLetters {
		name += " (dead letters)"
	}
	return name
}

// joinIntoSections starts a new paragraph wherever the next item would no longer fit in a section.
func joinIntoSections(items []string, separator string) (paragraphs []string) {
	size := 0
	for _, item := range items {
		itemSize := len(separator) + len(slackEscapes.Replace(item))
		if len(paragraphs) == 0 || size+itemSize > slackSection {
			paragraphs = append(paragraphs, item)
			size = itemSize
			continue
		}
		paragraphs[len(paragraphs)-1] += separator + item
		size += itemSize
	}
	return paragraphs
}

func slackText(text string) string { return clip(slackEscapes.Replace(text), slackSection) }
