package dlt

import (
	"fmt"
	"testing"
)

func TestTallyKeepsALateFloodAmongErrorsThatAreAllDifferent(t *testing.T) {
	var tally Tally
	for i := range 50_000 {
		if tally.add(fmt.Sprint("rare ", i)); i >= 40_000 {
			tally.add("the flood")
		}
	}
	if top := tally.Top(); len(tally) > maxCounted || len(top) != topCounts || top[0].Name != "the flood" || top[0].Records < 9999 {
		t.Errorf("%d names, with %v on top", len(tally), top)
	}
}
