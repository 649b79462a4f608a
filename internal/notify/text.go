package notify

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	maxFindings = 3
	maxGroups   = 20
	// maxText bounds each piece of text, in bytes, so that one long name cannot crowd out the advice.
	maxText = 700
	// maxName does the same for a group's name in a list.
	maxName = 255
)

// diagnosis returns the paragraphs that follow a firing alert's summary.
func diagnosis(n *notice) (paragraphs []string) {
	a := &n.Alert
	if n.occasion == missed && n.trouble != "" {
		return []string{"At the time: " + line(n.trouble)}
	}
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
	if n.withheld != "" {
		paragraphs = append(paragraphs, n.withheld)
	}
	if n.links.runbook == "" {
		paragraphs = append(paragraphs, "What to do: keepup runbook "+line(runbookEntry(a)))
	}
	return paragraphs
}

// whereWithheld says where to find the keys and error text that a public alert leaves out, if it leaves out any.
func whereWithheld(public *alert.Alert, dashboard string) string {
	withholds := func(f diagnose.Finding) bool {
		return strings.Contains(f.Summary+f.Explanation+f.Advice, diagnose.Withheld)
	}
	if !slices.ContainsFunc(public.Findings, withholds) {
		return ""
	}
	const lead = "Record keys and error text are withheld. They are "
	if dashboard != "" {
		return lead + "at " + dashboard
	}
	return line(lead + "on the page /" + pageOf(public) + " of keepup serve. With external_url set, this would be a link.")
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
