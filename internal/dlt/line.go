package dlt

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wire"
)

const lineVersion = 1

// Line is a dead letter in JSON. This is a stored format: docs/formats.md describes it.
type Line struct {
	Version   int        `json:"version"`
	Topic     string     `json:"topic"`
	TopicID   string     `json:"topic_id"`
	Partition *int32     `json:"partition"`
	Offset    *int64     `json:"offset"`
	Timestamp *time.Time `json:"timestamp"`

	// Status is "unknown" where the ledger could not be read.
	Status  ledger.Status      `json:"status"`
	Settled *ledger.Settlement `json:"settled,omitempty"`

	Origin   lineOrigin `json:"origin"`
	Error    lineError  `json:"error"`
	Attempts int        `json:"attempts,omitempty"`
	Replays  int        `json:"replays"`

	Key     lineData     `json:"key"`
	Headers []lineHeader `json:"headers"`
	Value   lineData     `json:"value"`
}

type lineOrigin struct {
	Topic      string     `json:"topic,omitempty"`
	Partition  *int32     `json:"partition,omitempty"`
	Partitions int32      `json:"partitions,omitempty"`
	Offset     *int64     `json:"offset,omitempty"`
	Timestamp  *time.Time `json:"timestamp,omitempty"`
	Group      string     `json:"group,omitempty"`
	Connector  string     `json:"connector,omitempty"`
	ID         string     `json:"id,omitempty"`
	// ShareGroup says that a null key with a null value stands for the record at this place.
	ShareGroup bool `json:"share_group,omitempty"`
}

type lineError struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

type lineHeader struct {
	Key *string `json:"key,omitempty"`
	// KeyBase64 stands in for a key that is not UTF-8, which JSON cannot hold.
	KeyBase64 []byte   `json:"key_base64,omitempty"`
	Value     lineData `json:"value"`
}

// lineData tells a null from a field that was lost in editing.
type lineData struct {
	data  *show.Data
	given bool
}

func (d lineData) MarshalJSON() ([]byte, error) { return show.EncodeJSON(d.data, "") }

func (d *lineData) UnmarshalJSON(text []byte) error {
	d.given = true
	return json.Unmarshal(text, &d.data)
}

// Line returns one of the topic's dead letters for JSON.
func (t *Topic) Line(l *Letter) Line {
	line := t.BareLine(l)
	line.Key.data = show.NewData(l.Key)
	line.Value.data = show.NewData(l.Value)
	for _, own := range l.OwnHeaders(nil) {
		header := lineHeader{Key: &own.Key, Value: lineData{data: show.NewData(own.Value)}}
		if !utf8.ValidString(own.Key) {
			header.Key, header.KeyBase64 = nil, []byte(own.Key)
		}
		line.Headers = append(line.Headers, header)
	}
	return line
}

// BareLine is Line with a null key, no headers and a null value.
func (t *Topic) BareLine(l *Letter) Line {
	about := &l.About
	line := Line{
		Version: lineVersion, Topic: t.Name, TopicID: hex.EncodeToString(t.log.ID[:]),
		Partition: new(l.Partition), Offset: new(l.Offset), Timestamp: show.Timestamp(l.Timestamp),
		Status: l.Status(), Settled: l.Settled,
		Origin: lineOrigin{
			Topic: about.Topic, Partition: ifKnown(about.Partition), Partitions: about.Partitions, Offset: ifKnown(about.Offset),
			Timestamp: show.Timestamp(time.UnixMilli(about.TimestampMillis)), Group: about.Group, Connector: about.Connector,
			ShareGroup: about.ShareGroup,
		},
		Error:    lineError{about.ErrorType, about.Error, about.Stack},
		Attempts: about.Attempts, Replays: about.Replays,
		Headers: []lineHeader{},
	}
	if t.LedgerErr != nil {
		line.Status = "unknown"
	}
	if about.Origin != (wire.Origin{}) {
		line.Origin.ID = about.Origin.String()
	}
	return line
}

func ifKnown[T int32 | int64](number T) *T {
	if number < 0 {
		return nil
	}
	return &number
}

func orUnknown[T int32 | int64](number *T) T { return max(-1, *cmp.Or(number, new(T(-1)))) }
