package dlt

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wire"
)

var exported = &Topic{Name: "orders-dlt", log: &logs.Topic{ID: [16]byte{1}, Partitions: []logs.Partition{{Stable: 100}}}}

// The fixture is what users have stored. It is never regenerated.
func stored(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/export-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSpace(data)
}

func encode(t *testing.T, l *Letter) []byte {
	line, err := show.EncodeJSON(exported.Line(l), "")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSpace(line)
}

func contents(l *Letter) []any {
	return []any{l.Partition, l.Offset, l.Key, l.OwnHeaders(nil), l.Value, l.About.Topic, l.About.Partition, l.About.Partitions, l.About.Group, l.About.Origin, l.About.Replays}
}

func TestExportFixture(t *testing.T) {
	failed := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)
	var want, got Letter
	want.describe(&kgo.Record{Offset: 7, Timestamp: failed, Value: []byte(`{"order":"<é>"}`), Headers: wire.DeadLetterHeaders(
		[]kgo.RecordHeader{{Key: "trace", Value: []byte{0, 0xff}}, {Key: "\xff"}},
		wire.DeadLetter{
			Topic: "orders", Group: "shipping", Partition: 4, Partitions: 12, Offset: 81220, TimestampMillis: failed.Add(-time.Minute).UnixMilli(),
			ErrorType: "*errors.errorString", Error: "no address", Stack: "goroutine 7", Attempts: 4, Replays: 1,
			Origin: wire.Origin{TopicID: [16]byte{2}, Partition: 4, Offset: 81220},
		})})
	if line := encode(t, &want); !bytes.Equal(line, stored(t)) {
		t.Errorf("encodes as\n%s", line)
	}
	if err := exported.readLine(stored(t), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(contents(&want), contents(&got)); diff != "" {
		t.Error(diff)
	}
}

func FuzzLineKeepsEveryByte(f *testing.F) {
	f.Add([]byte("\u2028\x7f"), []byte{0xff}, "\xed\xa0\x80")
	f.Fuzz(func(t *testing.T, key, value []byte, header string) {
		var want, got Letter
		want.describe(&kgo.Record{Key: key, Value: value, Headers: []kgo.RecordHeader{{Key: header, Value: value}}})
		if err := exported.readLine(encode(t, &want), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(contents(&want), contents(&got)); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzReadLine(f *testing.F) {
	f.Add(stored(f))
	f.Fuzz(func(t *testing.T, line []byte) {
		var l Letter
		if exported.readLine(line, &l) == nil && (l.Partition != 0 || l.Offset < 0 || l.Offset >= 100 || l.About.Replays < 0) {
			t.Errorf("took %+v", l)
		}
	})
}

func FuzzParseOffsets(f *testing.F) {
	f.Add("0:17,2:100-250,3:9-")
	f.Add("-1:-")
	f.Fuzz(func(t *testing.T, list string) {
		all, _ := ParseOffsets(list)
		for _, o := range all {
			if o.Partition < -1 || o.First < 0 || o.Last+1 <= o.First {
				t.Errorf("took %+v", o)
			}
		}
	})
}
