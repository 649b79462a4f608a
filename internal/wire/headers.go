package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// Header is a record header. It converts to and from franz-go's.
type Header = struct {
	Key   string
	Value []byte
}

// Origin identifies a record where it was first written. It stays the same through dead-letter replay.
type Origin struct {
	TopicID   [16]byte // zero on brokers before Kafka 3.1
	Partition int32
	Offset    int64
}

// String returns the form that headers carry: topic id in hex, partition and offset, with slashes between.
func (o Origin) String() string { return string(o.Append(make([]byte, 0, originBytes))) }

// originBytes holds any origin as text.
const originBytes = 66

// Append adds the origin as String has it.
func (o Origin) Append(text []byte) []byte {
	text = append(hex.AppendEncode(text, o.TopicID[:]), '/')
	text = append(strconv.AppendInt(text, int64(o.Partition), 10), '/')
	return strconv.AppendInt(text, o.Offset, 10)
}

// ParseOrigin reads what String wrote, and nothing else.
func ParseOrigin(text string) (origin Origin, ok bool) { return parseOrigin([]byte(text)) }

func parseOrigin(text []byte) (origin Origin, ok bool) {
	const idBytes = 2 * len(origin.TopicID)
	if len(text) <= idBytes || len(text) > originBytes {
		return Origin{}, false
	}
	partition, offset, _ := bytes.Cut(text[idBytes+1:], []byte("/"))
	// Whatever is malformed fails the comparison below.
	_, _ = hex.Decode(origin.TopicID[:], text[:idBytes])
	number, _ := strconv.ParseInt(string(partition), 10, 32)
	origin.Partition = int32(number)
	origin.Offset, _ = strconv.ParseInt(string(offset), 10, 64)
	return origin, bytes.Equal(origin.Append(make([]byte, 0, originBytes)), text)
}

const (
	replayPrefix = "keepup-replay-"
	replayTopic  = replayPrefix + "topic"
	replayGroup  = replayPrefix + "group"
	replayOrigin = replayPrefix + "origin"
	replayCount  = replayPrefix + "count"
)

// Replay is what a replayed dead letter says about itself.
type Replay struct {
	Topic  string // it was replayed to; on any other topic the headers were merely forwarded
	Group  string // it is meant for; empty for every group
	Origin Origin
	Count  int
}

// IsReplayHeader reports whether a header belongs to a Replay.
func IsReplayHeader(key string) bool { return strings.HasPrefix(key, replayPrefix) }

// Headers returns the headers that carry the replay.
func (r Replay) Headers() []Header { return AppendReplay[Header](nil, r) }

// AppendReplay adds the headers that carry a replay.
func AppendReplay[H ~Header](headers []H, r Replay) []H {
	text := make([]byte, 0, len(r.Topic)+len(r.Group)+originBytes)
	add := func(key string, grown []byte) {
		headers, text = append(headers, H(Header{key, slices.Clip(grown[len(text):])})), grown
	}
	add(replayTopic, append(text, r.Topic...))
	add(replayGroup, append(text, r.Group...))
	add(replayOrigin, r.Origin.Append(text))
	add(replayCount, strconv.AppendInt(text, int64(r.Count), 10))
	return headers
}

// ReadReplay returns the replay that brought a record to this topic, if one did.
// Headers that are incomplete or malformed count for nothing, so the record is handled as any other.
func ReadReplay[H ~Header](topic string, headers []H) (Replay, bool) {
	count := ReplayCount(headers)
	if count == 0 || string(lastValue(headers, replayTopic)) != topic {
		return Replay{}, false
	}
	origin, ok := parseOrigin(lastValue(headers, replayOrigin))
	if !ok {
		return Replay{}, false
	}
	return Replay{Topic: topic, Group: string(lastValue(headers, replayGroup)), Origin: origin, Count: count}, true
}

// ReplayCount returns how often a record says that it was replayed, to whatever topic.
func ReplayCount[H ~Header](headers []H) int {
	if text := lastValue(headers, replayCount); text != nil {
		return int(max(0, decimal(text, 32)))
	}
	return 0
}

func lastValue[H ~Header](headers []H, key string) []byte {
	for _, h := range slices.Backward(headers) {
		if Header(h).Key == key {
			return Header(h).Value
		}
	}
	return nil
}

// The most bytes of text that a dead letter's headers take from its error.
const (
	MaxErrorType    = 256
	MaxErrorMessage = 1024
	MaxStackTrace   = 4096
)

const (
	springOriginal  = "kafka_dlt-original-"
	springException = "kafka_dlt-exception-"
	deadPrefix      = "keepup-dlt-"
)

// DeadLetter is where and why a record failed.
type DeadLetter struct {
	Topic, Group    string
	Connector       string // Kafka Connect names this in place of a group
	Partition       int32
	Partitions      int32 // that the topic had at the time; zero if unknown
	Offset          int64
	TimestampMillis int64
	LogAppendTime   bool

	ErrorType, Error, Stack string
	Attempts                int

	Origin  Origin
	Replays int

	// ShareGroup says that a broker wrote it for a share group. It then points to its record, and may hold nothing of it.
	ShareGroup bool
}

// LikelyGroup is the group that it failed in. A sink connector's is a guess, as the connector may override it.
func (d *DeadLetter) LikelyGroup() string {
	if d.Group == "" && d.Connector != "" {
		return "connect-" + d.Connector
	}
	return d.Group
}

// DeadLetterHeaders returns a failed record's own headers followed by Spring Kafka's and ours.
// Of earlier trips to a dead-letter topic only the first one's origin stays, so the size is bounded.
func DeadLetterHeaders[H ~Header](own []H, d DeadLetter) []H {
	var seen []string
	headers := slices.DeleteFunc(slices.Clone(own), func(h H) bool {
		key := Header(h).Key
		if strings.HasPrefix(key, springOriginal) && !slices.Contains(seen, key) {
			seen = append(seen, key)
			return false
		}
		return IsReplayHeader(key) || strings.HasPrefix(key, deadPrefix) ||
			strings.HasPrefix(key, springOriginal) || strings.HasPrefix(key, springException)
	})
	timestampType := "CreateTime"
	if d.LogAppendTime {
		timestampType = "LogAppendTime"
	}
	add := func(key string, value []byte) { headers = append(headers, H(Header{key, value})) }
	add(springOriginal+"topic", []byte(d.Topic))
	add(springOriginal+"partition", binary.BigEndian.AppendUint32(nil, uint32(d.Partition)))
	add(springOriginal+"offset", binary.BigEndian.AppendUint64(nil, uint64(d.Offset)))
	add(springOriginal+"timestamp", binary.BigEndian.AppendUint64(nil, uint64(d.TimestampMillis)))
	add(springOriginal+"timestamp-type", []byte(timestampType))
	add(springOriginal+"consumer-group", []byte(d.Group))
	add(springException+"fqcn", []byte(Clip(d.ErrorType, MaxErrorType)))
	add(springException+"message", []byte(Clip(d.Error, MaxErrorMessage)))
	if d.Stack != "" {
		add(springException+"stacktrace", []byte(Clip(d.Stack, MaxStackTrace)))
	}
	add(deadPrefix+"attempts", []byte(strconv.Itoa(d.Attempts)))
	add(deadPrefix+"origin", []byte(d.Origin.String()))
	add(deadPrefix+"replays", []byte(strconv.Itoa(d.Replays)))
	if d.Partitions > 0 {
		add(deadPrefix+"partitions", []byte(strconv.Itoa(int(d.Partitions))))
	}
	return headers
}
