package inbox

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// DefaultID is the id that the outbox gave the record, or else where the record was first
// written (Message.Origin). It is the same after a rebalance, an outbox resend, a replay or a hand-off.
//
// An outbox id counts only with the topic and key that it was issued for, so
// records that merely carry headers copied from another are not taken for repeats.
func DefaultID[T any](m keepup.Message[T]) (string, error) { return sqlbox.Identify(m), nil }

// HeaderID takes the id from a header, which must be unique across all the group's topics.
// A record that lacks it is dead-lettered.
func HeaderID[T any](name string) func(keepup.Message[T]) (string, error) {
	return func(m keepup.Message[T]) (string, error) {
		id, _ := m.Header(name)
		if len(id) == 0 {
			return "", keepup.Permanent(fmt.Errorf("inbox: the id header %q is missing or empty: have the producer set it, or use DefaultID", name))
		}
		return string(id), nil
	}
}

const (
	longestID    = 200
	digestPrefix = "sha256:"
)

// storable leaves readable ids as they are, and digests those that a text column or its index would refuse.
func storable(id string) string {
	if len(id) <= longestID && utf8.ValidString(id) && !strings.Contains(id, "\x00") && !strings.HasPrefix(id, digestPrefix) {
		return id
	}
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256([]byte(id)))
}
