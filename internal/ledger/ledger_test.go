package ledger_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var topicID = [16]byte{1}

// The fixture is what users have stored. It is never regenerated.
func stored(t testing.TB) []string {
	data, err := os.ReadFile("testdata/entries-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")), "\n")
}

func TestFixture(t *testing.T) {
	l := ledger.New(topicID)
	for _, line := range stored(t) {
		entry, err := ledger.Decode([]byte("keepup/1"), []byte(line))
		if err != nil {
			t.Fatal(err)
		}
		l.Apply(entry)
	}
	if got := fmt.Sprint(slices.Collect(l.Outstanding(0, 0, 12))); got != "[[0 3] [7 8] [9 12]]" || l.At(0, 8).Reason != "load test" || l.End(2) != 10 {
		t.Errorf("outstanding: %s", got)
	}

	e := ledger.NewEntry(topicID, ledger.Settlement{Status: ledger.Replayed, Time: time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC), By: "oncall"})
	e.Add(0, 3, 3)
	e.Add(2, 9, 9)
	e.Add(0, 4, 4)
	e.Add(0, 5, 6) // past a marker
	if key, value, err := e.Encode("1"); string(key) != "keepup/1" || string(value) != stored(t)[0] || err != nil {
		t.Errorf("encodes as %s %s: %v", key, value, err)
	}
}

func TestLedgerAgreesWithAMapOfOffsets(t *testing.T) {
	const end = 40
	testbed.Property(t, func(t *rapid.T) {
		l, model := ledger.New(topicID), map[int64]ledger.Settlement{}
		for i := range rapid.IntRange(0, 8).Draw(t, "entries") {
			id := rapid.SampledFrom([][16]byte{topicID, topicID, topicID, {2}}).Draw(t, "topic")
			settlement := ledger.Settlement{Status: rapid.SampledFrom([]ledger.Status{ledger.Replayed, ledger.Discarded}).Draw(t, "status"), By: fmt.Sprint(i)}
			e := ledger.NewEntry(id, settlement)
			for range rapid.IntRange(0, 6).Draw(t, "records") { // in any order, as from a file
				from := rapid.Int64Range(0, end-8).Draw(t, "from")
				last := from + rapid.Int64Range(0, 6).Draw(t, "gap")
				e.Add(0, from, last)
				for offset := from; offset <= last && id == topicID; offset++ {
					if before, ok := model[offset]; !ok || before.Status == ledger.Discarded && settlement.Status == ledger.Replayed {
						model[offset] = settlement
					}
				}
			}
			l.Apply(e)
		}
		from, outstanding := rapid.Int64Range(0, end).Draw(t, "start"), map[int64]bool{}
		for span := range l.Outstanding(0, from, end) {
			for offset := span[0]; offset < span[1]; offset++ {
				outstanding[offset] = true
			}
		}
		for offset := range int64(end) {
			want, settled := model[offset]
			if got := l.At(0, offset); (got != nil) != settled || settled && *got != want || outstanding[offset] != (!settled && offset >= from) {
				t.Fatalf("offset %d is %+v, want %+v", offset, got, want)
			}
		}
	})
}

func TestLongNamesGetLedgersOfTheirOwn(t *testing.T) {
	long := strings.Repeat("a", 248)
	if a, b := ledger.TopicFor(long+"a"), ledger.TopicFor(long+"b"); a == b || len(a) != 249 || !ledger.IsTopic(a) {
		t.Errorf("got %s and %s", a, b)
	}
}

func FuzzDecode(f *testing.F) {
	for _, line := range append(stored(f), `{"version":1,"status":"replayed","offsets":{"0":[[5,2]],"1":[]}}`, "null") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, value string) {
		entry, err := ledger.Decode([]byte("keepup/1"), []byte(value))
		if err != nil || entry == nil {
			return
		}
		l := ledger.New(topicID)
		entry.TopicID = ledger.NewEntry(topicID, ledger.Settlement{}).TopicID
		l.Apply(entry)
		for partition, spans := range entry.Offsets {
			for _, span := range spans {
				if l.NextOutstanding(partition, span[0], span[1]) != span[1] {
					t.Errorf("%v is outstanding", span)
				}
			}
		}
	})
}

func TestEntryWithLeaderEpochsIsClippedAtATruncation(t *testing.T) {
	line, err := os.ReadFile("testdata/entries-v1-epochs.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	entry, err := ledger.Decode([]byte("keepup/1"), line)
	if err != nil || entry.LeaderEpochs[0] != 4 || entry.End(0) != 10 {
		t.Fatalf("got %+v: %v", entry, err)
	}
	if _, value, _ := entry.Encode("1"); string(value) != strings.TrimSpace(string(line)) {
		t.Errorf("encodes as %s", value)
	}
	entry.Clip(0, 7)
	l := ledger.New(topicID)
	l.Apply(entry)
	if got := fmt.Sprint(slices.Collect(l.Outstanding(0, 0, 12))); got != "[[3 5] [7 12]]" {
		t.Errorf("outstanding: %s", got)
	}
}
