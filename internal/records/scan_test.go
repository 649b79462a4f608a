package records_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

const (
	logAppendTime = 1 << 3
	transactional = 1 << 4
	control       = 1 << 5
)

func encodeRecords(all []kmsg.Record) (raw []byte) {
	for _, r := range all {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		raw = r.AppendTo(raw)
	}
	return raw
}

func encode(batch kmsg.RecordBatch, codec int, all ...kmsg.Record) []byte {
	batch.Records, batch.NumRecords = encodeRecords(all), int32(len(all))
	if compressor, _ := kgo.DefaultCompressor(codecs[codec]); compressor != nil && len(all) > 0 {
		compressed, used := compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = compressed, batch.Attributes|int16(used)
	}
	batch.Magic = 2
	return seal(batch.AppendTo(nil))
}

func seal(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

type found struct{ Offset, Timestamp int64 }

func scanAll(scanner *records.Scanner, response *kmsg.FetchResponseTopicPartition, from int64) (all []found, next int64, err error) {
	next, err = scanner.Scan(response, from, func(offset, timestamp int64) int64 {
		all = append(all, found{offset, timestamp})
		return offset + 1
	})
	return all, next, err
}

// randomLog has gaps, empty batches, and interleaved transactions that commit or abort.
func randomLog(t *rapid.T) (response kmsg.FetchResponseTopicPartition) {
	var end int64
	openSince := map[int64]int64{}
	for range rapid.IntRange(1, 12).Draw(t, "batches") {
		producer := rapid.Int64Range(0, 2).Draw(t, "producer") // 0 uses no transactions
		batch := kmsg.RecordBatch{FirstOffset: end + rapid.Int64Range(0, 2).Draw(t, "gap"), ProducerID: producer, MaxTimestamp: 77}
		batch.FirstTimestamp = rapid.Int64Range(-1, 1000).Draw(t, "base timestamp")
		var all []kmsg.Record
		if since, open := openSince[producer]; open && rapid.Bool().Draw(t, "ends") {
			commit := rapid.ByteMax(1).Draw(t, "commit")
			batch.Attributes, all = transactional|control, []kmsg.Record{{Key: []byte{0, 0, 0, commit}}}
			if delete(openSince, producer); commit == 0 {
				response.AbortedTransactions = append(response.AbortedTransactions,
					kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: producer, FirstOffset: since})
			}
		} else {
			batch.Attributes = rapid.SampledFrom([]int16{0, logAppendTime}).Draw(t, "attributes")
			if producer > 0 {
				if batch.Attributes |= transactional; !open {
					openSince[producer] = batch.FirstOffset
				}
			}
			batch.LastOffsetDelta = rapid.Int32Range(0, 6).Draw(t, "last delta")
			for delta := range batch.LastOffsetDelta + 1 {
				if rapid.Bool().Draw(t, "survives compaction") {
					all = append(all, kmsg.Record{OffsetDelta: delta, TimestampDelta64: rapid.Int64Range(-500, 1<<40).Draw(t, "time delta"),
						Key:     rapid.SampledFrom([][]byte{nil, {}, []byte("key"), make([]byte, 5000)}).Draw(t, "key"),
						Headers: []kmsg.Header{{Key: "null"}, {Key: "name", Value: []byte("value")}}[:rapid.IntRange(0, 2).Draw(t, "headers")],
						Value:   make([]byte, rapid.SampledFrom([]int{0, 30, 9000}).Draw(t, "size"))})
				}
			}
		}
		response.RecordBatches = append(response.RecordBatches, encode(batch, rapid.IntRange(0, len(codecs)-1).Draw(t, "codec"), all...)...)
		end = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	}
	cut := rapid.IntRange(0, min(80, len(response.RecordBatches))).Draw(t, "bytes cut off")
	response.RecordBatches = response.RecordBatches[:len(response.RecordBatches)-cut]
	return response
}

func TestScanAgreesWithTheFullDecoder(t *testing.T) {
	scanner := records.NewScanner(kgo.DefaultDecompressor())
	testbed.Property(t, func(t *rapid.T) {
		response := randomLog(t)
		decoded, wantNext := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted()},
			&response, kgo.DefaultDecompressor(), nil)
		from := rapid.Int64Range(0, wantNext).Draw(t, "from")
		var want []found
		for _, r := range decoded.Records {
			if r.Offset >= from {
				want = append(want, found{r.Offset, r.Timestamp.UnixMilli()})
			}
		}
		got, next, err := scanAll(scanner, &response, from)
		if diff := cmp.Diff(want, got); diff != "" || err != nil || decoded.Err != nil || next != wantNext {
			t.Fatalf("next %d, want %d; errors %v, %v\n%s", next, wantNext, err, decoded.Err, diff)
		}
	})
}

