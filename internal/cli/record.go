package cli

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/show"
)

// How much of one key, header or value is shown without --full.
const (
	shownTextBytes   = 4096
	shownBinaryBytes = 512
)

// recordText lays out a record for a terminal.
func recordText(record *kgo.Record, full bool) string {
	var out strings.Builder
	timestamp := "none"
	if t := timestampOf(record); t != nil {
		timestamp = t.Format("2006-01-02 15:04:05.000 MST")
	}
	fmt.Fprintf(&out, "timestamp: %s\nkey:%s", timestamp, dataText(record.Key, full))
	for _, header := range record.Headers {
		fmt.Fprintf(&out, "header %s:%s", show.Line(header.Key), dataText(header.Value, full))
	}
	return out.String() + "value:" + dataText(record.Value, full)
}

// dataText follows a label. What takes several lines is indented, so that it cannot pass for a label itself.
func dataText(data []byte, full bool) string {
	text := show.IsText(data)
	shown := len(data)
	switch {
	case data == nil:
		return " (null)\n"
	case len(data) == 0:
		return " (empty)\n"
	case !full && !text:
		shown = min(shown, shownBinaryBytes)
	case !full && shown > shownTextBytes:
		for shown = shownTextBytes; !utf8.RuneStart(data[shown]); {
			shown--
		}
	}
	body := show.Lines(string(data[:shown]))
	if text && shown == len(data) && !strings.Contains(body, "\n") {
		return " " + body + "\n"
	}
	size := show.Count(len(data), "byte")
	if !text {
		size, body = size+" of binary", strings.TrimSuffix(hex.Dump(data[:shown]), "\n")
	}
	if shown < len(data) {
		size += fmt.Sprintf("; the first %s follow, and --full shows all", show.Number(shown))
	}
	return fmt.Sprintf(" (%s)\n    %s\n", size, strings.ReplaceAll(body, "\n", "\n    "))
}

func timestampOf(record *kgo.Record) *time.Time {
	if record.Timestamp.UnixMilli() < 0 || record.Timestamp.Year() > 9999 {
		return nil
	}
	return new(record.Timestamp.UTC())
}

type recordJSON struct {
	Offset    int64        `json:"offset"`
	Timestamp *time.Time   `json:"timestamp"`
	Key       *dataJSON    `json:"key"`
	Headers   []headerJSON `json:"headers"`
	Value     *dataJSON    `json:"value"`
}

type headerJSON struct {
	Key   string    `json:"key"`
	Value *dataJSON `json:"value"`
}

type dataJSON struct {
	Encoding string `json:"encoding"` // utf8 or base64
	Data     string `json:"data"`
}

func newRecordJSON(record *kgo.Record) *recordJSON {
	if record == nil {
		return nil
	}
	out := &recordJSON{
		Offset: record.Offset, Timestamp: timestampOf(record),
		Key: newDataJSON(record.Key), Headers: []headerJSON{}, Value: newDataJSON(record.Value),
	}
	for _, header := range record.Headers {
		out.Headers = append(out.Headers, headerJSON{header.Key, newDataJSON(header.Value)})
	}
	return out
}

func newDataJSON(data []byte) *dataJSON {
	switch {
	case data == nil:
		return nil
	case show.IsText(data):
		return &dataJSON{"utf8", string(data)}
	default:
		return &dataJSON{"base64", base64.StdEncoding.EncodeToString(data)}
	}
}
