package keys

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// suggestionRecords bounds the memory, as every field of each is held.
	suggestionRecords = 20_000
	// A field is found from so many records, and is no key if this share of all lacks it.
	discoveryRecords, mostMissing = 500, 0.2
)

// Suggest tries each field and header, and returns the best first. It needs a sample with payloads.
// It quotes no value, as nobody asked for the field and it may hold a token.
func (s *Sample) Suggest() []*Trial {
	partitioner := s.findPartitioner().likely
	s = s.withoutTombstones().thinned(suggestionRecords)
	columns := map[string]column{}
	for _, name := range s.fieldNames() {
		columns[name] = make(column, len(s.Records))
	}
	for i := range s.Records {
		eachField(&s.Records[i], func(name, text string) {
			if values := columns[name]; values != nil && len(text) <= maxFieldBytes {
				values[i] = &text
			}
		})
	}
	trials := []*Trial{}
	for name, values := range columns {
		if t := s.trial(name, values, partitioner, true); t.KeylessShare <= mostMissing {
			trials = append(trials, t)
		}
	}
	slices.SortFunc(trials, func(a, b *Trial) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(*a.Skew, *b.Skew), cmp.Compare(a.Key, b.Key))
	})
	return trials
}

// rank puts an even load first, and then the most order kept. A field that is merely different every time, or
// that cuts across the present keys as an amount does, spreads well and means nothing.
func (t *Trial) rank() int {
	switch {
	case t.Verdict != Even && t.Verdict != TooLittleTraffic:
		return 4
	case t.OrderLostShare == 0 && !t.unique:
		return 0
	case t.nested && !t.unique:
		return 1
	case t.unique:
		return 2
	default:
		return 3
	}
}

// thinned keeps whole runs of neighbours, so that records which share a field are still seen together.
func (s *Sample) thinned(records int) *Sample {
	const run = 100
	every := (len(s.Records) + records - 1) / records
	if every <= 1 {
		return s
	}
	thin := *s
	thin.Records, thin.Exact = nil, false
	for i := 0; i < len(s.Records); i += every * run {
		thin.Records = append(thin.Records, s.Records[i:min(i+run, len(s.Records))]...)
	}
	return &thin
}

// fieldNames returns the commonest first.
func (s *Sample) fieldNames() []string {
	const mostCounted = 50 * maxFields // some documents use ids as names
	counts := map[string]int{}
	for i := 0; i < len(s.Records); i += 1 + len(s.Records)/discoveryRecords {
		eachField(&s.Records[i], func(name, _ string) {
			if (counts[name] > 0 || len(counts) < mostCounted) && len(name) <= maxFieldBytes {
				counts[name]++
			}
		})
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return names[:min(len(names), maxFields)]
}
