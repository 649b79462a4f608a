package wire

import (
	"bytes"
	"strconv"
)

// EpochKey names the header that holds an origin, a slash, and the leader epoch in which the record was written there.
// Tools that do not know the header pass it on as one of the record's own, so it survives any dead-letter topic and replay.
const EpochKey = "keepup-origin-epoch"

// EpochHeader keeps a record's leader epoch when it is copied to another topic.
func EpochHeader(origin Origin, epoch int32) Header {
	return Header{EpochKey, strconv.AppendInt(append(origin.Append(nil), '/'), int64(epoch), 10)}
}

// ReadEpoch returns the leader epoch of the record with this origin. A header that names another origin was merely forwarded.
func ReadEpoch[H ~Header](origin Origin, headers []H) (epoch int32, known bool) {
	value := lastValue(headers, EpochKey)
	if value == nil {
		return 0, false
	}
	number := decimal(value[bytes.LastIndexByte(value, '/')+1:], 32)
	if number < 0 || !bytes.Equal(value, EpochHeader(origin, int32(number)).Value) {
		return 0, false
	}
	return int32(number), true
}
