package chaos

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"time"
)

// Event is what a ledger entry says happened.
type Event byte

const (
	// Handlers write these.
	Started   Event = 'S'
	Succeeded Event = 'D'
	Failed    Event = 'F'

	// The driver writes these.
	CutOff   Event = 'C' // the member may lose its partitions without being told
	Rejoined Event = 'R' // it knows again what it owns
	NewPhase Event = 'P' // Offset numbers the phase, to which duplicates are charged
)

// Position names a source record.
type Position struct {
	Partition int32
	Offset    int64
}

// Entry is one fact in a ledger.
type Entry struct {
	Event  Event
	Member int
	Position
	Checksum uint32 // of the key and value that the handler was given
	Millis   int64
}

// Checksum sums a record's key and value.
func Checksum(key, value []byte) uint32 { return crc32.ChecksumIEEE(slices.Concat(key, value)) }

// entrySize divides a page, as kill -9 can cut a write short only between pages.
// LedgerConsumer.java writes the same layout.
const entrySize = 32

// Ledger is a file to which all of a group's processes append, unbuffered. The kernel puts
// their entries in one order, and keeps them when a process is killed.
type Ledger struct {
	file *os.File
	read int64
}

// OpenLedger opens or creates a ledger.
func OpenLedger(path string) (*Ledger, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	return &Ledger{file: file}, err
}

// Close closes the file.
func (l *Ledger) Close() error { return l.file.Close() }

// Append adds an entry, stamped with the time.
func (l *Ledger) Append(e Entry) error {
	b := make([]byte, 0, entrySize)
	b = binary.BigEndian.AppendUint32(b, uint32(e.Event))
	b = binary.BigEndian.AppendUint32(b, uint32(e.Member))
	b = binary.BigEndian.AppendUint32(b, uint32(e.Partition))
	b = binary.BigEndian.AppendUint32(b, e.Checksum)
	b = binary.BigEndian.AppendUint64(b, uint64(e.Offset))
	b = binary.BigEndian.AppendUint64(b, uint64(time.Now().UnixMilli()))
	_, err := l.file.Write(b)
	return err
}

// ReadNew returns the entries added since the last call.
func (l *Ledger) ReadNew() ([]Entry, error) {
	data, err := io.ReadAll(io.NewSectionReader(l.file, l.read, math.MaxInt64-l.read))
	var entries []Entry
	for b := range slices.Chunk(data[:len(data)/entrySize*entrySize], entrySize) {
		l.read += entrySize
		entries = append(entries, Entry{
			Event:    Event(binary.BigEndian.Uint32(b)),
			Member:   int(binary.BigEndian.Uint32(b[4:])),
			Position: Position{int32(binary.BigEndian.Uint32(b[8:])), int64(binary.BigEndian.Uint64(b[16:]))},
			Checksum: binary.BigEndian.Uint32(b[12:]),
			Millis:   int64(binary.BigEndian.Uint64(b[24:])),
		})
	}
	return entries, err
}
