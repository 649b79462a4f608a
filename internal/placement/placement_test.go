package placement_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/keepup-kafka/keepup/internal/placement"
)

func strewn(keys int, place func(key []byte, i int) int32) placement.Sightings {
	seen := placement.Sightings{}
	for i := range keys {
		key := fmt.Sprint("cus-", i)
		seen[placement.Sighting{Key: key, Partition: place([]byte(key), i)}] = struct{}{}
	}
	return seen
}

func TestDetectSeesThroughOneChangeOfCount(t *testing.T) {
	for _, p := range placement.Known {
		for _, counts := range [][2]int32{{2, 2}, {12, 12}, {1, 3}, {3, 5}, {6, 12}, {100, 400}} {
			seen := strewn(100, func(key []byte, i int) int32 { return p.Partition(key, counts[i%2]) })
			if got := placement.Detect(seen, counts[1]); got != p {
				t.Errorf("%s on %v partitions is taken for %s", p, counts, got)
			}
		}
	}
}

func TestDetectIsNotFooledByChance(t *testing.T) {
	random, fooled := rand.New(rand.NewPCG(1, 1)), 0
	const trials = 5000
	for range trials {
		partitions := 1 + random.Int32N(12)
		if placement.Detect(strewn(random.IntN(20), func([]byte, int) int32 { return random.Int32N(partitions) }), partitions) != placement.Unknown {
			fooled++
		}
	}
	if fooled > trials/500 {
		t.Errorf("fooled %d times in %d", fooled, trials)
	}
	if got := placement.Detect(strewn(100, func([]byte, int) int32 { return 0 }), 6); got != placement.Unknown {
		t.Errorf("keys that are all in partition 0 are taken for %s", got)
	}
}
