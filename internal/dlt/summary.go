package dlt

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	topCounts = 10
	// maxCounted bounds the memory spent on errors that are all different.
	maxCounted = 4096
)

// Summary adds up dead letters.
type Summary struct {
	Records int64
	// Oldest is nil if none has a timestamp.
	Oldest                  *time.Time
	Errors, Origins, Groups Tally
	Unreadable              Unreadables
}

// Add counts a dead letter.
func (s *Summary) Add(l *Letter) {
	s.Records++
	if s.Oldest == nil || l.Timestamp.Before(*s.Oldest) {
		s.Oldest = cmp.Or(show.Timestamp(l.Timestamp), s.Oldest)
	}
	s.Errors.add(l.About.ErrorKind())
	s.Origins.add(l.About.Topic)
	s.Groups.add(l.About.LikelyGroup())
}

// Doubtful reports whether nothing shows that these are dead letters: neither the topic's name nor any header.
func (s *Summary) Doubtful(topic string) bool {
	return s.Records > 0 && s.Origins[""] == s.Records && !usualName.MatchString(topic)
}

// Tally counts names, of which "" stands for none. Past some thousands the rarest are forgotten, so a count may be short.
type Tally map[string]int64

// Count is how many dead letters share a name.
type Count struct {
	Name    string `json:"name"`
	Records int64  `json:"records"`
}

func (t *Tally) add(name string) { t.addMany(name, 1) }

func (t *Tally) addMany(name string, records int64) {
	if *t == nil {
		*t = Tally{}
	}
	(*t)[name] += records
	if len(*t) > maxCounted {
		for _, rare := range t.sorted()[maxCounted/2:] {
			delete(*t, rare.Name)
		}
	}
}

func (t Tally) sorted() []Count {
	counts := make([]Count, 0, len(t))
	for name, records := range t {
		counts = append(counts, Count{name, records})
	}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Records, a.Records), cmp.Compare(a.Name, b.Name)) })
	return counts
}

// Total adds up the counts.
func (t Tally) Total() (records int64) {
	for _, n := range t {
		records += n
	}
	return records
}

// Top returns the ten commonest.
func (t Tally) Top() []Count { return t.sorted()[:min(len(t), topCounts)] }
