package sqlbox

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup"
)

// The headers that the relay adds.
const (
	IDHeader = "keepup-outbox-id"
	// ForHeader says what the id was issued for. A handler that copies its input's headers
	// to several new records would otherwise have all but one skipped as repeats.
	ForHeader = "keepup-outbox-for"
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
	hasTopicID := m.Origin.TopicID != [16]byte{}
	if id, _ := m.Header(IDHeader); len(id) > 0 {
		issuedFor, _ := m.Header(ForHeader)
		topic, rest, _ := strings.Cut(string(issuedFor), "/")
		topicID, digest, _ := strings.Cut(rest, "/")
		// A record that was handed off to another topic keeps its origin; one that was mirrored keeps its topic's name.
		sameTopic := topic == m.Topic || hasTopicID && topicID == hex.EncodeToString(m.Origin.TopicID[:])
		if sameTopic && digest == keyDigest(m.Key) {
			return string(id)
		}
	}
	if !hasTopicID {
		// The name tells topics apart, and the key most records of a topic that was made again.
		return fmt.Sprintf("%s/%d/%d/%s", m.Topic, m.Origin.Partition, m.Origin.Offset, keyDigest(m.Key))
	}
	return m.Origin.String()
}
