package dlt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

// clockSlack is how far a producer's clock may be ahead of the broker's, which dates a share group's dead letter.
const clockSlack = 5 * time.Second

// Origins completes share groups' dead letters. The broker writes those with no key and no value or, if
// the group copies records, with none of the record's headers. One goroutine may use it at a time.
type Origins struct {
	// AllowNewer takes a record that is newer than its dead letter.
	AllowNewer bool

	lookup lookup
	topics map[string]*logs.Topic
}

// Origins returns a reader of the records that the topic's dead letters point to.
func (t *Topic) Origins() *Origins {
	return &Origins{lookup: lookup{cluster: t.cluster}, topics: map[string]*logs.Topic{}}
}

// Absence is why a dead letter's record cannot be taken from its origin.
type Absence struct {
	// Reason is the same for all of a topic's records that are absent in the same way.
	Reason string
	// Copied says that the record is gone for good, and that the dead letter's copy of its key and value stands in for it.
	Copied bool

	denied bool
}

// Complete gives a share group's dead letter the key, value and headers of its record. It returns
// why it could not, or nil. It leaves any other dead letter as it is.
func (o *Origins) Complete(ctx context.Context, l *Letter) (*Absence, error) {
	if !l.incomplete {
		return nil, nil
	}
	record, gone, err := o.find(ctx, l)
	_, denied := errors.AsType[*logs.DeniedError](err)
	switch {
	case denied:
		return &Absence{Reason: err.Error(), denied: true}, nil
	case err != nil:
		return nil, err
	case record == nil:
		return &Absence{Reason: gone, Copied: l.hasPayload()}, nil
	}
	// The headers give no topic id, so only the record can show that its offset has been given out again.
	matchesCopy := bytes.Equal(l.Key, record.Key) && bytes.Equal(l.Value, record.Value)
	if l.hasPayload() && !matchesCopy {
		return &Absence{Reason: l.About.Topic + " has another record at that offset: it was made again or truncated", Copied: true}, nil
	}
	if !l.hasPayload() && record.Timestamp.After(l.Timestamp.Add(clockSlack)) && !o.AllowNewer {
		return &Absence{Reason: "the record at that offset of " + l.About.Topic + " is newer than its dead letter, so the topic was made again " +
			"or truncated. If its producer's clock is ahead instead, keepup dlt replay takes --allow-newer-origin"}, nil
	}
	whole := *l.Record
	whole.Key = record.Key
	whole.Value = record.Value
	whole.Headers = slices.Clone(record.Headers) // a replay rewrites them in place
	l.Record = &whole
	l.readBytes += sizeOf(record)
	l.incomplete = false
	l.readEarlierTrips()
	return nil, nil
}

// find returns the record at a dead letter's origin, or else why it is gone.
func (o *Origins) find(ctx context.Context, l *Letter) (record *kgo.Record, gone string, err error) {
	name, partition, offset := l.About.Topic, l.About.Partition, l.About.Offset
	if name == "" || partition < 0 || offset < 0 {
		return nil, "the headers do not say where the record is", nil
	}
	topic, err := o.measure(ctx, name)
	switch {
	case errors.Is(err, logs.ErrNoTopic):
		return nil, fmt.Sprintf("the topic %.249s no longer exists", name), nil
	case err != nil:
		return nil, "", err
	case int(partition) >= len(topic.Partitions) || offset >= topic.Partitions[partition].Stable:
		return nil, name + " does not reach that offset: it was made again or truncated, or has an open transaction", nil
	case offset < topic.Partitions[partition].Start:
		return nil, "retention has removed that offset from " + name, nil
	}
	record, err = o.lookup.at(ctx, topic, partition, offset)
	if batch, unreadable := errors.AsType[*records.Unreadable](err); unreadable {
		return nil, fmt.Sprintf("the record's batch in %s is unreadable: %v", name, batch.Cause), nil
	}
	return record, name + " has no committed record at that offset: it was compacted away, or its transaction was aborted", err
}

func (o *Origins) measure(ctx context.Context, name string) (*logs.Topic, error) {
	if topic := o.topics[name]; topic != nil {
		return topic, topic.Err
	}
	if len(o.topics) > maxNames {
		clear(o.topics)
	}
	topic, err := o.lookup.cluster.Measured(ctx, name)
	if topic != nil {
		o.topics[name] = topic
	}
	return topic, err
}

// Absences counts dead letters by why their records are absent.
type Absences struct {
	// Missing cannot be replayed. Copied can, without the record's headers.
	Missing, Copied Tally
}

// Add counts one, unless it is nil.
func (a *Absences) Add(absence *Absence) {
	switch {
	case absence == nil:
	case absence.Copied:
		a.Copied.add(absence.Reason)
	default:
		a.Missing.add(absence.Reason)
	}
}
