package keepup

import (
	"bytes"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// What a record and a header take in memory beyond their bytes.
const (
	recordOverhead = 200
	headerOverhead = 40
)

func sizeOf(record *kgo.Record) int64 {
	size := recordOverhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return int64(size)
}

// decodedBytes counts the memory that fetches have taken, as a clock by which records grow old.
type decodedBytes struct{ atomic.Int64 }

// OnFetchBatchRead is a franz-go hook.
func (d *decodedBytes) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	d.Add(int64(batch.UncompressedBytes + batch.NumRecords*recordOverhead))
}

func cloneRecord(record *kgo.Record) *kgo.Record {
	clone := *record
	clone.Key, clone.Value, clone.Headers = bytes.Clone(record.Key), bytes.Clone(record.Value), cloneHeaders(record.Headers)
	return &clone
}

func cloneHeaders(headers []kgo.RecordHeader) []kgo.RecordHeader {
	clone := slices.Clone(headers)
	for i := range clone {
		clone[i].Value = bytes.Clone(clone[i].Value)
	}
	return clone
}

const (
	minFetchBytes = 16 << 10
	regrowAfter   = time.Minute
)

// fetchSizer shrinks fetches that inflate to more than the buffer can take, as well compressed ones do.
type fetchSizer struct {
	total, perPartition int32 // as configured
	halvings            int
	changed             time.Time
}

func newFetchSizer(client *kgo.Client) fetchSizer {
	return fetchSizer{total: client.OptValue(kgo.FetchMaxBytes).(int32), perPartition: client.OptValue(kgo.FetchMaxPartitionBytes).(int32)}
}

func (s *fetchSizer) adapt(client *kgo.Client, overflowed bool) {
	switch {
	case overflowed && s.total>>(s.halvings+1) >= minFetchBytes:
		s.halvings++
	case !overflowed && s.halvings > 0 && time.Since(s.changed) > regrowAfter:
		s.halvings--
	default:
		return
	}
	s.changed = time.Now()
	total := s.total >> s.halvings
	client.UpdateFetchMaxBytes(total, min(s.perPartition, total))
}
