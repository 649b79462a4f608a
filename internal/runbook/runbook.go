// Package runbook gives the entries of docs/runbook.md, so that they are at hand wherever Keepup runs.
package runbook

import (
	"strings"

	"github.com/keepup-kafka/keepup/docs"
)

// The entries that are not named after a cause.
const (
	Unknown = "unknown"
	Behind  = "behind"
)

// Entry says what to do about one cause.
type Entry struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Markdown is the whole entry, without its heading.
	Markdown string `json:"markdown"`
}

// Read returns the text that precedes the entries, and the entries.
func Read() (preface string, entries []Entry) {
	sections := strings.Split(docs.Runbook, "\n## ")
	for _, section := range sections[1:] {
		name, text, _ := strings.Cut(section, "\n\n")
		summary, _, _ := strings.Cut(text, ".")
		entries = append(entries, Entry{name, summary + ".", text})
	}
	return sections[0], entries
}
