package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// shownPerGroup keeps a group with hundreds of late partitions from hiding the next group.
const shownPerGroup = 10

var statusStyles = map[lag.Status]show.Style{lag.StatusOK: show.Green, lag.StatusUnknown: show.Yellow, lag.StatusBehind: show.Red}

// lagTable renders one snapshot: a row for each group, and under it the partitions that need a look.
type lagTable struct {
	limit       time.Duration
	all, colour bool

	rows  [][]show.Cell
	notes []string
}

func (t *lagTable) render(snapshot *lag.Snapshot) string {
	var out strings.Builder
	out.WriteString(t.headline(snapshot).Render(t.colour) + "\n")
	for _, text := range foldErrors(snapshot.Errors) {
		out.WriteString(show.Cell{Text: "error: " + text, Style: show.Yellow}.Render(t.colour) + "\n")
	}
	if len(snapshot.Groups) == 0 {
		return out.String()
	}
	t.rows = [][]show.Cell{{
		{Text: "GROUP", Style: show.Dim}, {Text: "STATUS", Style: show.Dim}, {Text: "LAG", Style: show.Dim, Right: true},
		{Text: "OFFSETS LEFT", Style: show.Dim, Right: true}, {Text: "OWNER", Style: show.Dim},
	}}
	for i := range snapshot.Groups {
		t.addGroup(&snapshot.Groups[i])
	}
	out.WriteString("\n" + show.Table(t.rows, t.colour))
	if len(t.notes) > 0 {
		out.WriteString("\n")
	}
	for i, note := range t.notes {
		fmt.Fprintf(&out, "[%d] %s\n", i+1, show.Line(note))
	}
	return out.String()
}

func (t *lagTable) headline(snapshot *lag.Snapshot) show.Cell {
	if len(snapshot.Groups) == 0 {
		if len(snapshot.Errors) > 0 {
			return show.Cell{Text: "No group could be measured.", Style: show.Bold}
		}
		return show.Cell{Text: "No consumer group is visible. If you expect some, run keepup access.", Style: show.Bold}
	}
	counts := map[lag.Status]int{}
	for i := range snapshot.Groups {
		counts[snapshot.Groups[i].Status(t.limit)]++
	}
	var parts []string
	for _, status := range []lag.Status{lag.StatusBehind, lag.StatusUnknown, lag.StatusOK} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(show.Number(counts[status]), " ", status))
		}
	}
	return show.Cell{Style: show.Bold, Text: fmt.Sprintf("%s: %s (limit %s).",
		show.Count(len(snapshot.Groups), "group"), strings.Join(parts, ", "), show.Seconds(t.limit.Seconds()))}
}

func (t *lagTable) addGroup(g *lag.Group) {
	listed := t.worthListing(g)
	details := []string{membership(g)}
	if worst := g.Worst(); worst != nil && *worst.LagSeconds > 0 && !slices.Contains(listed, worst) {
		details = append(details, "worst is "+partitionName(worst))
	}
	seconds, notes := secondsText(g.LagSeconds), []string{g.Reason}
	// Any estimate may hide a longer wait than the worst exact value.
	for _, p := range g.Partitions {
		if p.Precision == lag.Estimated && !p.Abandoned {
			seconds, notes = "~"+strings.TrimPrefix(seconds, "~"), append(notes, "estimated: "+p.Reason)
		}
	}
	if !g.Complete && g.LagSeconds != nil {
		seconds = "≥" + seconds
	}
	status := g.Status(t.limit)
	t.rows = append(t.rows, []show.Cell{
		{Text: g.Name, Style: show.Bold}, {Text: status.String(), Style: statusStyles[status]},
		{Text: seconds, Style: statusStyles[status], Right: true}, {Text: totalLeft(g), Right: true},
		{Text: strings.Join(details, "; ") + t.cite(notes...)},
	})

	shown := len(listed)
	if !t.all {
		shown = min(shown, shownPerGroup)
	}
	for _, p := range listed[:shown] {
		t.addPartition(p)
	}
	if folded := len(g.Partitions) - shown; shown > 0 && folded > 0 {
		text := fmt.Sprintf("  and %s more within the limit", show.Number(folded))
		if shown < len(listed) {
			text = fmt.Sprintf("  and %s more, %s of them in need of a look (--all lists them)", show.Number(folded), show.Number(len(listed)-shown))
		}
		t.rows = append(t.rows, []show.Cell{{Text: text, Style: show.Dim}})
	}
}

