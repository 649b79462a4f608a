package testbed

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seedOnce sync.Once

// Property checks a property on the same cases in every run. Pass -rapid.seed to try others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	seedOnce.Do(func() {
		if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
			must(0, seed.Set("1"))
		}
	})
	rapid.Check(t, property)
}
