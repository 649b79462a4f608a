package dlt

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// readLine fills in a letter from one line of an export of this topic.
func (t *Topic) readLine(text []byte, l *Letter) error {
	line, err := decodeLine(text)
	if err != nil {
		return err
	}
	if err := t.checkPlace(line); err != nil {
		return err
	}
	record, err := line.record()
	if err != nil {
		return err
	}
	from := &line.Origin
	origin, ok := wire.ParseOrigin(from.ID)
	if !ok && from.ID != "" || line.Replays < 0 {
		return errors.New(`"origin.id" or "replays" was changed: leave them as they were exported`)
	}
	l.Record, l.emptyFrom, l.About = record, record.Offset, wire.DeadLetter{
		Topic: from.Topic, Group: from.Group, Connector: from.Connector, Origin: origin, Replays: line.Replays,
		Partition: orUnknown(from.Partition), Partitions: from.Partitions, Offset: orUnknown(from.Offset),
		ErrorType: line.Error.Type, Error: line.Error.Message, ShareGroup: from.ShareGroup,
	}
	// An export that was made before share groups were understood has their headers among the record's own.
	about, _ := wire.ReadDeadLetter(record.Headers)
	if about.ShareGroup && from.Offset == nil {
		about.Topic = cmp.Or(from.Topic, about.Topic)
		l.About = about
	}
	l.incomplete = l.About.ShareGroup && !l.hasPayload()
	return nil
}

func decodeLine(text []byte) (*Line, error) {
	if !utf8.Valid(text) { // the decoder would replace the bytes without a word
		return nil, errors.New("it is not UTF-8: save the file as UTF-8, and give binary data in base64")
	}
	var line Line
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&line)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case line.Version > lineVersion:
		return nil, fmt.Errorf("it has version %d, from a newer keepup: upgrade this one", line.Version)
	case errors.Is(err, io.ErrUnexpectedEOF) || isMistyped && mistyped.Field == "" && mistyped.Struct == "":
		return nil, errors.New("it is not one whole JSON object: keep each dead letter on a line of its own, as jq -c does")
	case isMistyped && strings.HasSuffix(mistyped.Field, "data"):
		return nil, fmt.Errorf("%q must be a string: JSON goes inside one, as jq's tojson puts it", mistyped.Field)
	case isMistyped && (mistyped.Field == "key" || strings.HasSuffix(mistyped.Field, "value")):
		return nil, fmt.Errorf(`%q must be null or like {"encoding":"utf8","data":"text"}`, mistyped.Field)
	case isMistyped:
		return nil, fmt.Errorf("%q has the wrong type: write it as it was exported", mistyped.Field)
	case isSyntax:
		return nil, fmt.Errorf(`it is not JSON at byte %d (%w): inside "data", write a quote as \"`, syntax.Offset, err)
	case err != nil:
		return nil, fmt.Errorf("%.200s: compare it with a line as it was exported", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return nil, errors.New("something follows its JSON object: keep each dead letter on a line of its own")
	case line.Version != lineVersion || line.Partition == nil || line.Offset == nil || line.Headers == nil:
		return nil, errors.New(`it needs "version", "partition", "offset" and "headers": start from a line of keepup dlt export`)
	}
	return &line, nil
}

// checkPlace lets through a dead letter that retention has removed since, as the file may be its last copy.
func (t *Topic) checkPlace(line *Line) error {
	partition, offset := *line.Partition, *line.Offset
	switch {
	case line.Topic != t.Name:
		return fmt.Errorf("it is from the topic %.249q, not %q: give that one to the command", line.Topic, t.Name)
	case line.TopicID != hex.EncodeToString(t.log.ID[:]):
		return fmt.Errorf("it is from another cluster's %s, or from one that was deleted since: check the brokers", t.Name)
	case partition < 0 || int(partition) >= len(t.log.Partitions) || offset < 0 || offset >= t.log.Partitions[partition].Stable:
		return fmt.Errorf(`%s has no offset %d in partition %d: leave "partition" and "offset" as they were exported`, t.Name, offset, partition)
	}
	return nil
}

func (line *Line) record() (*kgo.Record, error) {
	var firstErr error
	read := func(name string, field lineData) []byte {
		data, err := field.data.Bytes()
		if !field.given {
			err = errors.New("it is missing: write null if it is meant to be")
		}
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", name, err)
		}
		return data
	}
	record := &kgo.Record{
		Topic: line.Topic, Partition: *line.Partition, Offset: *line.Offset, Timestamp: *cmp.Or(line.Timestamp, new(time.UnixMilli(-1))),
		LeaderEpoch: -1,
		Key:         read(`"key"`, line.Key), Value: read(`"value"`, line.Value),
	}
	for i, header := range line.Headers {
		if (header.Key == nil) == (header.KeyBase64 == nil) {
			return nil, fmt.Errorf(`header %d needs one "key"`, i+1)
		}
		key := *cmp.Or(header.Key, new(string(header.KeyBase64)))
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: read(fmt.Sprintf(`the "value" of header %d`, i+1), header.Value)})
	}
	return record, firstErr
}
