package keys

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

const (
	headerPrefix = "header:"
	// Suggestions leave out what is deeper or longer, and the fields after so many.
	maxDepth, maxFieldBytes, maxFields = 5, 256, 200
)

// decode returns nil for a value that is not a JSON object or array.
func decode(value []byte) (document any) {
	const framing = 5 // Confluent's: a zero and the schema's id
	if len(value) > framing && value[0] == 0 {
		value = value[framing:]
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber() // a long id must keep its digits
	if decoder.Decode(&document) != nil {
		return nil
	}
	return document
}

// scalar returns a value as a producer would make a key of it.
func scalar(node any) (text string, ok bool) {
	switch node := node.(type) {
	case string:
		return node, true
	case json.Number:
		return node.String(), true
	case bool:
		return strconv.FormatBool(node), true
	default:
		return "", false
	}
}

var indexAsStep = strings.NewReplacer("[", ".", "]", "")

// valueOf looks up a header, or a path such as order.id or items[0].sku. A bare name is tried as both.
func valueOf(r *Record, name string) (text string, ok bool) {
	header, headerOnly := strings.CutPrefix(name, headerPrefix)
	if !headerOnly {
		path := strings.TrimPrefix(indexAsStep.Replace(strings.TrimPrefix(name, "$")), ".")
		if text, ok = follow(decode(r.Value), path); ok {
			return text, true
		}
	}
	for _, h := range r.Headers {
		if h.Key == header {
			text, ok = string(h.Value), h.Value != nil
		}
	}
	return text, ok
}

// follow allows for names that hold dots themselves.
func follow(node any, path string) (string, bool) {
	switch node := node.(type) {
	case map[string]any:
		if text, ok := scalar(node[path]); ok {
			return text, true
		}
		for i := range len(path) {
			if child := node[path[:i]]; path[i] == '.' && child != nil {
				return follow(child, path[i+1:])
			}
		}
	case []any:
		step, rest, deeper := strings.Cut(path, ".")
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node) {
			if deeper {
				return follow(node[i], rest)
			}
			return scalar(node[i])
		}
	}
	return "", false
}

// eachField visits a record's headers, and its value's scalars outside arrays.
func eachField(r *Record, visit func(name, text string)) {
	var walk func(node any, path string, depth int)
	walk = func(node any, path string, depth int) {
		if object, ok := node.(map[string]any); ok && depth < maxDepth && len(path) <= maxFieldBytes {
			for name, child := range object {
				walk(child, path+"."+name, depth+1)
			}
		} else if text, ok := scalar(node); ok && depth > 0 {
			visit(path[1:], text)
		}
	}
	walk(decode(r.Value), "", 0)
	for _, h := range r.Headers {
		if h.Value != nil {
			visit(headerPrefix+h.Key, string(h.Value))
		}
	}
}
