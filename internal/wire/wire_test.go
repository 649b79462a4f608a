package wire_test

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func fullNote() *wire.Note {
	at := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)
	return &wire.Note{
		WrittenAt: at, Offset: 81220, Done: []wire.Range{{From: 81221, To: 81224}, {From: 81230, To: 5_000_000_000}}, DoneCount: 4_999_918_773,
		Blocked: &wire.Blocked{Reason: wire.Retrying, Offset: 81220, Attempts: 3, Error: "no such customer: é"},
		HotKey:  &wire.HotKey{Key: "tenant\xff7", Waiting: 900},
		Pause:   &wire.Pause{Reason: wire.BreakerOpen, Since: at.Add(-time.Minute), Error: "connection refused"},
		Running: 17, Concurrency: 256, AppVersion: "v1.4.2",
	}
}

// The fixtures are what users have stored. They are never regenerated.
func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

func TestNoteFixture(t *testing.T) {
	stored := fixture(t, "note-v1.txt")
	if diff := cmp.Diff(fullNote(), wire.DecodeNote(stored, 81220)); diff != "" {
		t.Error(diff)
	}
	if got := fullNote().Encode(wire.MaxNoteSize); got != stored {
		t.Errorf("encodes as\n%s", got)
	}
}

func noteWithEpochs() *wire.Note {
	note := fullNote()
	note.Epochs = []wire.EpochSpan{{Epoch: -1, To: 81222}, {Epoch: 0, To: 90_000}, {Epoch: 7, To: 5_000_000_000}}
	note.FirstPartitions = 12
	return note
}

func TestNoteWithEpochsFixture(t *testing.T) {
	stored := fixture(t, "note-epochs-v1.txt")
	if diff := cmp.Diff(noteWithEpochs(), wire.DecodeNote(stored, 81220)); diff != "" {
		t.Error(diff)
	}
	if got := noteWithEpochs().Encode(wire.MaxNoteSize); got != stored {
		t.Errorf("encodes as\n%s", got)
	}
}

func TestFinishedOffsetsNeverLoseTheirEpochs(t *testing.T) {
	for limit := range 400 {
		encoded := noteWithEpochs().Encode(limit)
		got := wire.DecodeNote(encoded, 81220)
		if len(encoded) > limit || got != nil && len(got.Done) > 0 && len(got.Epochs) != 3 {
			t.Errorf("in %d of %d characters: %+v", len(encoded), limit, got)
		}
	}
}

func seal(raw []byte) string {
	return "keepup1:" + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(slices.Clone(raw), crc32.ChecksumIEEE(raw)))
}

func unseal(note string) []byte {
	raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(note, "keepup1:"))
	return raw[:len(raw)-4]
}

func TestOnlyAWholeNoteForThisCommitIsRead(t *testing.T) {
	stored := fixture(t, "note-v1.txt")
	for cut := range len(stored) {
		if wire.DecodeNote(stored[:cut], 81220) != nil {
			t.Errorf("read a note cut at %d", cut)
		}
	}
	if wire.DecodeNote(stored, 81219) != nil || wire.DecodeNote("keepup2:"+stored[8:], 81220) != nil {
		t.Error("read a note of another commit or version")
	}
	if diff := cmp.Diff(fullNote(), wire.DecodeNote(seal(append(unseal(stored), 99, 2, 7, 7)), 81220)); diff != "" {
		t.Errorf("with a section from a later version: %s", diff)
	}
}

func TestNoteShrinksFromTheTopAndAlwaysFits(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		note, at := fullNote(), int64(81220)
		note.Done, note.Blocked.Error = nil, rapid.StringN(0, 3000, -1).Draw(t, "error")
		for _, run := range rapid.SliceOfN(rapid.Int64Range(1, 1<<40), 0, 1500).Draw(t, "runs") {
			note.Done = append(note.Done, wire.Range{From: at + 1 + run%3, To: at + 1 + run%3 + run})
			at = note.Done[len(note.Done)-1].To
		}
		limit := rapid.IntRange(0, wire.MaxNoteSize).Draw(t, "limit")
		encoded := note.Encode(limit)
		if len(encoded) > limit || strings.ContainsFunc(encoded, func(r rune) bool { return r <= ' ' || r > '~' }) || encoded == "" && limit >= 64 {
			t.Fatalf("got %q", encoded)
		}
		if encoded == "" {
			return
		}
		got := wire.DecodeNote(encoded, note.Offset)
		if !slices.Equal(got.Done, note.Done[:len(got.Done)]) || got.DoneCount != note.DoneCount || len(got.Done) < len(note.Done) && len(encoded) < limit-24 {
			t.Fatalf("%d of %d ranges in %d characters", len(got.Done), len(note.Done), len(encoded))
		}
	})
}

func TestUnfinished(t *testing.T) {
	note := wire.Note{Offset: 100, Done: []wire.Range{{From: 101, To: 150}}, DoneCount: 60} // 11 did not fit
	if whole, aged := note.Unfinished(0, 200), note.Unfinished(120, 200); whole != 40 || aged != 39 {
		t.Errorf("got %d, and %d once retention has reached 120", whole, aged)
	}
}

func FuzzDecodeNote(f *testing.F) {
	f.Add(unseal(fixture(f, "note-v1.txt")), int64(81220))
	f.Add(unseal(fixture(f, "note-epochs-v1.txt")), int64(81220))
	f.Add([]byte{1, 3, 0, 0, 0, 6, 2, 0xff, 0x01}, int64(0))
	f.Fuzz(func(t *testing.T, raw []byte, commit int64) {
		wire.DecodeNote("keepup1:"+string(raw), commit)
		note := wire.DecodeNote(seal(raw), commit)
		if note == nil {
			return
		}
		end := commit
		for _, r := range note.Done {
			if r.From <= end || r.To <= r.From {
				t.Fatalf("ranges out of order: %v from %d", note.Done, commit)
			}
			end = r.To
		}
		end = commit
		for _, span := range note.Epochs {
			if span.To <= end || span.Epoch < -1 {
				t.Fatalf("epochs out of order: %v from %d", note.Epochs, commit)
			}
			end = span.To
		}
		if again := wire.DecodeNote(note.Encode(1<<20), commit); again == nil || !cmp.Equal(again.Done, note.Done, cmpopts.EquateEmpty()) {
			t.Errorf("%+v came back as %+v", note, again)
		}
	})
}
