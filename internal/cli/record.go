package cli

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/show"
)

// How much of one key, header or value is shown without --full.
const (
	shownTextBytes   = 4096
	shownBinaryBytes = 512
)

// Without --full, a record's headers end at either of these.
const (
	shownHeaders     = 50
	shownHeaderBytes = 16 << 10
)

// pieceBytes is how much of a large key or value is escaped at a time, as its printed form can be many times its size.
const pieceBytes = 48 << 10

const exactTime = "2006-01-02 15:04:05.000 MST"

// writeRecord lays out a record for a terminal. The writer must keep its first error, as a bufio.Writer does.
func writeRecord(out io.Writer, record *kgo.Record, full bool) {
	timestamp := "none"
	if t := show.Timestamp(record.Timestamp); t != nil {
		timestamp = t.Format(exactTime)
	}
	fmt.Fprintf(out, "timestamp: %s\n", timestamp)
	writeData(out, "key", record.Key, full)
	var written int
	for i, header := range record.Headers {
		if !full && (i == shownHeaders || written >= shownHeaderBytes) {
			fmt.Fprintf(out, "(%s; --full shows all)\n", show.Count(len(record.Headers)-i, "more header"))
			break
		}
		name := header.Key
		if !full {
			name = show.ShortName(name)
		}
		writeData(out, "header "+show.Line(name), header.Value, full)
		written += len(name) + min(len(header.Value), shownTextBytes)
	}
	writeData(out, "value", record.Value, full)
}

// writeData indents what takes several lines, so that it cannot pass for a label itself.
func writeData(out io.Writer, label string, data []byte, full bool) {
	text := isText(data)
	shown := data
	switch {
	case data == nil:
		fmt.Fprintf(out, "%s: (null)\n", label)
		return
	case len(data) == 0:
		fmt.Fprintf(out, "%s: (empty)\n", label)
		return
	case !full && !text:
		shown = data[:min(len(data), shownBinaryBytes)]
	case !full:
		shown = firstCharacters(data, shownTextBytes)
	}
	if text && len(shown) == len(data) && !bytes.ContainsRune(data, '\n') {
		fmt.Fprintf(out, "%s: ", label)
		writeText(out, data)
		fmt.Fprintln(out)
		return
	}
	size := show.Count(len(data), "byte")
	if !text {
		size += " of binary"
	}
	if len(shown) < len(data) {
		size += fmt.Sprintf("; the first %s follow, and --full shows all", show.Number(len(shown)))
	}
	fmt.Fprintf(out, "%s: (%s)\n", label, size)
	indented := &indenter{out: out}
	if text {
		writeText(indented, shown)
		fmt.Fprintln(indented)
		return
	}
	dumper := hex.Dumper(indented)
	_, _ = dumper.Write(shown)
	_ = dumper.Close()
}

func writeText(out io.Writer, text []byte) {
	for piece := range textPieces(text) {
		_, _ = io.WriteString(out, show.Lines(string(piece)))
	}
}

// isText is show.IsText with no copy of the whole.
func isText(data []byte) bool {
	if !utf8.Valid(data) {
		return false
	}
	for piece := range textPieces(data) {
		if !show.IsText(piece) {
			return false
		}
	}
	return true
}

// textPieces cuts valid UTF-8 between characters.
func textPieces(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			piece := firstCharacters(rest, pieceBytes)
			if !yield(piece) {
				return
			}
			rest = rest[len(piece):]
		}
	}
}

// firstCharacters returns at most so many bytes of valid UTF-8.
func firstCharacters(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// indenter starts each line with four spaces.
type indenter struct {
	out    io.Writer
	inLine bool
}

func (w *indenter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if !w.inLine {
			_, _ = io.WriteString(w.out, "    ")
		}
		if _, err := w.out.Write(line); err != nil {
			return 0, err
		}
		w.inLine = line[len(line)-1] != '\n'
	}
	return len(text), nil
}
