package keys

import (
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// A partitioner that places this share of so many keys is the producers', whatever put the rest elsewhere.
	nearlyAll, manyKeys = 0.9, 50
	maxSightings        = 5000
)

// partitionerEvidence is what the places of keys say of the producers.
type partitionerEvidence struct {
	certain placement.Partitioner
	// likely is also set when the keys fit, but are too few to rule out chance.
	likely placement.Partitioner
	fit    map[placement.Partitioner]float64
}

func (s *Sample) findPartitioner() partitionerEvidence {
	seen, count := placement.Sightings{}, int32(len(s.Partitions))
	for i := 0; i < len(s.Records) && len(seen) < maxSightings; i++ {
		if r := &s.Records[i]; len(r.Key) > 0 && len(r.Key) < maxKeyBytes { // clients differ on the empty key, and a longer one was cut
			seen[placement.Sighting{Key: string(r.Key), Partition: r.Partition}] = struct{}{}
		}
	}
	e := partitionerEvidence{certain: placement.Detect(seen, count), fit: map[placement.Partitioner]float64{}}
	e.likely = e.certain
	for _, p := range placement.Known {
		var placed float64
		for sighting := range seen {
			if p.Partition([]byte(sighting.Key), count) == sighting.Partition {
				placed++
			}
		}
		if e.fit[p] = round(placed / max(1, float64(len(seen)))); e.likely == placement.Unknown && e.fit[p] >= nearlyAll {
			if e.likely = p; len(seen) >= manyKeys && count > 1 {
				e.certain = p
			}
		}
	}
	return e
}

func (e partitionerEvidence) whySplit(partitions int) string {
	const wellAboveChance = 0.1
	var inUse []string
	for _, p := range placement.Known {
		if e.fit[p] > 1/float64(partitions)+wellAboveChance {
			inUse = append(inUse, fmt.Sprintf("%s places %s of the keys", p, show.Percent(e.fit[p])))
		}
	}
	switch {
	case e.certain != placement.Unknown && e.fit[e.certain] < nearlyAll:
		return "The count of partitions has changed."
	case len(inUse) > 1:
		return "The producers use different partitioners (" + strings.Join(inUse, ", ") + "): give them all the same."
	default:
		return "A producer chooses partitions by another rule, or the count of partitions has changed."
	}
}
