package cli

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/show"
)

// largeRecordBytes is where a record's JSON is written piece by piece. Encoding it whole takes many times its size.
const largeRecordBytes = 256 << 10

type recordJSON struct {
	Offset    int64        `json:"offset"`
	Timestamp *time.Time   `json:"timestamp"`
	Key       *show.Data   `json:"key"`
	Headers   []headerJSON `json:"headers"`
	Value     *show.Data   `json:"value"`
}

type headerJSON struct {
	Key   string     `json:"key"`
	Value *show.Data `json:"value"`
}

// bareRecordJSON has a null key, no headers and a null value.
func bareRecordJSON(record *kgo.Record) *recordJSON {
	return &recordJSON{Offset: record.Offset, Timestamp: show.Timestamp(record.Timestamp), Headers: []headerJSON{}}
}

func newRecordJSON(record *kgo.Record) *recordJSON {
	if record == nil {
		return nil
	}
	out := bareRecordJSON(record)
	out.Key = show.NewData(record.Key)
	out.Value = show.NewData(record.Value)
	for _, header := range record.Headers {
		out.Headers = append(out.Headers, headerJSON{header.Key, show.NewData(header.Value)})
	}
	return out
}

func isLarge(record *kgo.Record) bool {
	const headerOverhead = 50
	size := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size > largeRecordBytes
}

// largeRecord writes a record's key, headers and value as JSON, with no copy of the whole.
type largeRecord struct {
	key, value []byte
	headers    []kgo.RecordHeader
	// exactNames gives a header's name in base64 if it is not UTF-8, as an export does.
	exactNames bool
}

// writeInto writes a document on one line, with the record in place of its last null key, empty headers and null value.
func (r largeRecord) writeInto(out *bufio.Writer, bare any) error {
	encoded, err := show.EncodeJSON(bare, "")
	if err != nil {
		return err
	}
	const blank = `"key":null,"headers":[],"value":null`
	at := bytes.LastIndex(encoded, []byte(blank))
	if at < 0 {
		return errors.New("the JSON has no place for the record")
	}
	fmt.Fprintf(out, `%s"key":`, encoded[:at])
	writeDataJSON(out, r.key)
	fmt.Fprint(out, `,"headers":[`)
	for i, header := range r.headers {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		r.writeHeader(out, header)
	}
	fmt.Fprint(out, `],"value":`)
	writeDataJSON(out, r.value)
	_, err = out.Write(encoded[at+len(blank):])
	return err
}

func (r largeRecord) writeHeader(out *bufio.Writer, header kgo.RecordHeader) {
	name := []byte(header.Key)
	if r.exactNames && !utf8.Valid(name) {
		fmt.Fprint(out, `{"key_base64":`)
		writeBase64JSON(out, name)
	} else {
		fmt.Fprint(out, `{"key":`)
		writeStringJSON(out, bytes.ToValidUTF8(name, []byte("\uFFFD")))
	}
	fmt.Fprint(out, `,"value":`)
	writeDataJSON(out, header.Value)
	fmt.Fprint(out, "}")
}

// writeDataJSON writes what show.NewData would give.
func writeDataJSON(out *bufio.Writer, data []byte) {
	if data == nil {
		fmt.Fprint(out, "null")
		return
	}
	if isText(data) {
		fmt.Fprint(out, `{"encoding":"utf8","data":`)
		writeStringJSON(out, data)
	} else {
		fmt.Fprint(out, `{"encoding":"base64","data":`)
		writeBase64JSON(out, data)
	}
	fmt.Fprint(out, "}")
}

func writeStringJSON(out *bufio.Writer, text []byte) {
	fmt.Fprint(out, `"`)
	for piece := range textPieces(text) {
		quoted, _ := show.EncodeJSON(string(piece), "") // a string always encodes
		_, _ = out.Write(quoted[len(`"`) : len(quoted)-len("\"\n")])
	}
	fmt.Fprint(out, `"`)
}

func writeBase64JSON(out *bufio.Writer, data []byte) {
	fmt.Fprint(out, `"`)
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	_, _ = encoder.Write(data)
	_ = encoder.Close()
	fmt.Fprint(out, `"`)
}
