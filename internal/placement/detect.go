package placement

import "math"

// doubt is the highest chance that keys placed by some other rule may have of passing for a known partitioner's.
const doubt = 0.001

// Sighting is a key seen in a partition.
type Sighting struct {
	Key       string
	Partition int32
}

// Sightings is a set.
type Sightings map[Sighting]struct{}

// Detect returns the partitioner that put every key where it was seen, with the topic's present count
// of partitions or one earlier count. It returns Unknown if none did, or if the keys are too few to rule out chance.
func Detect(seen Sightings, partitions int32) Partitioner {
	for earlier := partitions; earlier > 0; earlier-- {
		tried := len(Known) * int(partitions-earlier+1)
		for _, p := range Known {
			if p.chance(seen, earlier, partitions)*float64(tried) < doubt {
				return p
			}
		}
	}
	return Unknown
}

// chance is how likely keys strewn at random would fit as well. It is infinite when one does not fit.
func (p Partitioner) chance(seen Sightings, earlier, now int32) float64 {
	chance := 1.0
	for s := range seen {
		then, today := p.Partition([]byte(s.Key), earlier), p.Partition([]byte(s.Key), now)
		switch {
		case s.Partition != then && s.Partition != today:
			return math.Inf(1)
		case earlier == 1 && s.Partition == 0: // every partitioner agrees on a single partition
		case then == today || earlier == 1:
			chance /= float64(now)
		default:
			chance *= 2 / float64(now)
		}
	}
	return chance
}