func TestEnvelopesAgreeWithTheFullDecoder(t *testing.T) {
	scanner := records.NewScanner(kgo.DefaultDecompressor())
	testbed.Property(t, func(t *rapid.T) {
		response := randomLog(t)
		decoded, end := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted()},
			&response, kgo.DefaultDecompressor(), nil)
		from := rapid.Int64Range(0, end).Draw(t, "from")
		to := rapid.Int64Range(from, end).Draw(t, "to")
		var got, want []records.Envelope
		for _, r := range decoded.Records {
			if r.Offset >= from && r.Offset < to {
				want = append(want, records.Envelope{
					Offset: r.Offset, TimestampMillis: r.Timestamp.UnixMilli(),
					Key: r.Key[:min(len(r.Key), 4096)], Value: r.Value[:min(len(r.Value), 100)], Headers: append([]kgo.RecordHeader(nil), r.Headers...),
				})
			}
		}
		parts := records.Parts{KeyBytes: 4096, ValueBytes: 100, Header: func(string) bool { return true }}
		next, err := scanner.Envelopes(&response, from, to, parts, func(e records.Envelope) bool {
			got = append(got, e)
			return true
		})
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(records.Envelope{}, "PayloadBytes", "EncodedBytes")); diff != "" || err != nil || next != to {
			t.Fatalf("next %d, want %d; error %v\n%s", next, to, err, diff)
		}
	})
}

func TestFormatsThatOtherWritersUse(t *testing.T) {
	javaSnappy := kmsg.RecordBatch{FirstOffset: 6, Magic: 2, Attributes: int16(kgo.CodecSnappy), LastOffsetDelta: 1, FirstTimestamp: 900, NumRecords: 2,
		Records: xerial.Encode(nil, encodeRecords([]kmsg.Record{{Value: make([]byte, 100_000)}, {OffsetDelta: 1, TimestampDelta64: 99}}))}
	oldFormat := func(raw []byte) []byte {
		binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
		binary.BigEndian.PutUint32(raw[12:], crc32.ChecksumIEEE(raw[16:]))
		return raw
	}
	for name, c := range map[string]struct {
		raw     []byte
		missing bool
	}{
		"Java's snappy framing": {raw: seal(javaSnappy.AppendTo(nil))},
		"message format 1":      {raw: oldFormat((&kmsg.MessageV1{Offset: 7, Magic: 1, Timestamp: 999}).AppendTo(nil))},
		"message format 0":      {raw: oldFormat((&kmsg.MessageV0{Offset: 7}).AppendTo(nil)), missing: true},
	} {
		got, next, err := scanAll(records.NewScanner(kgo.DefaultDecompressor()), &kmsg.FetchResponseTopicPartition{RecordBatches: c.raw}, 7)
		if err != nil || next != 8 || len(got) != 1 || got[0].Offset != 7 || (got[0].Timestamp < 0) != c.missing || !c.missing && got[0].Timestamp != 999 {
			t.Errorf("%s: got %v, next %d, %v", name, got, next, err)
		}
	}
}

func TestCorruptBatchIsAnError(t *testing.T) {
	raw := encode(kmsg.RecordBatch{}, 0, kmsg.Record{Value: []byte("value")})
	raw[30]++ // in the timestamp
	if got, _, err := scanAll(records.NewScanner(kgo.DefaultDecompressor()), &kmsg.FetchResponseTopicPartition{RecordBatches: raw}, 0); err == nil {
		t.Errorf("got %v", got)
	}
}

func TestMemoryDoesNotFollowTheInflatedSize(t *testing.T) {
	const inflated = 96 << 20
	for _, codec := range []int{1, 3, 4} {
		raw := encode(kmsg.RecordBatch{LastOffsetDelta: 1}, codec, kmsg.Record{Value: make([]byte, inflated)}, kmsg.Record{OffsetDelta: 1, TimestampDelta64: 5})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, _, err := scanAll(records.NewScanner(kgo.DefaultDecompressor()), &kmsg.FetchResponseTopicPartition{RecordBatches: raw}, 1)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || len(got) != 1 || got[0] != (found{1, 5}) || allocated > inflated/4 {
			t.Errorf("codec %d: got %v, %v, after allocating %d bytes", codec, got, err, allocated)
		}
	}
}

func FuzzScan(f *testing.F) {
	for codec := range codecs {
		f.Add(encode(kmsg.RecordBatch{LastOffsetDelta: 1}, codec, kmsg.Record{Value: make([]byte, 200)}, kmsg.Record{OffsetDelta: 1}), int64(1))
	}
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(1<<20), kgo.SeedBrokers("unused.invalid"), kgo.DisableClientMetrics())
	if err != nil {
		f.Fatal(err)
	}
	client.Close() // only its bounded decompressor is wanted
	scanner := records.NewScanner(client.OptValue(kgo.WithDecompressor).(kgo.Decompressor))
	f.Fuzz(func(t *testing.T, raw []byte, from int64) {
		if len(raw) > 61 {
			raw = seal(bytes.Clone(raw)) // or the checksum would turn every input away
		}
		got, next, _ := scanAll(scanner, &kmsg.FetchResponseTopicPartition{RecordBatches: raw}, from)
		response := &kmsg.FetchResponseTopicPartition{RecordBatches: raw}
		if past, _ := scanner.Envelopes(response, 0, 100, records.Parts{}, func(records.Envelope) bool { return true }); past > 100 {
			t.Errorf("went on to %d", past)
		}
		if past, err := scanner.Records(response, 0, 100, func(*kgo.Record) bool { return true }); past > 100 || err != nil && past <= 0 {
			t.Errorf("went on to %d with %v", past, err)
		}
		if next < from || len(got) > 0 && got[0].Offset < from {
			t.Errorf("went back from %d: %v, next %d", from, got, next)
		}
	})
}
