package dlt

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// maxLineBytes holds the largest record that can be read, in base64.
const maxLineBytes = 2 * records.MaxInflatedBytes

// File is a checked export. It is a private copy, so that what is sent is what was checked, and so that a pipe will do.
type File struct {
	name  string
	topic *Topic
	copy  *os.File

	passedOver map[ledger.Status]int64 // by the latest Each
}

// ReadFile checks every line of an export of the topic. The caller closes the result.
func (t *Topic) ReadFile(ctx context.Context, name string, from io.Reader) (*File, error) {
	copied, err := os.CreateTemp("", "keepup-replay-")
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s: %w", name, err)
	}
	_ = os.Remove(copied.Name()) // where an open file can be removed, not even a kill leaves payloads behind
	f := &File{name: name, topic: t, copy: copied}

	type word struct {
		partition int32
		index     int64
	}
	seen := map[word]uint64{}
	letters := lookup{cluster: t.cluster}
	from, release := interruptible(ctx, from)
	defer release()
	text := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
	err = f.scan(ctx, io.TeeReader(text, copied), func(number int, l *Letter) error {
		at, bit := word{l.Partition, l.Offset / 64}, uint64(1)<<(l.Offset%64)
		if seen[at]&bit != 0 {
			return f.refuse(number, fmt.Errorf("an earlier line has the dead letter %d:%d too: keep one of them", l.Partition, l.Offset))
		}
		seen[at] |= bit
		return f.checkSameLetter(ctx, &letters, number, l)
	})
	if err == nil && len(seen) == 0 {
		err = fmt.Errorf("%s has no lines: fill it with keepup dlt export", name)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// checkSameLetter refuses a line whose offset a truncation has given to another dead letter, which its replay would settle.
func (f *File) checkSameLetter(ctx context.Context, letters *lookup, number int, l *Letter) error {
	if f.topic.log.Partitions[l.Partition].Epoch <= 0 { // its leader has never changed
		return nil
	}
	record, err := letters.at(ctx, f.topic.log, l.Partition, l.Offset)
	if _, unreadable := errors.AsType[*records.Unreadable](err); unreadable {
		return nil
	}
	if record == nil {
		return err
	}
	about, _ := wire.ReadDeadLetter(record.Headers)
	sameTime := l.Timestamp.UnixMilli() < 0 || l.Timestamp.Equal(record.Timestamp)
	bothPlaced := l.About.Offset >= 0 && about.Offset >= 0
	samePlace := bothPlaced && l.About.Partition == about.Partition && l.About.Offset == about.Offset
	// A file may have been edited, so any one sign that it is the same dead letter is enough.
	if samePlace || !bothPlaced && sameTime || sameTime && bytes.Equal(l.Value, record.Value) {
		return nil
	}
	return f.refuse(number, fmt.Errorf("%s has another dead letter at %d:%d, so it was truncated after the export: delete the line. "+
		`If "origin" or "timestamp" was edited instead, put it back`, f.topic.Name, l.Partition, l.Offset))
}

// interruptible ends with ctx even if a read is waiting, as one from a terminal or a pipe may for ever.
func interruptible(ctx context.Context, from io.Reader) (_ io.Reader, release func()) {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, from)
		writer.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	return reader, func() {
		stop()
		_ = reader.Close()
	}
}

// Close removes the copy.
func (f *File) Close() {
	_ = f.copy.Close()
	_ = os.Remove(f.copy.Name())
}

// Each visits the lines that a filter picks, in the file's order. Their status is the ledger's, not the line's.
func (f *File) Each(ctx context.Context, filter Filter, visit func(*Letter) error, _ func(Unreadable) error) error {
	if _, err := f.copy.Seek(0, io.SeekStart); err != nil {
		return err
	}
	f.passedOver = map[ledger.Status]int64{}
	anyStatus := filter
	anyStatus.Status = AnyStatus
	visitOrCount := f.topic.onlyWithKey(ctx, &filter, func(l *Letter) error {
		if !filter.picksRecord(l) {
			f.passedOver[l.Status()]++
			return nil
		}
		return visit(l)
	})
	return f.scan(ctx, f.copy, func(_ int, l *Letter) error {
		l.Settled = f.topic.ledger.At(l.Partition, l.Offset)
		if !anyStatus.picksRecord(l) || !filter.picksFailure(l) {
			return nil
		}
		return visitOrCount(l)
	})
}

func (f *File) scan(ctx context.Context, from io.Reader, visit func(number int, l *Letter) error) error {
	lines := scanLines(from)
	var l Letter
	number := 1
	for ; lines.Scan() && ctx.Err() == nil; number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := f.topic.readLine(lines.Bytes(), &l); err != nil && lines.Err() == nil {
			return f.refuse(number, err)
		} else if err != nil { // the line was cut short by a failure to read
			break
		}
		l.readBytes += sizeOf(l.Record)
		if err := visit(number, &l); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return f.refuse(number, fmt.Errorf("it is longer than %d MiB: keep each dead letter on a line of its own", maxLineBytes>>20))
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	return ctx.Err()
}

// scanLines searches each byte once. bufio.ScanLines starts over after every read, which takes minutes for a long line.
func scanLines(from io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 1<<20), maxLineBytes)
	searched := 0
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

func (f *File) refuse(number int, err error) error {
	return fmt.Errorf("%s, line %d: %w\nNothing was sent", f.name, number, err)
}
