//go:build linux

package bench

import (
	"encoding/binary"
	"time"
)

// payload is the head of every record's value, and all that a handler needs to
// check order and completeness. ParallelConsumerPeer.java reads the same layout.
type payload struct {
	key      uint32
	sequence uint32 // counts the key's records from 0
	ofKey    uint32 // how many records the key has in all
	sentAt   int64  // Unix nanoseconds, or 0 when latency is not measured
}

const payloadSize = 20

func (p payload) put(value []byte) {
	binary.BigEndian.PutUint32(value, p.key)
	binary.BigEndian.PutUint32(value[4:], p.sequence)
	binary.BigEndian.PutUint32(value[8:], p.ofKey)
	binary.BigEndian.PutUint64(value[12:], uint64(p.sentAt))
}

func readPayload(value []byte) payload {
	return payload{
		key:      binary.BigEndian.Uint32(value),
		sequence: binary.BigEndian.Uint32(value[4:]),
		ofKey:    binary.BigEndian.Uint32(value[8:]),
		sentAt:   int64(binary.BigEndian.Uint64(value[12:])),
	}
}

func (p payload) age() time.Duration { return time.Since(time.Unix(0, p.sentAt)) }
