package show_test

import (
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/show"
)

func TestFitCountsWrappedRows(t *testing.T) {
	full := show.Cell{Text: strings.Repeat("é", 20), Style: show.Red}.Render(true) + "\n"
	wrapped := strings.Repeat("x", 21) + "\n"
	text := full + wrapped + "\nlast\n"
	for height, want := range map[int]string{
		0: text,
		6: text,
		5: full + wrapped + "… and 2 lines more\n",
		4: full + "… and 3 lines more\n",
	} {
		if got := show.Fit(text, 20, height); got != want {
			t.Errorf("in %d rows: got %q, want %q", height, got, want)
		}
	}
}
