// Package ledger is the record of which dead letters have been replayed or discarded.
// It has no I/O and no clock.
//
// This is a stored format. docs/formats.md describes it, and testdata holds a fixture that every later version must read.
package ledger

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"time"
)

const (
	version      = 1
	keyPrefix    = "keepup/"
	topicSuffix  = "-keepup-ledger"
	maxTopicName = 249
)

// Partition is the only one of a ledger's topic that is used, so that entries have one order.
const Partition = 0

// TopicFor names the ledger of a dead-letter topic. It shares that topic's prefix, and so its prefixed ACLs.
func TopicFor(deadLetters string) string {
	if len(deadLetters)+len(topicSuffix) > maxTopicName {
		sum := fnv.New64a()
		sum.Write([]byte(deadLetters))
		deadLetters = fmt.Sprintf("%s-%016x", deadLetters[:maxTopicName-len(topicSuffix)-17], sum.Sum64())
	}
	return deadLetters + topicSuffix
}

// IsTopic reports whether a topic is a ledger.
func IsTopic(name string) bool { return strings.HasSuffix(name, topicSuffix) }

// Status is what has become of a dead letter.
type Status string

// Only the last two are written down.
const (
	Outstanding Status = "outstanding"
	Replayed    Status = "replayed"
	Discarded   Status = "discarded"
)

// Settlement is who dealt with some dead letters, and how.
type Settlement struct {
	Status Status    `json:"status"`
	Time   time.Time `json:"time"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// Entry is one record of a ledger.
type Entry struct {
	Version int `json:"version"`
	Settlement
	// TopicID keeps an entry from applying to a later topic of the same name.
	TopicID string `json:"topic_id"`
	Records int    `json:"records"`
	// Offsets holds the spans of each partition.
	Offsets map[int32][]Span `json:"offsets"`
	// LeaderEpochs holds the latest epoch that the writer knew of each partition. A record of a later epoch at one of
	// the offsets came after a truncation, and is not covered. Early entries have none.
	LeaderEpochs map[int32]int32 `json:"leader_epochs,omitempty"`
}

// Span is the offsets from the first up to, and not including, the second.
type Span [2]int64

// NewEntry returns an entry with no dead letters yet.
func NewEntry(topicID [16]byte, settlement Settlement) *Entry {
	return &Entry{Version: version, Settlement: settlement, TopicID: hex.EncodeToString(topicID[:]), Offsets: map[int32][]Span{}}
}

// Add adds a dead letter. The offsets from emptyFrom up to it hold no record, and may be covered too.
func (e *Entry) Add(partition int32, emptyFrom, offset int64) {
	e.AddSpan(partition, Span{emptyFrom, offset + 1}, 1)
}

// AddSpan adds offsets that hold so many dead letters.
func (e *Entry) AddSpan(partition int32, span Span, records int) {
	e.Records += records
	spans := e.Offsets[partition]
	if n := len(spans); n > 0 && spans[n-1][1] == span[0] {
		spans[n-1][1] = span[1]
		return
	}
	e.Offsets[partition] = append(spans, span)
}

// NoteEpoch records that a partition had reached a leader epoch. A negative one is unknown.
func (e *Entry) NoteEpoch(partition, epoch int32) {
	if epoch < 0 {
		return
	}
	if e.LeaderEpochs == nil {
		e.LeaderEpochs = map[int32]int32{}
	}
	e.LeaderEpochs[partition] = max(e.LeaderEpochs[partition], epoch)
}

// End returns the offset after the last that it covers in a partition.
func (e *Entry) End(partition int32) (end int64) {
	for _, span := range e.Offsets[partition] {
		end = max(end, span[1])
	}
	return end
}

// Clip takes out a partition's offsets from one on.
func (e *Entry) Clip(partition int32, end int64) {
	var kept []Span
	for _, span := range e.Offsets[partition] {
		if span[0] < end {
			kept = append(kept, Span{span[0], min(span[1], end)})
		}
	}
	e.Offsets[partition] = kept
}

// Encode returns the entry's record. Compaction keeps it for as long as no other has the same id.
func (e *Entry) Encode(id string) (key, value []byte, err error) {
	value, err = json.Marshal(e)
	return []byte(keyPrefix + id), value, err
}

// Decode returns nil for a stray record, which must not make the ledger unusable.
func Decode(key, value []byte) (*Entry, error) {
	if !bytes.HasPrefix(key, []byte(keyPrefix)) || value == nil {
		return nil, nil
	}
	var e Entry
	err := json.Unmarshal(value, &e)
	switch {
	case e.Version > version:
		return nil, fmt.Errorf("it has version %d, from a newer keepup: upgrade this one", e.Version)
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case e.Version != version || e.Status != Replayed && e.Status != Discarded:
		return nil, errors.New("it is damaged: it lacks a version or a status")
	}
	for _, spans := range e.Offsets {
		for _, span := range spans {
			if span[0] < 0 || span[1] <= span[0] {
				return nil, fmt.Errorf("it is damaged: %v is not a span of offsets", span)
			}
		}
	}
	return &e, nil
}
