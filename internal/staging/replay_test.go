package staging

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// targetPercent of the incidents must get the right first cause. Every healthy run must be clean.
const targetPercent = 95

func TestReplay(t *testing.T) {
	for _, set := range []string{"tuning", "holdout"} {
		t.Run(set, func(t *testing.T) {
			recordings := load(t, set)
			if len(recordings) == 0 {
				t.Fatalf("testdata/%s is empty: doc.go says how to record it", set)
			}
			table := confusion{}
			for _, w := range watchers {
				t.Run(w.name, func(t *testing.T) { score(t, w, recordings, table) })
			}
			if testing.Verbose() {
				fmt.Printf("\n%s, %d runs:\n\n%s\n", set, len(recordings), table.markdown(recordings))
			}
		})
	}
}

func score(t *testing.T, w watcher, recordings []*recording, table confusion) {
	var incidents, right, healthy, clean, paged int
	for _, r := range recordings {
		o := w.judge(r)
		table[cell{label(r.Causes, "healthy"), w.name, label(o.named(r), "nothing")}]++
		if !o.right {
			t.Logf("MISS %s\n  at %s", r.describe(), o.describe(r))
		} else if wrong := o.misattributions(r); len(wrong) > 0 {
			t.Logf("%s has the right cause, but %s", r.name(), strings.Join(wrong, "; "))
		}
		incidents, right = incidents+one(!r.healthy()), right+one(!r.healthy() && o.right)
		healthy, clean, paged = healthy+one(r.healthy()), clean+one(r.healthy() && o.right), paged+one(o.paged)
	}
	t.Logf("%d of %d incidents right (%.1f%%); %d of %d healthy runs clean, %d paged",
		right, incidents, 100*float64(right)/float64(incidents), clean, healthy, paged)
	if clean < healthy {
		t.Error("a healthy run raised an alarm")
	}
	if w != likeWhy && 100*right < targetPercent*incidents {
		t.Errorf("the target is %d%%", targetPercent)
	}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func label(causes []diagnose.Cause, none string) string {
	var names []string
	for _, cause := range causes {
		names = append(names, "`"+string(cause)+"`")
	}
	return cmp.Or(strings.Join(names, " + "), none)
}

type cell struct{ staged, watcher, named string }

// confusion counts runs by what was staged and what was named.
type confusion map[cell]int

func (c confusion) markdown(recordings []*recording) string {
	runs := map[string]int{}
	for _, r := range recordings {
		runs[label(r.Causes, "healthy")]++
	}
	header := []string{"Staged", "Runs"}
	for _, w := range watchers {
		header = append(header, "Right, "+w.name)
	}
	rows := [][]string{header, slices.Repeat([]string{"---"}, len(header))}
	for _, s := range scenarios {
		if staged := label(s.causes, "healthy"); runs[staged] > 0 {
			row := []string{staged, fmt.Sprint(runs[staged])}
			for _, w := range watchers {
				row = append(row, c.answers(staged, w.name, label(s.causes, "nothing")))
			}
			rows = append(rows, row)
			delete(runs, staged)
		}
	}
	var table strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&table, "| %s |\n", strings.Join(row, " | "))
	}
	return table.String()
}

// answers gives the number of right answers, then each wrong one.
func (c confusion) answers(staged, watcher, right string) string {
	text := fmt.Sprint(c[cell{staged, watcher, right}])
	for _, key := range slices.SortedFunc(maps.Keys(c), func(a, b cell) int { return cmp.Compare(a.named, b.named) }) {
		if key.staged == staged && key.watcher == watcher && key.named != right {
			text += fmt.Sprintf("; %d as %s", c[key], key.named)
		}
	}
	return text
}
