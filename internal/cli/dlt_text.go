package cli

import (
	"fmt"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
)

const shownBatches = 5

// unreadableLines names a topic's unreadable batches. With advice, it says how to be rid of each.
func unreadableLines(topic string, all dlt.Unreadables, advice bool) (lines []string) {
	left := all.Records
	for _, batch := range all.First[:min(len(all.First), shownBatches)] {
		line := fmt.Sprintf("The batch at %s (%s) cannot be read: %s.", batch.Offsets, show.Count(batch.Records, "offset"), batch.Reason)
		if !batch.Counted {
			line += " It is left out, and may hold dead letters within the filters."
		}
		if advice {
			line += fmt.Sprintf(" To give it up: keepup dlt discard --offsets %s --reason unreadable %s", batch.Offsets, show.Operand(topic))
		}
		lines = append(lines, line)
		left -= batch.Records
	}
	if left > 0 {
		lines = append(lines, fmt.Sprintf("%s cannot be read either.", show.Count(left, "more offset")))
	}
	return lines
}

func unreadableText(lines []string, colour bool) (text string) {
	for _, line := range lines {
		text += show.Cell{Text: line, Style: show.Yellow}.Render(colour) + "\n"
	}
	return text
}

func picksOutstanding(f dlt.Filter) bool { return f.Status == "" || f.Status == ledger.Outstanding }

// absenceText says why a share group's dead letter lacks its record, or a part of it.
func absenceText(reason string, copied bool) string {
	if copied {
		return "only the copy of its key and value is left, as " + reason
	}
	return "it cannot be taken from its origin: " + reason
}
