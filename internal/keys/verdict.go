package keys

import (
	"fmt"
	"math"

	"github.com/keepup-kafka/keepup/internal/show"
)

// Verdict says how a key spreads the traffic.
type Verdict string

// The verdicts.
const (
	Even          Verdict = "even"
	DominantKey   Verdict = "dominant_key"
	CollidingKeys Verdict = "colliding_keys"
	TooFewKeys    Verdict = "too_few_keys"
	// Uneven is skew that the keys do not explain.
	Uneven           Verdict = "uneven"
	TooLittleTraffic Verdict = "too_little_traffic"
	// Unknown is for a sample that lacks some partitions.
	Unknown Verdict = "unknown"
)

const (
	// skewed is how many times its fair share makes a partition too busy.
	skewed = 1.5
	// leastRecords is the fewest on which anything is said.
	leastRecords = 20
	// stands is how many times another key's traffic makes a key stand out.
	stands = 2
)

// Balance is how evenly a key spreads the traffic.
type Balance struct {
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	// Skew is the busiest partition's traffic over the mean. It is nil without traffic.
	Skew *float64 `json:"skew"`
	// DistinctKeys counts those in the sample.
	DistinctKeys int         `json:"distinct_keys"`
	KeylessShare float64     `json:"keyless_share"`
	Parallelism  Parallelism `json:"parallelism"`
}

// Parallelism is the most that can be done at once, as a multiple of what one call at a time does.
type Parallelism struct {
	// Plain is for consumers that take a partition's records one by one: the busiest partition bounds it.
	Plain *float64 `json:"plain"`
	// Library is for Keepup's: the heaviest key bounds it. It is nil too when no record has a key.
	Library *float64 `json:"library"`
	// LibraryAtLeast says that no key is heavy enough for the sample to measure, so that more may be possible.
	LibraryAtLeast bool `json:"library_at_least"`
}

func (s *spread) balance() Balance {
	b := Balance{DistinctKeys: len(s.keys), KeylessShare: round(s.keyless)}
	b.Verdict, b.Summary = s.judge()
	if _, share := s.busiest(); share > 0 {
		b.Skew, b.Parallelism.Plain = new(round(share*float64(len(s.partitions)))), new(round(1/share))
	}
	if len(s.keys) > 0 {
		b.Parallelism.Library, b.Parallelism.LibraryAtLeast = new(round(1/s.keys[0].share)), !s.exact && s.keys[0].sampled < leastRecords
	}
	return b
}

func (s *spread) judge() (Verdict, string) {
	number, share := s.busiest()
	count := len(s.partitions)
	fair := 1 / float64(count)
	takes := fmt.Sprintf("takes %s of the records, where its fair share is %s", show.Percent(share), show.Percent(fair))
	// Three deviations, and more as there are more partitions to be the busiest by chance.
	chance := (3 + math.Log(float64(count))/2) * math.Sqrt(fair*(1-fair)/s.counted)
	here := s.keysIn(number)
	excess := share - (1-share)/max(1, float64(count-1))
	mostlyKeyed := s.keyless < 0.5
	switch {
	case s.effective < leastRecords || share >= skewed*fair && share-fair < chance:
		return TooLittleTraffic, "There are too few records to tell."
	case share >= skewed*fair && s.dominates(here, excess):
		return DominantKey, fmt.Sprintf("One key dominates: %s is %s of the records. Its partition %d %s.", s.quote(here[0].key), show.Percent(here[0].share), number, takes)
	case len(s.keys) < count && mostlyKeyed:
		return TooFewKeys, fmt.Sprintf("There are too few keys: %s for %s, so some get no keyed record.", show.Count(len(s.keys), "key"), show.Count(count, "partition"))
	case count == 1:
		return Even, "It has one partition, so there is nothing to spread."
	case share < skewed*fair:
		return Even, fmt.Sprintf("The load is even: the busiest partition %s.", takes)
	}
	if heavy, together := s.heavy(here, excess); heavy > 1 && together >= excess/2 {
		return CollidingKeys, fmt.Sprintf("Several keys collide: %d heavy ones, %s of the records, share partition %d. It %s.", heavy, show.Percent(together), number, takes)
	}
	if s.keyedExcess(here) >= excess/2 && s.isByChance(len(here)) {
		return TooFewKeys, fmt.Sprintf("There are too few keys to even out: %s for %s. Partition %d has %d, and %s.",
			show.Count(len(s.keys), "key"), show.Count(count, "partition"), number, len(here), takes)
	}
	return Uneven, fmt.Sprintf("The load is uneven, and no key is to blame: partition %d %s. A producer favours it.", number, takes)
}

func (s *spread) keysIn(partition int32) (here []*keyShare) {
	for _, k := range s.keys {
		if k.partition == partition {
			here = append(here, k)
		}
	}
	return here
}

// usualShare is the median key's, taking the lighter of two.
func (s *spread) usualShare() float64 { return s.keys[len(s.keys)/2].share }

func (s *spread) dominates(here []*keyShare, excess float64) bool {
	return len(here) > 0 && here[0].share >= excess/2 && (len(here) == 1 || here[0].share >= stands*here[1].share) &&
		(len(s.keys) == 1 || here[0].share >= stands*s.usualShare())
}

func (s *spread) heavy(here []*keyShare, excess float64) (count int, together float64) {
	const leastPart = 0.03
	for _, k := range here {
		if k.share >= stands*s.usualShare() && k.share >= leastPart*excess {
			count, together = count+1, together+k.share
		}
	}
	return count, together
}

// keyedExcess is what some keys have beyond the mean of the other partitions' keys.
func (s *spread) keyedExcess(here []*keyShare) float64 {
	var share float64
	for _, k := range here {
		share += k.share
	}
	return share - (1-s.keyless-share)/float64(len(s.partitions)-1)
}

// isByChance reports whether a hash could have given one partition so many of the keys.
func (s *spread) isByChance(keys int) bool {
	mean := float64(len(s.keys)) / float64(len(s.partitions))
	return float64(keys) <= mean+5*math.Sqrt(mean)+1
}

func (s *spread) quote(key string) string {
	if s.secret {
		return "one value"
	}
	return fmt.Sprintf("%q", show.Key(key))
}
