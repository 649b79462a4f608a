package sqlbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"", "\x02a\x02b\x02n\x01", "\x00\x00", "\x01\x00", "\x02a", "\x7e", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		want, _ := DecodeHeaders(data) // it may refuse, but not panic
		want = append(want, kgo.RecordHeader{Key: string(data), Value: data})
		got, err := DecodeHeaders(EncodeHeaders(want))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}

// Inboxes hold these ids, so their form cannot change.
func TestIdentify(t *testing.T) {
	const originID, keyDigest = "01000000000000000000000000000000", "8254c329a92850f6"
	issued := []kgo.RecordHeader{{Key: IDHeader, Value: []byte("id")}, {Key: ForHeader, Value: []byte("orders/" + originID + "/" + keyDigest)}}
	onOldBroker := []kgo.RecordHeader{issued[0], {Key: ForHeader, Value: IssuedFor("orders", [16]byte{}, []byte("k"))}}
	for name, c := range map[string]struct {
		topic   string
		topicID byte
		key     string
		headers []kgo.RecordHeader
		want    string
	}{
		"from the outbox":          {"orders", 1, "k", issued, "id"},
		"handed off":               {"slow", 1, "k", issued, "id"},
		"mirrored":                 {"orders", 2, "k", issued, "id"},
		"on an old broker":         {"orders", 0, "k", onOldBroker, "id"},
		"copied to another key":    {"orders", 1, "j", issued, originID + "/4/7"},
		"copied to another topic":  {"parcels", 2, "k", issued, "02000000000000000000000000000000/4/7"},
		"copied on an old broker":  {"parcels", 0, "k", onOldBroker, "parcels/4/7/" + keyDigest},
		"with only the id copied":  {"orders", 1, "k", issued[:1], originID + "/4/7"},
		"from some other producer": {"orders", 1, "k", nil, originID + "/4/7"},
	} {
		m := keepup.Message[int]{
			Topic: c.topic, Key: []byte(c.key), Headers: c.headers, Offset: 99,
			Origin: keepup.Origin{TopicID: [16]byte{c.topicID}, Partition: 4, Offset: 7},
		}
		if got := Identify(m); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// Topics hold these headers. The fixture is never regenerated.
func TestOutboxHeadersFixture(t *testing.T) {
	const id = "01942d4e-6f00-7abc-8def-0123456789ab"
	data, err := os.ReadFile("testdata/outbox-headers-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	m := keepup.Message[int]{Topic: "handed-off", Key: []byte("k"), Origin: keepup.Origin{TopicID: [16]byte{0xab, 15: 1}}}
	for line := range strings.Lines(string(data)) {
		var h kgo.RecordHeader
		if _, err := fmt.Sscanf(line, "%s %q", &h.Key, &h.Value); err != nil {
			t.Fatal(err)
		}
		m.Headers = append(m.Headers, h)
	}
	written := []kgo.RecordHeader{{Key: IDHeader, Value: []byte(id)}, {Key: ForHeader, Value: IssuedFor("orders", m.Origin.TopicID, m.Key)}}
	if diff := cmp.Diff(m.Headers, written); diff != "" || Identify(m) != id {
		t.Errorf("identified as %s; -stored +written:\n%s", Identify(m), diff)
	}
}

type stateError string

func (e stateError) Error() string    { return "SQLSTATE " + string(e) }
func (e stateError) SQLState() string { return string(e) }

func TestOutagesAreToldFromBadRecords(t *testing.T) {
	for err, want := range map[error]bool{
		stateError("57P01"): true, stateError("53100"): true, stateError("25006"): true, stateError("08006"): true,
		stateError("23505"): false, stateError("57014"): false, stateError("08P01"): false, io.EOF: false,
		errors.New("database is locked (5) (SQLITE_BUSY)"): true, errors.New(`bad note "database is locked"`): false,
	} {
		if got := isOutage(fmt.Errorf("ship: %w", err)); got != want {
			t.Errorf("%v: got %t", err, got)
		}
	}
}
