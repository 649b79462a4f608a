package show_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/show"
)

func TestShortenKeepsTheSubjectAndTheFix(t *testing.T) {
	for name, middle := range map[string]string{
		"a word":  strings.Repeat("語", 10_000),
		"a list":  strings.Repeat("name, ", 10_000),
		"lines":   strings.Repeat("line\n", 10_000),
		"escapes": strings.Repeat(`\x00`, 10_000),
	} {
		got := show.Shorten("group " + middle + " is unknown: check its name")
		keepsEnds := strings.HasPrefix(got, "group ") && strings.HasSuffix(got, " is unknown: check its name")
		if !keepsEnds || len(got) > 2000 || !utf8.ValidString(got) || !strings.Contains(got, " cut") {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

func TestShortenLeavesOrdinaryText(t *testing.T) {
	text := strings.Repeat("t", 249) + "/12  is stuck.\n\t" + strings.Repeat("It says why. ", 100)
	if got := show.Shorten(text); got != text {
		t.Errorf("got %q", got)
	}
}

func TestList(t *testing.T) {
	if got := show.List([]string{"a", "b"}); got != "a, b" {
		t.Errorf("got %q", got)
	}
	if got := show.List(slices.Repeat([]string{"a"}, 1520)); got != strings.Repeat("a, ", 19)+"a and 1,500 more" {
		t.Errorf("got %q", got)
	}
}
