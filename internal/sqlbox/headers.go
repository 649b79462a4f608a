package sqlbox

import (
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
)

// EncodeHeaders lays headers out as a Kafka record does, without the count. No headers give nil.
func EncodeHeaders(headers []kgo.RecordHeader) (data []byte) {
	for _, header := range headers {
		data = append(binary.AppendVarint(data, int64(len(header.Key))), header.Key...)
		if header.Value == nil {
			data = binary.AppendVarint(data, -1)
		} else {
			data = append(binary.AppendVarint(data, int64(len(header.Value))), header.Value...)
		}
	}
	return data
}

// DecodeHeaders undoes EncodeHeaders. The values share data's memory.
func DecodeHeaders(data []byte) (headers []kgo.RecordHeader, err error) {
	field := func() (value []byte, ok bool) {
		length, n := binary.Varint(data)
		if n <= 0 || length < -1 || length > int64(len(data)-n) {
			return nil, false
		}
		if data = data[n:]; length >= 0 {
			value, data = data[:length:length], data[length:]
		}
		return value, true
	}
	for len(data) > 0 {
		key, _ := field()
		value, ok := field()
		if key == nil || !ok {
			return nil, errors.New("the headers column is damaged: repair it or set it to NULL")
		}
		headers = append(headers, kgo.RecordHeader{Key: string(key), Value: value})
	}
	return headers, nil
}
