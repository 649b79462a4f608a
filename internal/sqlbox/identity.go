package sqlbox

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup"
)

// The headers that the outbox adds.
const (
	IDHeader = "keepup-outbox-id"
	// ForHeader says what the id was issued for. A handler that copies its input's headers
	// to several new records would otherwise have all but one skipped as repeats.
	ForHeader = "keepup-outbox-for"
	// EpochHeader goes with an id that was derived from an origin, and holds that origin's leader epoch.
	EpochHeader = "keepup-outbox-epoch"
)

// IssuedFor is the value of ForHeader. The topic's id is zero where the broker has none.
func IssuedFor(topic string, topicID [16]byte, key []byte) []byte {
	value := append(append(make([]byte, 0, len(topic)+50), topic...), '/')
	return append(append(hex.AppendEncode(value, topicID[:]), '/'), keyDigest(key)...)
}

func keyDigest(key []byte) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// Identify returns the outbox's id if it was issued for this record, and otherwise the record's origin.
func Identify[T any](m keepup.Message[T]) string {
	if id := outboxID(m); id != "" {
		return id
	}
	return originID(m)
}

// EpochOf returns the leader epoch that tells a record from another which took the same id after
// a truncation. It is unknown for an id that does not come from an offset, as that is never reused.
func EpochOf[T any](m keepup.Message[T], id string) keepup.Epoch {
	if id == originID(m) {
		return m.OriginEpoch
	}
	text, present := m.Header(EpochHeader)
	if issued, _ := m.Header(IDHeader); !present || id != string(issued) {
		return keepup.Epoch{}
	}
	number, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return keepup.Epoch{}
	}
	return keepup.Epoch{Number: int32(number), Known: true}
}

// outboxID is empty unless the outbox issued an id for this very record.
func outboxID[T any](m keepup.Message[T]) string {
	id, _ := m.Header(IDHeader)
	if len(id) == 0 {
		return ""
	}
	issuedFor, _ := m.Header(ForHeader)
	topic, rest, _ := strings.Cut(string(issuedFor), "/")
	topicID, digest, _ := strings.Cut(rest, "/")
	// A record that was handed off to another topic keeps its origin; one that was mirrored keeps its topic's name.
	sameTopic := topic == m.Topic || m.Origin.TopicID != [16]byte{} && topicID == hex.EncodeToString(m.Origin.TopicID[:])
	if !sameTopic || digest != keyDigest(m.Key) {
		return ""
	}
	return string(id)
}

func originID[T any](m keepup.Message[T]) string {
	if m.Origin.TopicID == [16]byte{} {
		// The name tells topics apart, and the key most records of a topic that was made again.
		return fmt.Sprintf("%s/%d/%d/%s", m.Topic, m.Origin.Partition, m.Origin.Offset, keyDigest(m.Key))
	}
	return m.Origin.String()
}
