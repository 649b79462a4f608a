package outbox

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// batch is the rows of one round, in the order of seq.
type batch struct {
	rows []*row
	full bool // the table may have more
	// heldFrom is the seq of the first held row, for each lane that has one.
	heldFrom map[string]int64
}

type row struct {
	seq    int64
	id     string
	lane   string // rows in one lane keep their order
	record kgo.Record
	size   int
	damage error // why it cannot be a record

	fate   fate
	reason string // why it was refused; empty if it only waits behind one that was
	retry  bool
}

type fate int

const (
	unsent fate = iota
	sent
	setAside
)

// recordOverhead is about what our two headers and Kafka's framing take.
const recordOverhead = 160

func scanRow(from sqlbox.Row) (*row, error) {
	r := new(row)
	record := &r.record
	var nullKey, nullValue bool
	var headers []byte
	if err := from.Scan(&r.seq, &r.id, &record.Topic, &record.Key, &nullKey, &record.Value, &nullValue, &headers); err != nil {
		return r, err
	}
	record.Key, record.Value = sqlbox.Scanned(record.Key, nullKey), sqlbox.Scanned(record.Value, nullValue)
	r.size = len(record.Key) + len(record.Value) + len(headers) + len(record.Topic) + recordOverhead
	record.Headers, r.damage = sqlbox.DecodeHeaders(headers)
	r.lane = r.nameLane()
	return r, nil
}

// nameLane is short enough for an index, however long the key.
func (r *row) nameLane() string {
	if r.record.Key == nil { // it waits for no row, and none waits for it
		return fmt.Sprint("row ", r.seq)
	}
	sum := sha256.Sum256(slices.Concat([]byte(r.record.Topic), []byte{0}, r.record.Key))
	return hex.EncodeToString(sum[:16])
}

// stampedHeaders returns the record's headers, followed by its id.
func (r *row) stampedHeaders(topicID [16]byte) []kmsg.Header {
	headers := make([]kmsg.Header, 0, len(r.record.Headers)+2)
	for _, header := range r.record.Headers {
		headers = append(headers, kmsg.Header{Key: header.Key, Value: header.Value})
	}
	return append(headers,
		kmsg.Header{Key: sqlbox.IDHeader, Value: []byte(r.id)},
		kmsg.Header{Key: sqlbox.ForHeader, Value: sqlbox.IssuedFor(r.record.Topic, topicID, r.record.Key)})
}

func seqsOf(rows []*row) []int64 {
	seqs := make([]int64, len(rows))
	for i, r := range rows {
		seqs[i] = r.seq
	}
	return seqs
}

// holdIfBehind sets a row aside if an earlier one of its lane is, and reports whether it did.
func (b *batch) holdIfBehind(r *row) bool {
	if first, held := b.heldFrom[r.lane]; held && first < r.seq {
		r.fate = setAside
	}
	return r.fate == setAside
}

func (b *batch) refuse(r *row, cause error, retry bool) {
	if !b.holdIfBehind(r) {
		r.fate, r.reason, r.retry = setAside, cause.Error(), retry
		b.heldFrom[r.lane] = r.seq
	}
}
