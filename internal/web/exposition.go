package web

import (
	"bufio"
	"encoding/hex"
	"strconv"
	"unicode/utf8"
)

// exposition streams Prometheus's text format. A registry would build, check and
// sort every series in memory at each scrape, which costs more than a sweep does.
// A family's samples must follow its declaration, and the caller must not repeat one.
type exposition struct {
	out  *bufio.Writer
	name string
	line []byte
	// heading is held back until the family has a sample.
	heading string
}

func (e *exposition) declare(kind, name, help string) {
	e.name, e.heading = name, "# HELP "+name+" "+help+"\n# TYPE "+name+" "+kind+"\n"
}

func (e *exposition) gauge(name, help string) { e.declare("gauge", name, help) }

// sample takes its labels as name, value, name, value. An unknown value is left out.
func (e *exposition) sample(v value, labels ...string) {
	if !v.known {
		return
	}
	line := append(append(e.line[:0], e.heading...), e.name...)
	separator := byte('{')
	for i := 0; i < len(labels); i += 2 {
		line = append(append(append(line, separator), labels[i]...), '=', '"')
		line = append(appendLabelValue(line, labels[i+1]), '"')
		separator = ','
	}
	if len(labels) > 0 {
		line = append(line, '}')
	}
	line = append(strconv.AppendFloat(append(line, ' '), v.number, 'f', -1, 64), '\n')
	_, _ = e.out.Write(line) // Flush reports the error
	e.line, e.heading = line, ""
}

// appendLabelValue escapes a name. Prometheus refuses a whole scrape for one byte that is not UTF-8, so each
// becomes U+FFFD and two hex digits. A real U+FFFD is doubled, so that no two names give the same label.
func appendLabelValue(line []byte, name string) []byte {
	const replacement = string(utf8.RuneError)
	for i, r := range name {
		switch r {
		case '\\', '"':
			line = append(line, '\\', byte(r))
		case '\n':
			line = append(line, `\n`...)
		case utf8.RuneError:
			line = append(line, replacement...)
			if _, size := utf8.DecodeRuneInString(name[i:]); size == 1 {
				line = hex.AppendEncode(line, []byte{name[i]})
			} else {
				line = append(line, replacement...)
			}
		default:
			line = utf8.AppendRune(line, r)
		}
	}
	return line
}

// value is a sample's. The zero value is unknown.
type value struct {
	number float64
	known  bool
}

type numeric interface{ int | int64 | float64 }

func known[T numeric](n T) value { return value{float64(n), true} }

func ifKnown[T numeric](n *T) value {
	if n == nil {
		return value{}
	}
	return known(*n)
}

func truth(yes bool) value {
	if yes {
		return known(1)
	}
	return known(0)
}
