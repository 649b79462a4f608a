package wire_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// headersOf reads "key=value" pairs with a bar between them.
func headersOf(text string) (headers []wire.Header) {
	for pair := range strings.SplitSeq(text, "|") {
		key, value, _ := strings.Cut(pair, "=")
		headers = append(headers, wire.Header{Key: key, Value: []byte(value)})
	}
	return headers
}

const (
	springTrip = "kafka_dlt-original-topic=orders|kafka_dlt-original-partition=\x00\x00\x00\x04|kafka_dlt-original-offset=\x00\x00\x00\x00\x00\x00\x01\x00|" +
		"kafka_dlt-original-consumer-group=shipping|kafka_dlt-exception-fqcn=Wrapper|kafka_dlt-exception-cause-fqcn=Cause|kafka_dlt-exception-message=failed"
	connectTrip = "__connect.errors.topic=orders|__connect.errors.partition=4|__connect.errors.offset=256|__connect.errors.connector.name=s3|" +
		"__connect.errors.exception.class.name=DataException|__connect.errors.exception.message"
)

var deadLetterCases = map[string]wire.DeadLetter{
	springTrip: {Topic: "orders", Group: "shipping", Partition: 4, Offset: 256, ErrorType: "Cause", Error: "failed"},
	springTrip + "|kafka_dlt-original-consumer-group=retrier|kafka_dlt-key-exception-fqcn=BadKey": {
		Topic: "orders", Group: "retrier", Partition: 4, Offset: 256, ErrorType: "BadKey"},
	"kafka_original-topic=orders|kafka_original-partition=4|kafka_dlt-original-consumer-group=shipping|kafka_exception-cause-fqcn=Cause|kafka_exception-fqcn=Wrapper": {
		Topic: "orders", Group: "shipping", Partition: -1, Offset: -1, ErrorType: "Cause"},
	"__dlq.errors.topic=orders|__dlq.errors.partition=4|__dlq.errors.offset=256|__dlq.errors.group=shipping|__dlq.errors.delivery.count=5|__dlq.errors.message=rejected": {
		Topic: "orders", Group: "shipping", Partition: 4, Offset: 256, Attempts: 5, Error: "rejected", ShareGroup: true},
	springTrip + "|" + connectTrip: {Topic: "orders", Connector: "s3", Partition: 4, Offset: 256, ErrorType: "DataException"},
	"__streams.errors.topic=orders|__streams.errors.partition=4294967296|__streams.errors.offset=7|__streams.errors.exception=Bad|__streams.errors.message=a\xffb|message=own": {
		Topic: "orders", Partition: -1, Offset: 7, ErrorType: "Bad", Error: "ab"},
}

func TestReadDeadLetterOfEachWriter(t *testing.T) {
	for text, want := range deadLetterCases {
		want.TimestampMillis = -1
		got, found := wire.ReadDeadLetter(headersOf(text))
		if diff := cmp.Diff(want, got); diff != "" || !found {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
	if d, found := wire.ReadDeadLetter(headersOf("topic=orders|kafka_correlationId=7")); found || d.Topic != "" {
		t.Errorf("got %+v from a record's own headers", d)
	}
}

func TestReadDeadLetterGivesOurLastTrip(t *testing.T) {
	want := wire.DeadLetter{
		Topic: "retries", Group: "billing", Partition: 1, Partitions: 12, Offset: 2, TimestampMillis: 3, LogAppendTime: true,
		ErrorType: "*net.OpError", Error: "refused", Stack: "main.go", Attempts: 4, Origin: wire.Origin{Partition: 5, Offset: 6}, Replays: 7,
	}
	got, _ := wire.ReadDeadLetter(wire.DeadLetterHeaders(headersOf(springTrip), want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorKindMasksIDsAndNumbers(t *testing.T) {
	for message, want := range map[string]string{
		"order 81220 not found\n\tat Ship.java":                            "Base64Error: order # not found",
		"no user deadbeef-aaaa-4bbb-cccc-ddddeeeeffff.":                    "Base64Error: no user #.",
		"dial 10.0.0.7:5432 at 2027-01-05T10:00:00.5Z":                     "Base64Error: dial # at #",
		"cannot parse [123, 34, -7] of cust_A9 in orders":                  "Base64Error: cannot parse [#] of # in orders",
		"Listener method 'public void A.b(C)' threw exception; no order 7": "Base64Error: no order #",
		"": "Base64Error",
	} {
		if got := (&wire.DeadLetter{ErrorType: "Base64Error", Error: message}).ErrorKind(); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func FuzzMaskIDs(f *testing.F) {
	idOrNumber := regexp.MustCompile(`[\w-]*\d[\w-]*(?:(?:[.:]|, ?)[\w-]*\d[\w-]*)*`)
	for _, text := range []string{"a1, b2,c3:d, 4.", "é7\xff-_ [1, x] @2`{", "1,, 2:"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := wire.MaskIDs(text), idOrNumber.ReplaceAllLiteralString(text, "#"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzReadDeadLetter(f *testing.F) {
	for text := range deadLetterCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, _ := wire.ReadDeadLetter(headersOf(text))
		if !utf8.ValidString(d.Topic+d.Group+d.Connector+d.Error+d.Stack+d.ErrorKind()) || len(d.Error) > wire.MaxErrorMessage ||
			min(int64(d.Partition), d.Offset, d.TimestampMillis) < -1 {
			t.Errorf("got %+v", d)
		}
		for earlier := range deadLetterCases {
			before, _ := wire.ReadDeadLetter(headersOf(earlier))
			if after, _ := wire.ReadDeadLetterAfter(&before, headersOf(text)); after != d {
				t.Errorf("after %q got %+v, want %+v", earlier, after, d)
			}
		}
	})
}
