package wire

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
)

// A writer is a family of dead-letter headers. Ours are Spring's, with a few added.
type writer int

const (
	noWriter writer = iota
	spring
	connect
	streams
	shareGroup
)

// springRetryPrefix marks @RetryableTopic's count of attempts. A record that kept it would get no retries.
const springRetryPrefix = "retry_topic-"

// deadLetterField returns whose header this is, and its name less the prefix.
func deadLetterField(key string) (writer, string) {
	if strings.HasPrefix(key, deadPrefix) {
		return spring, key
	}
	if field, ok := strings.CutPrefix(key, "kafka_"); ok { // @RetryableTopic leaves out "dlt-"
		field = strings.TrimPrefix(strings.TrimPrefix(field, "dlt-"), "key-")
		if strings.HasPrefix(field, "original-") || strings.HasPrefix(field, "exception-") {
			return spring, field
		}
	}
	if field, ok := strings.CutPrefix(key, "__connect.errors."); ok {
		return connect, field
	}
	if field, ok := strings.CutPrefix(key, "__streams.errors."); ok {
		return streams, field
	}
	if field, ok := strings.CutPrefix(key, "__dlq.errors."); ok {
		return shareGroup, field
	}
	return noWriter, ""
}

// IsOwnHeader reports whether a dead letter had this header before it first failed.
func IsOwnHeader(key string) bool {
	by, _ := deadLetterField(key)
	return by == noWriter && !IsReplayHeader(key) && !strings.HasPrefix(key, springRetryPrefix)
}

// ReadDeadLetter reads the headers of Spring Kafka, Kafka Connect, Kafka Streams, share groups and our library.
// Of several trips to a dead-letter topic the last counts. Text is clipped and valid; a partition,
// offset or timestamp that is missing or malformed is -1.
func ReadDeadLetter[H ~Header](headers []H) (d DeadLetter, found bool) {
	return ReadDeadLetterAfter(&DeadLetter{}, headers)
}

// ReadDeadLetterAfter is ReadDeadLetter for one of many. It shares the text that the one before has too, which is most of it.
func ReadDeadLetterAfter[H ~Header](before *DeadLetter, headers []H) (d DeadLetter, found bool) {
	last := noWriter
	for i := len(headers) - 1; i >= 0 && last == noWriter; i-- {
		last, _ = deadLetterField(Header(headers[i]).Key)
	}
	d = DeadLetter{Partition: -1, Offset: -1, TimestampMillis: -1, ShareGroup: last == shareGroup}
	var cause string
	for _, h := range headers {
		by, field := deadLetterField(Header(h).Key)
		switch value := Header(h).Value; {
		case by != last:
		case field == "exception-cause-fqcn":
			cause = clipLike(before.ErrorType, value, MaxErrorType)
		case field == "exception-fqcn" && d.ErrorType != "": // another trip, which may have no cause or message
			cause, d.Error, d.Stack = "", "", ""
			fallthrough
		default:
			d.set(field, value, before)
		}
	}
	d.ErrorType = cmp.Or(cause, d.ErrorType) // Spring's own is usually a wrapper
	return d, last != noWriter
}

func (d *DeadLetter) set(field string, value []byte, before *DeadLetter) {
	const maxName = 1024
	switch field {
	case "original-topic", "topic":
		d.Topic = clipLike(before.Topic, value, maxName)
	case "original-consumer-group", "group":
		d.Group = clipLike(before.Group, value, maxName)
	case "connector.name":
		d.Connector = clipLike(before.Connector, value, maxName)
	case "original-partition":
		d.Partition = int32(bigEndian(value, 4))
	case "partition":
		d.Partition = int32(decimal(value, 32))
	case "original-offset":
		d.Offset = bigEndian(value, 8)
	case "offset":
		d.Offset = decimal(value, 64)
	case "original-timestamp":
		d.TimestampMillis = bigEndian(value, 8)
	case "original-timestamp-type":
		d.LogAppendTime = string(value) == "LogAppendTime"
	case "exception-fqcn", "exception.class.name", "exception":
		d.ErrorType = clipLike(before.ErrorType, value, MaxErrorType)
	case "exception-message", "exception.message", "message":
		d.Error = clipLike(before.Error, value, MaxErrorMessage)
	case "exception-stacktrace", "exception.stacktrace", "stacktrace":
		d.Stack = clipLike(before.Stack, value, MaxStackTrace)
	case deadPrefix + "attempts", "delivery.count":
		d.Attempts = int(max(0, decimal(value, 32)))
	case deadPrefix + "partitions":
		d.Partitions = int32(max(0, decimal(value, 32)))
	case deadPrefix + "replays":
		d.Replays = int(max(0, decimal(value, 32)))
	case deadPrefix + "origin":
		if origin, ok := parseOrigin(value); ok {
			d.Origin = origin
		}
	}
}

func clipLike(known string, value []byte, limit int) string {
	if value = value[:min(len(value), limit)]; string(value) == known {
		return known
	}
	return Clip(string(value), limit)
}

func bigEndian(value []byte, size int) int64 {
	switch {
	case len(value) != size || value[0] >= 0x80:
		return -1
	case size == 4:
		return int64(binary.BigEndian.Uint32(value))
	default:
		return int64(binary.BigEndian.Uint64(value))
	}
}

func decimal(value []byte, bits int) int64 {
	number, err := strconv.ParseInt(string(value), 10, bits)
	if err != nil {
		return -1
	}
	return max(-1, number)
}
