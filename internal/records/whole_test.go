package records_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

type contents struct {
	Offset, Millis int64
	Key, Value     []byte
	Headers        []kgo.RecordHeader
}

func contentsOf(r *kgo.Record) contents {
	return contents{r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...)}
}

func TestRecordsAgreeWithTheFullDecoderWhereverTheVisitorStops(t *testing.T) {
	scanner := records.NewScanner(kgo.DefaultDecompressor())
	testbed.Property(t, func(t *rapid.T) {
		response := randomLog(t)
		decoded, end := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted()},
			&response, kgo.DefaultDecompressor(), nil)
		from := rapid.Int64Range(0, end).Draw(t, "from")
		to := rapid.Int64Range(from, end).Draw(t, "to")
		var got, want []contents
		for _, r := range decoded.Records {
			if r.Offset >= from && r.Offset < to {
				want = append(want, contentsOf(r))
			}
		}
		for from < to {
			next, err := scanner.Records(&response, from, to, func(r *kgo.Record) bool {
				got = append(got, contentsOf(r))
				return rapid.Bool().Draw(t, "more")
			})
			if err != nil || next <= from {
				t.Fatalf("went from %d to %d: %v", from, next, err)
			}
			from = next
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestUnreadableBatchCostsOnlyItsOwnOffsets(t *testing.T) {
	const zstd = 4
	middle := kmsg.RecordBatch{FirstOffset: 1, LastOffsetDelta: 1}
	second := kmsg.Record{OffsetDelta: 1}
	wrongLength := encode(middle, 0, kmsg.Record{}, second)
	wrongLength[23] = 0x7f // in its count of offsets
	notCompressed := middle
	notCompressed.Attributes = zstd

	for cause, c := range map[string]struct {
		batch []byte
		want  string
	}{
		"its checksum is wrong":        {wrongLength, "0, lost 1-2, 3"},
		"it does not decompress":       {encode(notCompressed, 0, kmsg.Record{}, second), "0, lost 1-2, 3"},
		"inflates to more than 64 MiB": {encode(middle, zstd, kmsg.Record{Value: make([]byte, records.MaxInflatedBytes)}, second), "0, lost 1-2, 3"},
		"more than 250,000 headers":    {encode(middle, zstd, kmsg.Record{Headers: make([]kmsg.Header, 250_001)}, second), "0, lost 1, 2, 3"},
	} {
		response := &kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(
			encode(kmsg.RecordBatch{}, 0, kmsg.Record{}), c.batch, encode(kmsg.RecordBatch{FirstOffset: 3}, 0, kmsg.Record{}))}
		scanner := records.NewScanner(kgo.DefaultDecompressor())
		var got []string
		for from, calls := int64(0), 0; from < 4 && calls < 4; calls++ {
			next, err := scanner.Records(response, from, 4, func(r *kgo.Record) bool {
				got = append(got, fmt.Sprint(r.Offset))
				return true
			})
			if batch, unreadable := errors.AsType[*records.Unreadable](err); unreadable && strings.Contains(err.Error(), cause) {
				got = append(got, "lost "+batch.Offsets())
			}
			from = next
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", cause, got, c.want)
		}
	}
}
