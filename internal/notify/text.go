package notify

import (
	"strings"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	maxFindings = 3
	maxGroups   = 20
	// maxText bounds each piece of text, in bytes, so that one long name cannot crowd out the advice.
	maxText = 700
)

// diagnosis returns the paragraphs that follow a firing alert's summary.
func diagnosis(n *notice) (paragraphs []string) {
	a := &n.Alert
	if a.State == alert.Resolved {
		return nil
	}
	for _, f := range a.Findings[:min(len(a.Findings), maxFindings)] {
		lines := line(f.Summary)
		for _, more := range []string{f.Explanation, f.Advice} {
			if more != "" {
				lines += "\n" + line(more)
			}
		}
		paragraphs = append(paragraphs, lines)
	}
	if more := len(a.Findings) - maxFindings; more > 0 {
		paragraphs = append(paragraphs, "And "+show.Count(more, "more finding")+".")
	}
	if len(a.Groups) > 0 {
		groups := "Groups: " + line(strings.Join(a.Groups[:min(len(a.Groups), maxGroups)], ", "))
		if more := len(a.Groups) - maxGroups; more > 0 {
			groups += " and " + show.Number(more) + " more"
		}
		paragraphs = append(paragraphs, groups)
	}
	if n.links.runbook == "" {
		paragraphs = append(paragraphs, "What to do: keepup runbook "+line(runbookEntry(a)))
	}
	return paragraphs
}

// details are the facts that Alertmanager and PagerDuty show as a table.
func details(n *notice) map[string]string {
	a := &n.Alert
	var rules []string
	for _, rule := range a.Rules {
		rules = append(rules, string(rule))
	}
	facts := map[string]string{"rules": strings.Join(rules, ", ")}
	if paragraphs := diagnosis(n); len(paragraphs) > 0 {
		facts["description"] = strings.Join(paragraphs, "\n\n")
	}
	if len(a.Findings) > 0 {
		facts["cause"] = string(a.Findings[0].Cause)
	}
	if a.Ending != "" {
		facts["ending"] = string(a.Ending)
	}
	return facts
}

// line makes text from Kafka one short, printable line.
func line(text string) string { return clip(show.Line(text), maxText) }

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("…")
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
