package wire_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/wire"
)

var origin = wire.Origin{TopicID: [16]byte{0xab, 15: 1}, Partition: 4, Offset: 81220}

// storedHeaders reads a fixture of headers, and checks that they are the ones written today.
func storedHeaders(t *testing.T, name string, written []wire.Header) (stored []wire.Header) {
	t.Helper()
	for line := range strings.Lines(fixture(t, name)) {
		var h wire.Header
		if _, err := fmt.Sscanf(line, "%s %q", &h.Key, &h.Value); err != nil {
			t.Fatalf("%s: %q: %v", name, line, err)
		}
		stored = append(stored, h)
	}
	if diff := cmp.Diff(stored, written); diff != "" {
		t.Errorf("%s (-stored +written):\n%s", name, diff)
	}
	return stored
}

func TestHandOffFixture(t *testing.T) {
	stored := storedHeaders(t, "handoff-v1.txt", []wire.Header{wire.HandOffHeader("videos-slow", origin)})
	got, ok := wire.ReadHandOff("videos-slow", stored)
	if _, forwarded := wire.ReadHandOff("videos", stored); got != origin || !ok || forwarded {
		t.Errorf("got %v, %v, and %v on another topic", got, ok, forwarded)
	}
}

var replay = wire.Replay{Topic: "orders", Group: "shipping", Origin: origin, Count: 1}

func TestReplayFixture(t *testing.T) {
	if got, ok := wire.ReadReplay("orders", storedHeaders(t, "replay-v1.txt", replay.Headers())); got != replay || !ok {
		t.Errorf("got %+v, %v", got, ok)
	}
}

func TestDeadLetterFixture(t *testing.T) {
	want := wire.DeadLetter{
		Topic: "orders", Group: "shipping", Partition: 4, Partitions: 12, Offset: 90000, TimestampMillis: 1799143200000,
		ErrorType: "*keepup.PanicError", Error: "panic: boom", Stack: "goroutine 7", Attempts: 4, Origin: origin, Replays: 1,
	}
	written := wire.DeadLetterHeaders(append(replay.Headers(), wire.Header{Key: "own", Value: []byte("kept")}), want)
	stored := storedHeaders(t, "dead-letter-v1.txt", written)
	if got, found := wire.ReadDeadLetter(stored); got != want || !found {
		t.Errorf("got %+v, %v", got, found)
	}
	for _, h := range stored {
		if wire.IsOwnHeader(h.Key) != (h.Key == "own") {
			t.Errorf("%s is given to the wrong owner", h.Key)
		}
	}
}

func FuzzReadReplay(f *testing.F) {
	f.Add("orders", origin.String(), "1")
	f.Add("elsewhere", origin.String(), "1")
	f.Add("orders", "ab/4/81220", "1")
	f.Add("orders", origin.String(), "-1")
	f.Fuzz(func(t *testing.T, topic, originText, count string) {
		headers := wire.Replay{Topic: topic}.Headers()
		headers[2].Value, headers[3].Value = []byte(originText), []byte(count)
		replay, ok := wire.ReadReplay("orders", headers)
		if wellFormed := topic == "orders" && originText == origin.String() && count == "1"; wellFormed && !ok ||
			ok && (topic != "orders" || replay.Origin.String() != originText || replay.Count < 1) {
			t.Errorf("got %+v, %v", replay, ok)
		}
	})
}
