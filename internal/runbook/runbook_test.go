package runbook_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/docs"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/runbook"
)

func TestEveryCauseHasAnEntry(t *testing.T) {
	want := []string{runbook.Unknown, runbook.Behind}
	for _, cause := range diagnose.Causes {
		want = append(want, string(cause))
	}
	var got []string
	_, entries := runbook.Read()
	for _, entry := range entries {
		got = append(got, entry.Name)
		if strings.Contains(entry.Summary, "\n") || len(entry.Markdown) <= len(entry.Summary) {
			t.Errorf("%s must begin with one sentence on one line, and go on", entry.Name)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}

	// The server has no other page of the manual.
	for _, link := range regexp.MustCompile(`\]\((.*?)\)`).FindAllStringSubmatch(docs.Runbook, -1) {
		if name, local := strings.CutPrefix(link[1], "#"); !local || !slices.Contains(got, name) {
			t.Errorf("the link to %s is not to an entry", link[1])
		}
	}
}
