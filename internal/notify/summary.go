package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

// A summary has the form of a cluster's incident: an alert with no group, which lists the groups that it stands for.
// So a program that knows nothing of summaries sees one more incident, with a start and an end.

// namedInHeadline is how many groups a summary's one sentence names.
const namedInHeadline = 3

// summarize makes the message a summary of its notices.
func (m *mailbox) summarize(msg *message, now time.Time, externalURL string) {
	first := msg.notices[0]
	a := mergeAlerts(msg.notices)
	if !first.occasion.fires() {
		a = a.End(now, endingOf(msg.notices), "")
	}
	a.Summary = summarySentence(first.occasion, msg.notices, a.Groups)
	if first.occasion == over {
		msg.closes = m.summaryEndedBy(msg.notices)
	}
	if msg.closes != nil {
		a.ID = msg.closes.Firing.ID
	}
	msg.summary = &notice{Alert: a, occasion: first.occasion.sort(), isSummary: true, links: linksOf(externalURL, &a)}
}

// mergeAlerts gives a firing alert with no summary. Its id is the same if the same incidents are sent again.
func mergeAlerts(notices []*notice) alert.Alert {
	first := notices[0]
	merged := alert.Alert{
		Cluster: first.Cluster, Fault: first.Fault, State: alert.Firing, Severity: first.Severity, Findings: []diagnose.Finding{},
		Since: first.Since, FiredAt: first.FiredAt,
	}
	var ids []string
	for _, n := range notices {
		ids = append(ids, n.ID)
		if n.Group != "" {
			merged.Groups = append(merged.Groups, n.Group)
		}
		for _, rule := range n.Rules {
			if !slices.Contains(merged.Rules, rule) {
				merged.Rules = append(merged.Rules, rule)
			}
		}
		if n.Severity.Rank() > merged.Severity.Rank() {
			merged.Severity = n.Severity
		}
		merged.Since = earliest(merged.Since, n.Since)
		merged.FiredAt = earliest(merged.FiredAt, n.FiredAt)
	}
	slices.Sort(merged.Groups)
	merged.Groups = slices.Compact(merged.Groups)
	slices.Sort(ids)
	id := sha256.Sum256(fmt.Append(nil, first.occasion.sort(), ids))
	merged.ID = fmt.Sprintf("%x", id[:8])
	return merged
}

// endingOf is good news only if each incident's is.
func endingOf(notices []*notice) alert.Ending {
	for _, n := range notices {
		if n.Ending != alert.Recovered {
			return n.Ending
		}
	}
	return alert.Recovered
}

func summarySentence(of occasion, notices []*notice, groups []string) string {
	alerts := show.Count(len(notices), "alert")
	var what string
	switch {
	case of.fires():
		what = alerts + " are firing (" + tally(notices, func(n *notice) string { return string(n.Severity) }) + ")"
	case of == missed:
		what = alerts + " fired and ended before Keepup could tell you (" + tally(notices, endingWord) + ")"
	default:
		what = alerts + " ended (" + tally(notices, endingWord) + ")"
	}
	if len(groups) == 0 { // these are incidents of one cluster's fault
		last := notices[len(notices)-1]
		return what + ": " + cmp.Or(last.trouble, last.Summary)
	}
	var named []string
	for _, group := range groups[:min(len(groups), namedInHeadline)] {
		named = append(named, clip(show.Line(group), maxName))
	}
	names := strings.Join(named, ", ")
	if len(groups) > len(named) {
		names += " and " + show.Count(len(groups)-len(named), "more group")
	}
	return what + ": " + names + "."
}

func endingWord(n *notice) string { return string(n.Ending) }

// tally counts the notices by a word, the commonest first: 290 critical, 10 warning. An empty word is left out.
func tally(notices []*notice, wordOf func(*notice) string) string {
	counts := map[string]int{}
	for _, n := range notices {
		counts[wordOf(n)]++
	}
	delete(counts, "")
	words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, word := range words {
		words[i] = show.Number(counts[word]) + " " + word
	}
	return strings.Join(words, ", ")
}

// summaryEndedBy returns the open summary that has no incidents but these, if there is one.
func (m *mailbox) summaryEndedBy(ends []*notice) *delivery {
	id := ends[0].of.InSummary
	if id == "" || m.summaryMembers()[id] > len(ends) {
		return nil
	}
	return m.findSummary(id)
}

// summaryMembers counts, by summary, the incidents whose end the receiver has yet to hear.
func (m *mailbox) summaryMembers() map[string]int {
	members := map[string]int{}
	for _, v := range m.queue {
		if v.InSummary != "" && !v.done {
			members[v.InSummary]++
		}
	}
	return members
}

func (m *mailbox) findSummary(id string) *delivery {
	for _, v := range m.queue {
		if v.IsSummary && v.Firing.ID == id {
			return v
		}
	}
	return nil
}

// settleSummaries keeps the summaries that a receiver holds open, and owes it the end of each that has no incident left.
func (m *mailbox) settleSummaries(msg *message, failed *failure, now time.Time) {
	opens := msg.summary != nil && (m.receiver.Kind == PagerDuty || m.receiver.Kind == Webhook && msg.summary.occasion.fires())
	if opens && (failed == nil || failed.mayHaveArrived) {
		m.openSummary(msg.summary.Alert)
	}
	if failed == nil && msg.closes != nil {
		msg.closes.done = true
	}
	if m.receiver.Kind == Webhook && msg.lead().occasion.fires() {
		for _, n := range msg.notices {
			n.of.announced(msg, n, failed)
		}
	}
	members := m.summaryMembers()
	for _, v := range m.queue {
		if v.IsSummary && v.End == nil && members[v.Firing.ID] == 0 {
			v.End = new(v.Firing.End(now, alert.HandedOver, "This summary is closed: each of its alerts has had a later message."))
		}
	}
}

func (m *mailbox) openSummary(a alert.Alert) {
	a.State = alert.Firing // PagerDuty's is of the past, and is open until it is resolved
	v := m.findSummary(a.ID)
	if v == nil {
		v = &delivery{IsSummary: true, Owed: []diagnose.Severity{a.Severity}, Told: 1}
		m.queue = append(m.queue, v)
	}
	v.Firing = &a
	v.End = nil
}

// announced records how a webhook was sent a start, a rise or a reminder, which decides how it is sent the end.
func (v *delivery) announced(msg *message, n *notice, failed *failure) {
	switch {
	case msg.summary == nil && (failed == nil || failed.mayHaveArrived):
		v.OnlyInSummary = false
	case msg.summary != nil && failed != nil:
		v.Tried = n.triedBefore // it is the summary that may have arrived
	case msg.summary != nil:
		v.InSummary = msg.summary.ID
		if n.occasion == started {
			v.OnlyInSummary = !n.triedBefore
		}
	}
}
