package dlt

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// A search that started over after each of these reads would take many minutes.
func TestALongLineThatArrivesInSmallReads(t *testing.T) {
	const long = 8 << 20
	lines := scanLines(iotest.OneByteReader(strings.NewReader("a\r\n" + strings.Repeat("x", long) + "\n\nlast")))
	var lengths []int
	for lines.Scan() {
		lengths = append(lengths, len(lines.Bytes()))
	}
	if want := []int{1, long, 0, 4}; lines.Err() != nil || !slices.Equal(lengths, want) {
		t.Errorf("got lines of %v bytes and %v, want %v", lengths, lines.Err(), want)
	}
}
