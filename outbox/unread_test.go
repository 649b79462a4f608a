package outbox

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Whatever writers do, reading only the spans gives what reading the whole table would.
func TestSpansHideNoRow(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		u, open := newUnread(), map[string][]int64{}
		var table, held []int64
		var drawn int64
		transactions := 0
		pick := func(t *rapid.T) string {
			if len(open) == 0 {
				t.Skip("no transaction is open")
			}
			return rapid.SampledFrom(slices.Sorted(maps.Keys(open))).Draw(t, "transaction")
		}
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(*rapid.T) {
				transactions++
				open[fmt.Sprint(transactions)] = nil
			},
			"add by turns": func(t *rapid.T) {
				writers := []string{pick(t), pick(t)}
				for i := range rapid.SampledFrom([]int{1, 2, 5, 3 * maxSpans}).Draw(t, "rows") {
					drawn++
					open[writers[i%2]] = append(open[writers[i%2]], drawn)
				}
			},
			"end": func(t *rapid.T) {
				name := pick(t)
				if rapid.Bool().Draw(t, "commit") {
					table = append(table, open[name]...)
				}
				delete(open, name)
			},
			"look at writers": func(*rapid.T) { u.sawWriters(slices.Collect(maps.Keys(open))) },
			"release": func(*rapid.T) {
				u.reopen(held)
				table, held = append(table, held...), nil
			},
			"read": func(t *rapid.T) {
				limit := rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "limit")
				slices.Sort(table)
				read := table[:min(limit, len(table))]
				u.advance(read, len(read) == limit)
				if table = table[len(read):]; rapid.Bool().Draw(t, "hold") {
					held = append(held, read...)
				}
			},
			"": func(t *rapid.T) {
				for _, seq := range table {
					if !u.covers(seq) {
						t.Fatalf("row %d is in none of %v", seq, u.spans)
					}
				}
				if len(u.spans) > maxSpans {
					t.Fatalf("%d spans", len(u.spans))
				}
			},
		})
	})
}

func TestAnOpenWriterKeepsOnlyTheGapsInView(t *testing.T) {
	u := newUnread()
	u.advance([]int64{1}, false)
	u.sawWriters(nil)
	for seq := int64(3); seq < 1000; seq++ { // row 2 is not committed
		u.advance([]int64{seq}, false)
		u.sawWriters([]string{"slow"})
	}
	if !u.covers(2) || u.covers(0) || u.covers(3) || u.covers(999) || !u.covers(1000) {
		t.Errorf("while it is open: %v", u.spans)
	}
	u.sawWriters([]string{preparedWriter})
	if u.advance(nil, false); !u.covers(2) {
		t.Errorf("once it is prepared: %v", u.spans)
	}
	u.sawWriters(nil)
	if u.advance(nil, false); u.hasGaps() {
		t.Errorf("once it has rolled back: %v", u.spans)
	}
}
