package sqlbox

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/keepup-kafka/keepup"
)

// The headers that the relay adds.
const (
	IDHeader = "keepup-outbox-id"
	// ForHeader holds the Lane that the id was issued for. A handler that copies its input's
	// headers to several new records would otherwise have all but one skipped as repeats.
	ForHeader = "keepup-outbox-for"
)

// Lane names a topic and key in 32 characters.
func Lane(topic string, key []byte) string {
	var room [128]byte
	sum := sha256.Sum256(append(append(append(room[:0], topic...), 0), key...))
	return hex.EncodeToString(sum[:16])
}

// Identify returns the outbox's id if it was issued for this topic and key, and otherwise the record's origin.
func Identify[T any](m keepup.Message[T]) string {
	if id, _ := m.Header(IDHeader); len(id) > 0 {
		if lane, _ := m.Header(ForHeader); string(lane) == Lane(m.Topic, m.Key) {
			return string(id)
		}
	}
	if m.Origin.TopicID == [16]byte{} {
		// With no topic id, the name tells topics apart, and the key most records of a topic that was made again.
		return fmt.Sprintf("%s/%d/%d", Lane(m.Topic, m.Key), m.Origin.Partition, m.Origin.Offset)
	}
	return m.Origin.String()
}
