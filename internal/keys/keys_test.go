package keys

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/placement"
)

// whole is the exact sample of some keys, as Java places them. The key "-" is none.
func whole(partitions int32, keys ...string) *Sample {
	s := &Sample{Topic: "orders", Partitions: make([]Span, partitions)}
	for i, key := range keys {
		r := Record{Partition: placement.Murmur2.Partition([]byte(key), partitions), Key: []byte(key), Bytes: 100}
		if key == "-" {
			r.Partition, r.Key = int32(i)%partitions, nil
		}
		s.add(r)
	}
	s.conclude()
	return s
}

func (s *Sample) add(r Record) {
	s.Records = append(s.Records, r)
	s.Partitions[r.Partition].To++
	s.Partitions[r.Partition].Covered++
	s.Offsets++
	s.WindowRecords++
}

// customers has each of so many keys so many times.
func customers(keys, times int) (all []string) {
	for i := range keys * times {
		all = append(all, fmt.Sprint("cus-", i%keys))
	}
	return all
}

func repeated(times int, keys ...string) (all []string) {
	for range times {
		all = append(all, keys...)
	}
	return all
}

func sharingAPartition(n int, partitions int32) (keys []string) {
	for i := 0; len(keys) < n; i++ {
		if key := fmt.Sprint("big-", i); placement.Murmur2.Partition([]byte(key), partitions) == 1 {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestVerdicts(t *testing.T) {
	favoured := whole(6, customers(600, 2)...)
	for i := range 2000 {
		favoured.add(Record{Partition: 2, Key: fmt.Append(nil, "manual-", i)})
	}
	sticky := whole(6, customers(60, 20)...)
	for range 900 {
		sticky.add(Record{Partition: 2})
	}
	// Each sampled record stands for a thousand.
	wide := whole(500, repeated(10_000, "-")...)
	for range 16 {
		wide.add(Record{Partition: 7})
	}
	for i := range wide.Partitions {
		wide.Partitions[i].To *= 1000
	}
	wide.conclude()
	for name, c := range map[string]struct {
		*Sample
		want Verdict
	}{
		"many keys":               {whole(12, customers(3000, 2)...), Even},
		"no keys":                 {whole(12, repeated(1200, "-")...), Even},
		"one partition":           {whole(1, append(customers(50, 1), repeated(500, "big")...)...), Even},
		"a whale":                 {whole(12, append(customers(1000, 1), repeated(600, "big")...)...), DominantKey},
		"a whale and a lesser":    {whole(12, append(customers(1000, 1), repeated(200, "big", "big", "big", "large")...)...), DominantKey},
		"a whale on two":          {whole(2, append(customers(400, 1), repeated(600, "big")...)...), DominantKey},
		"a whale among few":       {whole(12, append(customers(4, 20), repeated(900, "big")...)...), DominantKey},
		"only one key":            {whole(6, repeated(100, "big")...), DominantKey},
		"three in one partition":  {whole(12, append(customers(1000, 1), repeated(150, sharingAPartition(3, 12)...)...)...), CollidingKeys},
		"three keys":              {whole(12, customers(3, 200)...), TooFewKeys},
		"a key for each":          {whole(24, customers(24, 200)...), TooFewKeys},
		"a partition is favoured": {favoured, Uneven},
		"keyless ones stick":      {sticky, Uneven},
		"a thin sample of many":   {wide, Uneven},
		"twenty keys for each":    {whole(200, customers(4200, 10)...), TooFewKeys},
		"ten records":             {whole(3, repeated(10, "big")...), TooLittleTraffic},
		"a record for each":       {whole(64, customers(64, 1)...), TooLittleTraffic},
		"none":                    {whole(3), TooLittleTraffic},
	} {
		if got := c.Analyse(); got.Verdict != c.want {
			t.Errorf("%s: got %s, want %s: %s", name, got.Verdict, c.want, got.Summary)
		}
	}
}

func TestParallelismIsBoundByThePartitionOrTheKey(t *testing.T) {
	r := whole(4, append(repeated(100, sharingAPartition(3, 4)...), repeated(100, "-")...)...).Analyse()
	if p := r.Parallelism; *p.Plain != round(400.0/325) || *p.Library != 4 || r.KeylessShare != 0.25 || r.DistinctKeys != 3 || *r.TopKeys[0].Error != 0 {
		t.Errorf("plain %v, library %v, in %+v", *p.Plain, *p.Library, r)
	}
}

func TestKeyInTwoPartitionsIsAWarningWithItsCause(t *testing.T) {
	for want, place := range map[string]func([]byte) int32{
		"different partitioners":        func(key []byte) int32 { return placement.CRC32.Partition(key, 12) },
		"The count of partitions has c": func(key []byte) int32 { return placement.Murmur2.Partition(key, 5) },
	} {
		s := whole(12, customers(300, 1)...)
		for _, key := range customers(300, 1) {
			s.add(Record{Key: []byte(key), Partition: place([]byte(key))})
		}
		if r := s.Analyse(); r.SplitKeys < 200 || len(r.SplitExamples[0].Partitions) != 2 || !strings.Contains(r.Warnings[0], want) {
			t.Errorf("%d keys are split: %q", r.SplitKeys, r.Warnings)
		}
	}
}

// A key that comes in bursts is the worst case for a sample of runs of offsets.
func TestErrorBoundsHoldForAKeyThatComesInBursts(t *testing.T) {
	random, missed := rand.New(rand.NewPCG(3, 3)), 0
	const trials, burst = 200, 2000
	spans := []Span{{From: 1000, To: 401_000}, {To: 100_000}, {To: 37}, {}}
	for range trials {
		hot, truth := map[int64]bool{}, 0.0
		for i := range spans[0].size() / burst {
			if hot[i] = random.Float64() < 0.4; hot[i] {
				truth += burst / 500_037.0
			}
		}
		s := &Sample{Partitions: append([]Span{}, spans...)}
		planned := planSlices(spans, 2000, random)
		for _, part := range planned[:len(planned)/2+random.IntN(len(planned)/2)] { // and a bound cuts it short
			s.Partitions[part.partition].Covered += part.to - part.from
			for offset := part.from; offset < part.to; offset++ {
				r := Record{Partition: part.partition, Round: part.round}
				if part.partition == 0 && hot[(offset-1000)/burst] {
					r.Key = []byte("hot")
				}
				s.Records = append(s.Records, r)
			}
		}
		s.conclude()
		r := s.Analyse()
		if *r.Partitions[1].Records != 100_000 || *r.Partitions[2].Records != 37 || len(s.Records) > 2100 {
			t.Fatalf("%d records stand for %+v", len(s.Records), r.Partitions)
		}
		if len(r.TopKeys) == 0 || math.Abs(r.TopKeys[0].Share-truth) > *r.TopKeys[0].Error {
			missed++
		}
	}
	if missed > trials/12 {
		t.Errorf("the bound missed %d times in %d", missed, trials)
	}
}

func TestRoundThatWasCutShortDoesNotWidenTheBound(t *testing.T) {
	s := &Sample{Partitions: []Span{{To: 1e6, Covered: 4000}, {To: 1e6, Covered: 3000}}}
	for i := range int32(7000) {
		r := Record{Partition: i / 1000 % 2, Round: i / 2000}
		if r.Partition == 0 && i%2 == 0 {
			r.Key = []byte("steady")
		}
		s.Records = append(s.Records, r)
	}
	s.conclude()
	if top := s.Analyse().TopKeys[0]; top.Share != 0.25 || *top.Error > 0.015 {
		t.Errorf("got %v ± %v", top.Share, *top.Error)
	}
}

// shop has one customer with half of the records. Each order has three.
func shop() *Sample {
	var keys []string
	for _, key := range append(customers(600, 1), repeated(600, "big")...) {
		keys = append(keys, key, key, key)
	}
	s := whole(6, keys...)
	for i := range s.Records {
		r := &s.Records[i]
		r.Value = fmt.Appendf(nil, `{"customer":%q,"order":{"id":%d,"cents":%d},"event":"e%d","items":[{"sku":"s%d"}],"a.b":true,"note":null}`,
			r.Key, 9007199254740993+int64(i/3), i%500, i, i%7)
		r.Headers = []kgo.RecordHeader{{Key: "region", Value: fmt.Append(nil, len(r.Key)%2)}}
	}
	s.Records[0].Value = append([]byte{0, 0, 0, 0, 7}, s.Records[0].Value...)
	return s
}

func TestTry(t *testing.T) {
	s := shop()
	for name, want := range map[string]string{
		"order.id":      "even 1200 0.5 The order of the present key is given up, for at least 50% of the records. Only records with the same order.id",
		"$.order.id":    "even 1200 0.5 ",
		"customer":      "dominant_key 601 0 This is the present key.",
		"items[0].sku":  "too_few_keys 7 1 ",
		"a.b":           "dominant_key 1 0 No order is given up",
		"region":        "dominant_key 2 0 No order is given up",
		"header:region": "dominant_key 2 0 ",
		"event":         "even 3600 1 The order of the present key is given up, for at least 100% of the records. Nearly every",
		"none":          "even 0 1 All order is given up.",
	} {
		trial, err := s.Try(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(trial.Verdict, " ", trial.DistinctKeys, " ", trial.OrderLostShare, " ", trial.Ordering); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
	for _, name := range []string{"order", "note", "order.idd", "header:customer", "items.9.sku"} {
		if _, err := s.Try(name); err == nil || !strings.Contains(err.Error(), "order.cents, order.id") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := whole(2, "a").Try("id"); err == nil || !strings.Contains(err.Error(), "not JSON") {
		t.Errorf("got %v", err)
	}
}

func TestSuggestPrefersAnEvenKeyThatKeepsSomeOrder(t *testing.T) {
	var names []string
	for _, trial := range shop().Suggest() {
		names = append(names, trial.Key)
	}
	if got := strings.Join(names, " "); !strings.HasPrefix(got, "order.id event order.cents ") || !strings.HasSuffix(got, "a.b") {
		t.Errorf("got %s", got)
	}
}

func TestTombstonesDoNotCountAgainstAField(t *testing.T) {
	s := shop()
	for i := 0; i < len(s.Records); i += 3 {
		s.Records[i].Value = nil
	}
	if trial, err := s.Try("customer"); err != nil || trial.Ordering != "This is the present key." {
		t.Errorf("got %+v, %v", trial, err)
	}
	if best := s.Suggest()[0]; best.Key != "order.id" {
		t.Errorf("got %+v", best)
	}
}

func TestSuggestQuotesNoValue(t *testing.T) {
	s := shop()
	for i := range s.Records {
		s.Records[i].Headers = []kgo.RecordHeader{{Key: "authorization", Value: []byte("hunter2")}}
	}
	if all, _ := json.Marshal(s.Suggest()); bytes.Contains(all, []byte("hunter2")) || !bytes.Contains(all, []byte("authorization")) {
		t.Errorf("got %s", all)
	}
}

func TestEmptyKeyHasNoOrderToBreak(t *testing.T) {
	s := whole(4, customers(400, 1)...)
	for partition := range int32(4) {
		s.add(Record{Partition: partition, Key: []byte{}, Bytes: 100})
	}
	if r := s.Analyse(); len(r.Warnings) > 0 {
		t.Errorf("got %q", r.Warnings)
	}
}

func TestCompactedOffsetsAreNotRecords(t *testing.T) {
	s := whole(2, customers(400, 1)...)
	s.Partitions[0].To, s.Partitions[0].Covered = s.Partitions[0].To+3600, s.Partitions[0].Covered+3600
	s.conclude()
	if r := s.Analyse(); r.Sample.WindowRecords != 400 || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "Only 10% of the offsets") {
		t.Errorf("got %+v", r)
	}
}

func TestResizeSaysWhenItAssumesThePartitioner(t *testing.T) {
	for partitions, want := range map[int32]bool{1: true, 4: false} {
		if r := whole(partitions, customers(400, 1)...).Resize(8); r.PartitionerAssumed != want {
			t.Errorf("from %d partitions: got %+v", partitions, r)
		}
	}
}

func TestResizeNeedsAKnownPartitioner(t *testing.T) {
	s := whole(4, customers(4000, 1)...)
	if r := s.Resize(8); math.Abs(*r.MovedKeysShare-0.5) > 0.03 || r.After.Verdict != Even {
		t.Errorf("doubling moves %v of the keys", *r.MovedKeysShare)
	}
	for i := range 4000 {
		s.add(Record{Partition: int32(i % 4), Key: fmt.Append(nil, "manual-", i)})
	}
	if r := s.Resize(8); r.MovedKeysShare != nil || r.Reason == "" {
		t.Errorf("got %+v", r)
	}
}

func FuzzEveryFieldThatIsSuggestedCanBeRead(f *testing.F) {
	f.Add([]byte(`{"a":{"b":[1,{"c":null}],"d.e":"x"},"":1e3}`), "a.b[1].c")
	f.Fuzz(func(t *testing.T, value []byte, path string) {
		r := &Record{Value: value}
		valueOf(r, path)
		eachField(r, func(name, text string) {
			if got, ok := valueOf(r, name); !strings.ContainsAny(name, ".[]$:") && name != "" && (!ok || got != text) {
				t.Errorf("%q is %q, but reads as %q", name, text, got)
			}
		})
	})
}
