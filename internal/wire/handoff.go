package wire

import "strings"

// HandOffKey names the header that holds the topic that a record was handed to, a slash, and its origin.
const HandOffKey = "keepup-handoff"

// HandOffHeader keeps a record's origin on the topic that it is handed to.
func HandOffHeader(topic string, origin Origin) Header {
	return Header{HandOffKey, origin.Append([]byte(topic + "/"))}
}

// ReadHandOff returns the origin of a record that was handed to this topic. On any other, the header was merely forwarded.
func ReadHandOff[H ~Header](topic string, headers []H) (Origin, bool) {
	value := lastValue(headers, HandOffKey)
	if value == nil {
		return Origin{}, false
	}
	to, text, _ := strings.Cut(string(value), "/")
	if origin, ok := ParseOrigin(text); ok && to == topic {
		return origin, true
	}
	return Origin{}, false
}