// worthListing returns the partitions that get a row, worst first.
func (t *lagTable) worthListing(g *lag.Group) []*lag.Partition {
	var listed []*lag.Partition
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if t.all || p.Status(t.limit) != lag.StatusOK || p.Abandoned && !p.Ignored || lost(p) > 0 || p.BadTimestamp {
			listed = append(listed, p)
		}
	}
	last := map[bool]int{true: 1}
	slices.SortStableFunc(listed, func(a, b *lag.Partition) int {
		return cmp.Or(
			cmp.Compare(last[a.Abandoned], last[b.Abandoned]),
			cmp.Compare(b.Status(t.limit), a.Status(t.limit)),
			lag.CompareSeconds(b.LagSeconds, a.LagSeconds))
	})
	return listed
}

func (t *lagTable) addPartition(p *lag.Partition) {
	status := p.Status(t.limit)
	label, style, seconds := status.String(), statusStyles[status], secondsText(p.LagSeconds)
	details, notes := []string{"none"}, []string{}
	if p.Owner != nil {
		details[0] = fmt.Sprintf("%s on %s", cmp.Or(p.Owner.InstanceID, p.Owner.ClientID, p.Owner.MemberID), p.Owner.Host)
	}
	if p.Precision != lag.Exact {
		notes = append(notes, string(p.Precision)+": "+p.Reason)
	}
	if p.Precision == lag.Estimated {
		seconds = "~" + seconds
	}
	if !p.ReaderLeft.IsZero() {
		notes = append(notes, "the last member that read this topic has left; if that is intended, give --ignore-unread "+p.Topic)
	}
	if p.NeverRead && status != lag.StatusOK {
		notes = append(notes, "the group has no members and commits only in other partitions; if that is intended, name these with --ignore-unread")
	}
	if p.Ignored {
		label = "ignored"
		style = show.Dim
		notes = []string{"ignored: nobody reads the partition, and --ignore-unread leaves it out of the group's lag"}
	} else if p.Abandoned {
		label, style = "abandoned", show.Dim
		notes = append(notes, "abandoned: the group no longer subscribes to the topic, so this is left out of its lag")
	}
	if p.MaybeMarker {
		notes = append(notes, "the one offset left may be a transaction marker, in which case there is no lag")
	}
	if p.UnfinishedOffsets != nil && *p.UnfinishedOffsets < *p.LagOffsets {
		details = append(details, show.Number(*p.LagOffsets-*p.UnfinishedOffsets)+" later offsets already done")
	}
	if p.OpenTransaction {
		details = append(details, "waiting on an open transaction")
	}
	if lost(p) > 0 {
		details = append(details, show.Count(lost(p), "offset")+" lost to retention")
	}
	t.rows = append(t.rows, []show.Cell{
		{Text: "  " + partitionName(p)}, {Text: label, Style: style}, {Text: seconds, Style: style, Right: true},
		{Text: leftText(p), Right: true}, {Text: strings.Join(details, "; ") + t.cite(notes...)},
	})
}

// cite returns the footnote marks for some notes. Rows that share a note share its number.
func (t *lagTable) cite(notes ...string) string {
	var marks string
	for _, note := range notes {
		if note == "" {
			continue
		}
		if !slices.Contains(t.notes, note) {
			t.notes = append(t.notes, note)
		}
		if mark := fmt.Sprintf(" [%d]", slices.Index(t.notes, note)+1); !strings.Contains(marks, mark) {
			marks += mark
		}
	}
	return marks
}
