package keys

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

// NoKey is the name under which to try records without one.
const NoKey = "none"

// Trial is the balance that another key would give.
type Trial struct {
	Key string `json:"key"`
	Balance
	// Shares are by partition.
	Shares []float64 `json:"shares"`
	// OrderLostShare is of the records whose present key would be spread over several new ones, or none.
	OrderLostShare float64 `json:"order_lost_share"`
	// Ordering says what is kept and given up.
	Ordering string `json:"ordering"`

	// nested says that each new key belongs to one present key, as an order does to a customer.
	nested bool
	// unique says that nearly every record would have a key of its own.
	unique bool
}

// column is one field of each record of a sample. It is nil where the record has none.
type column []*string

// Try needs a sample with payloads.
func (s *Sample) Try(name string) (*Trial, error) {
	if name != NoKey {
		s = s.withoutTombstones()
	}
	values, found := make(column, len(s.Records)), name == NoKey
	for i := 0; i < len(s.Records) && name != NoKey; i++ {
		if text, ok := valueOf(&s.Records[i], name); ok {
			values[i], found = &text, true
		}
	}
	if !found && len(s.Records) > 0 {
		return nil, s.explainMissing(name)
	}
	return s.trial(name, values, s.findPartitioner().likely, false), nil
}

// withoutTombstones leaves out the records that have no fields, although their producer would know the new key.
func (s *Sample) withoutTombstones() *Sample {
	isTombstone := func(r Record) bool { return r.Value == nil }
	if !slices.ContainsFunc(s.Records, isTombstone) {
		return s
	}
	rest := *s
	if rest.Records = slices.DeleteFunc(slices.Clone(s.Records), isTombstone); len(rest.Records) == 0 {
		return s
	}
	return &rest
}

func (s *Sample) explainMissing(name string) error {
	const shown = 20
	names := s.thinned(suggestionRecords).fieldNames()
	if len(names) == 0 {
		return fmt.Errorf("cannot try %q: the sampled records have no headers, and their values are not JSON objects", name)
	}
	return fmt.Errorf("no sampled record has text or a number at %q: try one of %s", name, strings.Join(names[:min(len(names), shown)], ", "))
}

func (s *Sample) trial(name string, values column, partitioner placement.Partitioner, secret bool) *Trial {
	count := len(s.Partitions)
	next := s.spreadOver(count, func(i int) keyed {
		if values[i] == nil {
			return keyed{partition: -1}
		}
		return keyed{*values[i], true, partitioner.Partition([]byte(*values[i]), int32(count))}
	})
	next.secret = secret
	t := &Trial{Key: name, Balance: next.balance(), unique: float64(len(next.keys)) > 0.99*float64(len(s.Records))*(1-next.keyless)}
	for _, share := range next.partitions {
		t.Shares = append(t.Shares, round(share))
	}
	lost, witnessed := s.compareOrder(values, t)
	t.OrderLostShare = round(lost)
	t.Ordering = t.describeOrder(s, values, witnessed)
	return t
}

// compareOrder returns the share of records that lose their order, and whether any present key was seen twice.
func (s *Sample) compareOrder(values column, t *Trial) (lost float64, witnessed bool) {
	type family struct {
		value  *string
		weight float64
		parted bool
	}
	families, owners := map[string]*family{}, map[string]string{}
	var total float64
	t.nested = true
	for i := range s.Records {
		r, value := &s.Records[i], values[i]
		if total += s.weight(r); r.Key == nil {
			continue
		}
		f := families[string(r.Key)]
		if f == nil {
			f = &family{value: value}
			families[string(r.Key)] = f
		} else {
			witnessed, f.parted = true, f.parted || value == nil || f.value == nil || *value != *f.value
		}
		if f.weight += s.weight(r); value != nil {
			if owner, known := owners[*value]; !known {
				owners[*value] = string(r.Key)
			} else if owner != string(r.Key) {
				t.nested = false
			}
		}
	}
	for _, f := range families {
		if f.parted || f.value == nil {
			lost += f.weight / total
		}
	}
	return lost, witnessed
}

func (t *Trial) describeOrder(s *Sample, values column, witnessed bool) string {
	kept := fmt.Sprintf("Only records with the same %s stay in order.", t.Key)
	if t.unique {
		kept = fmt.Sprintf("Nearly every sampled record has its own %s, so it may order nothing.", t.Key)
	}
	hasKeys, same := false, true
	for i := range s.Records {
		key := s.Records[i].Key
		hasKeys, same = hasKeys || key != nil, same && (key == nil) == (values[i] == nil) && (key == nil || string(key) == *values[i])
	}
	switch {
	case !hasKeys:
		return "No order is given up: the records have no key now."
	case same:
		return "This is the present key."
	case t.Key == NoKey:
		return "All order is given up. Records without a key also stick to a partition for a batch, so they even out only over time."
	case t.OrderLostShare > 0:
		return fmt.Sprintf("The order of the present key is given up, for at least %s of the records. %s", show.Percent(t.OrderLostShare), kept)
	case !witnessed:
		return "No present key was seen twice, so it is unknown what order is given up. " + kept
	default:
		return fmt.Sprintf("No order is given up in the sample: each present key has one %s.", t.Key)
	}
}

// ChangeSteps are how to move a topic to another key without reordering what is in flight.
func ChangeSteps(topic string) []string {
	return []string{
		pauseStep, drainStep(topic),
		"Start the producers with the new key, all at once: a rolling deploy would write both keys side by side.",
		"If producers cannot pause, send the new key to a new topic, and let each group start on it once it has finished the old one.",
		"On a compacted topic, or where consumers keep state by key, use a new topic: the old keys' records are never replaced.",
	}
}

const pauseStep = "Stop or pause every producer. An outbox can hold the records meanwhile."

// drainStep is the wait that keeps a key's records in order when it moves to another partition.
func drainStep(topic string) string {
	return "Replay its dead letters, and wait until every group has no offsets left: keepup lag --topic " + show.ShellWord(topic)
}
