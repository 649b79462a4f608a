package cli

import (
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

const exactTime = "2006-01-02 15:04:05.000 MST"

// recordText lays out a record for a terminal.
func recordText(record *kgo.Record, full bool) string {
	var out strings.Builder
	timestamp := "none"
	if t := show.Timestamp(record.Timestamp); t != nil {
		timestamp = t.Format(exactTime)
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

func newRecordJSON(record *kgo.Record) *recordJSON {
	if record == nil {
		return nil
	}
	out := &recordJSON{
		Offset: record.Offset, Timestamp: show.Timestamp(record.Timestamp),
		Key: show.NewData(record.Key), Headers: []headerJSON{}, Value: show.NewData(record.Value),
	}
	for _, header := range record.Headers {
		out.Headers = append(out.Headers, headerJSON{header.Key, show.NewData(header.Value)})
	}
	return out
}
