package wire

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// The broker corrupts metadata that is not UTF-8 and counts UTF-16 units, so a note is ASCII.
const notePrefix = "keepup1:"

// Section tags. A reader skips tags that it does not know, and bytes after the fields that it does.
const (
	tagCommit = iota + 1
	tagProcess
	tagBlocked
	tagHotKey
	tagPause
	tagDone
	tagEpochs
	tagStart
)

// Text limits, in bytes, which leave most of a note to the finished offsets.
const (
	maxNoteError   = 200
	maxNoteKey     = 100
	maxNoteVersion = 64
)

var noteEncoding = base64.RawURLEncoding.Strict()

// Encode returns the note in at most limit characters. It drops finished offsets
// from the highest down, then the status, and at last returns "".
func (n *Note) Encode(limit int) string {
	room := noteEncoding.DecodedLen(max(0, limit-len(notePrefix))) - crc32.Size
	raw := appendSection(nil, tagCommit, n.WrittenAt.UnixMilli(), n.Offset, n.DoneCount)
	if n.FirstPartitions > 0 {
		raw = appendSection(raw, tagStart, int64(n.FirstPartitions))
	}
	if len(raw) > room {
		return ""
	}
	if full := n.appendStatus(raw); len(full) <= room {
		raw = full
	}
	const sectionHeader = 4 // the tag, and a length of up to three bytes
	// Finished offsets are never written without their epochs.
	epochs := n.epochSection()
	if runs := encodeRuns(n.Offset, n.Done, room-len(raw)-len(epochs)-sectionHeader); len(runs) > 0 {
		raw = append(raw, epochs...)
		raw = appendField(append(raw, tagDone), string(runs))
	}
	return notePrefix + noteEncoding.EncodeToString(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
}

func (n *Note) appendStatus(raw []byte) []byte {
	raw = appendSection(raw, tagProcess, int64(n.Running), int64(n.Concurrency), Clip(n.AppVersion, maxNoteVersion))
	if b := n.Blocked; b != nil {
		raw = appendSection(raw, tagBlocked, string(b.Reason), b.Offset, int64(b.Attempts), Clip(b.Error, maxNoteError))
	}
	if k := n.HotKey; k != nil {
		raw = appendSection(raw, tagHotKey, k.Key[:min(len(k.Key), maxNoteKey)], int64(k.Waiting))
	}
	if p := n.Pause; p != nil {
		raw = appendSection(raw, tagPause, string(p.Reason), p.Since.UnixMilli(), Clip(p.Error, maxNoteError))
	}
	return raw
}

func (n *Note) epochSection() []byte {
	if len(n.Epochs) == 0 {
		return nil
	}
	values := []any{int64(len(n.Epochs))}
	from := n.Offset
	for _, span := range n.Epochs {
		values = append(values, int64(span.Epoch)+1, span.To-from)
		from = span.To
	}
	return appendSection(nil, tagEpochs, values...)
}

func appendSection(raw []byte, tag byte, fields ...any) []byte {
	var body []byte
	for _, field := range fields {
		body = appendField(body, field)
	}
	return appendField(append(raw, tag), string(body))
}

func appendField(raw []byte, field any) []byte {
	if text, ok := field.(string); ok {
		return append(binary.AppendUvarint(raw, uint64(len(text))), text...)
	}
	return binary.AppendUvarint(raw, uint64(max(0, field.(int64))))
}

// DecodeNote reads the metadata of a commit. It returns nil for metadata that
// is someone else's, damaged, or written for another offset, as after a reset.
func DecodeNote(metadata string, commit int64) *Note {
	encoded, ours := strings.CutPrefix(metadata, notePrefix)
	if !ours {
		return nil
	}
	raw, err := noteEncoding.DecodeString(encoded)
	end := len(raw) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(raw[end:]) != crc32.ChecksumIEEE(raw[:end]) {
		return nil
	}
	n := &Note{Offset: -1}
	for sections := (fields{rest: raw[:end]}); len(sections.rest) > 0; {
		tag, f := sections.number(), fields{rest: []byte(sections.text())}
		switch tag {
		case tagCommit:
			n.WrittenAt, n.Offset, n.DoneCount = f.time(), f.number(), f.number()
		case tagProcess:
			n.Running, n.Concurrency, n.AppVersion = f.count(), f.count(), f.text()
		case tagBlocked:
			n.Blocked = &Blocked{BlockReason(f.text()), f.number(), f.count(), f.text()}
		case tagHotKey:
			n.HotKey = &HotKey{f.text(), f.count()}
		case tagPause:
			n.Pause = &Pause{PauseReason(f.text()), f.time(), f.text()}
		case tagDone:
			n.Done, f.bad = decodeRuns(commit, f.rest)
		case tagEpochs:
			n.Epochs = f.epochs(commit)
		case tagStart:
			n.FirstPartitions = int32(f.count())
		}
		if sections.bad || f.bad {
			return nil
		}
	}
	if n.Offset != commit || commit < 0 {
		return nil
	}
	return n
}

// fields reads values in turn. After the first that is malformed it is bad and returns zeros.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number() int64 {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 || value > math.MaxInt64 {
		*f = fields{bad: true}
		return 0
	}
	f.rest = f.rest[size:]
	return int64(value)
}

func (f *fields) count() int { return int(min(f.number(), math.MaxInt32)) }

func (f *fields) time() time.Time { return time.UnixMilli(f.number()).UTC() }

func (f *fields) epochs(from int64) (spans []EpochSpan) {
	for range f.count() {
		epoch := f.count() - 1
		length := f.number()
		if length == 0 || from < 0 || length > math.MaxInt64-from {
			*f = fields{bad: true}
			return nil
		}
		from += length
		spans = append(spans, EpochSpan{int32(epoch), from})
	}
	return spans
}

func (f *fields) text() string {
	size := f.number()
	if size > int64(len(f.rest)) {
		*f = fields{bad: true}
		return ""
	}
	text := string(f.rest[:size])
	f.rest = f.rest[size:]
	return text
}

// Clip returns valid UTF-8 of at most limit bytes.
func Clip(text string, limit int) string {
	if text = text[:min(len(text), limit)]; utf8.ValidString(text) { // many times faster than what follows
		return text
	}
	return strings.ToValidUTF8(text, "")
}
