package wire

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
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
func (o Origin) String() string { return fmt.Sprintf("%x/%d/%d", o.TopicID, o.Partition, o.Offset) }

func parseOrigin(text string) (origin Origin, ok bool) {
	var id string
	if _, err := fmt.Sscanf(text, "%32s/%d/%d", &id, &origin.Partition, &origin.Offset); err != nil {
		return Origin{}, false
	}
	raw, _ := hex.DecodeString(id) // a bad id fails the comparison below
	copy(origin.TopicID[:], raw)
	return origin, origin.String() == text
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
func (r Replay) Headers() []Header {
	return []Header{
		{replayTopic, []byte(r.Topic)}, {replayGroup, []byte(r.Group)},
		{replayOrigin, []byte(r.Origin.String())}, {replayCount, []byte(strconv.Itoa(r.Count))},
	}
}

// ReadReplay returns the replay that brought a record to this topic, if one did.
// Headers that are incomplete or malformed count for nothing, so the record is handled as any other.
func ReadReplay[H ~Header](topic string, headers []H) (Replay, bool) {
	last := map[string]string{}
	for _, h := range headers {
		if h := Header(h); IsReplayHeader(h.Key) {
			last[h.Key] = string(h.Value)
		}
	}
	origin, ok := parseOrigin(last[replayOrigin])
	count, err := strconv.Atoi(last[replayCount])
	if !ok || err != nil || count < 1 || last[replayTopic] != topic {
		return Replay{}, false
	}
	return Replay{Topic: topic, Group: last[replayGroup], Origin: origin, Count: count}, true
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
	Offset          int64
	TimestampMillis int64
	LogAppendTime   bool

	ErrorType, Error, Stack string
	Attempts                int

	Origin  Origin
	Replays int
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
	return headers
}
