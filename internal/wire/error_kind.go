package wire

import "strings"

// UnreadableKind stands for the error of a dead letter whose batch cannot be read.
const UnreadableKind = "(in an unreadable batch)"

// ErrorKind returns the error's type and first line, such that errors which differ only in ids or numbers are equal.
func (d *DeadLetter) ErrorKind() string {
	line, _, _ := strings.Cut(strings.TrimSpace(d.Error), "\n")
	line = Clip(MaskIDs(withoutSpringsPreamble(strings.TrimSpace(line))), maxNoteError)
	if d.ErrorType == "" || line == "" {
		return d.ErrorType + line
	}
	return d.ErrorType + ": " + line
}

// withoutSpringsPreamble drops the listener's signature, which can be so long that the cause is cut off.
func withoutSpringsPreamble(line string) string {
	if _, cause, found := strings.Cut(line, "' threw exception; "); found && strings.HasPrefix(line, "Listener method '") {
		return cause
	}
	return strings.TrimPrefix(line, "Listener failed; ")
}

// MaskIDs puts # for each word with a digit in it, and for any list of them, such as an address or an array of bytes.
// A regular expression would take longer than reading the record.
func MaskIDs(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		size, isID := firstWord(text)
		if !isID {
			size = max(size, 1)
			out.WriteString(text[:size])
			text = text[size:]
			continue
		}
		out.WriteByte('#')
		for isID {
			text = text[size:]
			gap := separator(text)
			size, isID = firstWord(text[gap:])
			size += gap
		}
	}
	return out.String()
}

func firstWord(text string) (size int, hasDigit bool) {
	for ; size < len(text); size++ {
		switch c := text[size]; {
		case '0' <= c && c <= '9':
			hasDigit = true
		case c != '_' && c != '-' && (c|0x20 < 'a' || c|0x20 > 'z'):
			return size, hasDigit
		}
	}
	return size, hasDigit
}

func separator(text string) (size int) {
	switch {
	case strings.HasPrefix(text, ", "):
		return 2
	case text != "" && (text[0] == '.' || text[0] == ':' || text[0] == ','):
		return 1
	default:
		return 0
	}
}
