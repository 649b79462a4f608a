package show

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// Data is a key, a value or a header's value in JSON, whole. Null is nil.
type Data struct {
	Encoding string  `json:"encoding"` // utf8 or base64
	Data     *string `json:"data"`     // a pointer, so that a missing one is not taken for empty
}

// NewData writes text as text, and anything else in base64.
func NewData(data []byte) *Data {
	switch {
	case data == nil:
		return nil
	case IsText(data):
		return &Data{"utf8", new(string(data))}
	default:
		return &Data{"base64", new(base64.StdEncoding.EncodeToString(data))}
	}
}

// Bytes undoes NewData.
func (d *Data) Bytes() ([]byte, error) {
	switch {
	case d == nil:
		return nil, nil
	case d.Data == nil:
		return nil, errors.New(`it lacks "data": give "" for an empty one, or null in place of the whole object`)
	case d.Encoding == "utf8":
		return append([]byte{}, *d.Data...), nil
	case d.Encoding == "base64":
		data, err := base64.StdEncoding.DecodeString(*d.Data)
		if err != nil {
			return nil, fmt.Errorf(`%w: for plain text, set "encoding" to "utf8"`, err)
		}
		return data, nil
	default:
		return nil, fmt.Errorf(`its "encoding" is %.20q: give "utf8" or "base64"`, d.Encoding)
	}
}

// Timestamp returns a record's time in UTC, or nil if it has none that can be written.
func Timestamp(t time.Time) *time.Time {
	if t.UnixMilli() < 0 || t.UTC().Year() > 9999 {
		return nil
	}
	return new(t.UTC())
}

// Key clips a record's key, and gives it in hex where it is not text.
func Key(key string) string {
	const most = 100
	text := strings.ToValidUTF8(key[:min(len(key), most)], "")
	// A long key may be cut in mid-character, here or by the library.
	whole := text == key || len(key) >= most && len(text) > most-utf8.UTFMax && strings.HasPrefix(key, text)
	if whole && IsText([]byte(text)) {
		return strings.Clone(text)
	}
	return "0x" + hex.EncodeToString([]byte(key[:min(len(key), most/2)]))
}
