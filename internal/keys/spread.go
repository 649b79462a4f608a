package keys

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// spread is a sample's traffic under one choice of key. Shares are of 1.
type spread struct {
	partitions []float64
	keys       []*keyShare // the heaviest first
	keyless    float64
	// effective is the size of an unweighted sample that would be as precise.
	effective float64
	// counted is the records that the partitions' shares rest on.
	counted float64
	exact   bool
	// secret keeps keys out of summaries.
	secret bool
}

type keyShare struct {
	key       string
	share     float64
	sampled   int
	partition int32   // where it was first seen
	others    []int32 // and where else
}

// keyed is a record's key and partition under some choice. A record with no key and a negative partition goes anywhere.
type keyed struct {
	key       string
	hasKey    bool
	partition int32
}

func (s *Sample) asProduced(i int) keyed {
	r := &s.Records[i]
	return keyed{string(r.Key), r.Key != nil, r.Partition}
}

// present knows the partitions' shares from their offsets, however small the sample.
func (s *Sample) present() *spread {
	out := s.spreadOver(len(s.Partitions), s.asProduced)
	out.counted = float64(s.WindowRecords)
	return out
}

func (s *Sample) spreadOver(partitions int, place func(record int) keyed) *spread {
	out, byKey := &spread{partitions: make([]float64, partitions), exact: s.Exact}, map[string]*keyShare{}
	var total, squares, anywhere float64
	for i := range s.Records {
		total += s.weight(&s.Records[i])
	}
	for i := range s.Records {
		at, share := place(i), s.weight(&s.Records[i])/total
		if squares += share * share; at.partition < 0 {
			anywhere += share
		} else {
			out.partitions[at.partition] += share
		}
		if !at.hasKey {
			out.keyless += share
			continue
		}
		k := byKey[at.key]
		if k == nil {
			k = &keyShare{key: at.key, partition: at.partition}
			byKey[at.key], out.keys = k, append(out.keys, k)
		}
		if k.share, k.sampled = k.share+share, k.sampled+1; at.partition != k.partition && !slices.Contains(k.others, at.partition) {
			k.others = append(k.others, at.partition)
		}
	}
	for number := range out.partitions {
		out.partitions[number] += anywhere / float64(partitions)
	}
	slices.SortFunc(out.keys, func(a, b *keyShare) int { return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.key, b.key)) })
	if squares > 0 {
		out.effective, out.counted = 1/squares, 1/squares
	}
	return out
}

func (s *spread) busiest() (number int32, share float64) {
	share = slices.Max(s.partitions)
	return int32(slices.Index(s.partitions, share)), share
}

// errorOf is how far the share of the records that match may be from the window's, 19 times in 20. It is nil if that cannot be told.
func (s *Sample) errorOf(matches func(record int) bool) *float64 {
	if s.Exact {
		return new(0.0)
	}
	// Each partition's size is known, so only the differences within it are error. A round that was cut short then adds none.
	type stratum struct {
		records, matching float64
		rounds            uint32 // a bit for each
	}
	strata := make([]stratum, len(s.Partitions))
	var total, share, squares float64
	for i := range s.Records {
		r := &s.Records[i]
		p, weight := &strata[r.Partition], s.weight(r)
		p.records, p.rounds, total, squares = p.records+1, p.rounds|1<<r.Round, total+weight, squares+weight*weight
		if matches(i) {
			p.matching, share = p.matching+1, share+weight
		}
	}
	share /= total
	rounds := float64(mostRounds)
	for number, p := range strata {
		if span := s.Partitions[number]; p.matching > 0 && span.Covered < span.size() {
			rounds = min(rounds, float64(bits.OnesCount32(p.rounds)))
		}
	}
	if rounds < 2 {
		return nil
	}
	var byRound [mostRounds]float64
	for i := range s.Records {
		r := &s.Records[i]
		deviation := -strata[r.Partition].matching / strata[r.Partition].records
		if matches(i) {
			deviation++
		}
		byRound[r.Round] += deviation * s.weight(r) / total
	}
	var deviations float64
	for _, deviation := range byRound {
		deviations += deviation * deviation
	}
	degrees := rounds - 1
	student := 1.96 + 2.4/degrees + 3/(degrees*degrees) + 5.4/(degrees*degrees*degrees*degrees)
	betweenRounds := student * math.Sqrt(deviations*rounds/degrees)
	// Rounds can agree by luck, so it is never less than for records drawn one by one.
	oneByOne := 1.96*math.Sqrt(share*(1-share)*squares)/total + 2*squares/(total*total)
	return new(round(min(1, max(betweenRounds, oneByOne))))
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }
