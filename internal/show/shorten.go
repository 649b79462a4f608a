package show

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// longestWord is twice the longest name of a topic, so that no ordinary name or path is cut.
	longestWord = 500
	longestLine = 2000
	mostLines   = 60
	mostListed  = 20
)

var word = regexp.MustCompile(`\S+`)

// Shorten cuts the middle out of endless words and lines, and out of a text of endless lines.
// The ends stay, since a message starts with its subject and ends with the fix.
func Shorten(text string) string {
	lines := strings.Split(text, "\n")
	if extra := len(lines) - mostLines; extra > 0 {
		last := lines[len(lines)-1]
		lines = append(lines[:mostLines-1], "… "+Count(extra, "line")+" cut …", last)
	}
	for i, line := range lines {
		if len(line) > longestWord {
			line = word.ReplaceAllStringFunc(line, func(w string) string { return cutMiddle(w, longestWord) })
			lines[i] = cutMiddle(line, longestLine)
		}
	}
	return strings.Join(lines, "\n")
}

// ShortName cuts the middle out of an endless name, whatever spaces and lines it holds. It copies only what it keeps.
func ShortName(name string) string { return cutMiddle(name, longestWord) }

// cutMiddle leaves a quarter of the limit at each end of a text that is over it.
func cutMiddle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	headEnd := characterStart(text, limit/4)
	tailStart := characterStart(text, len(text)-limit/4)
	return fmt.Sprintf("%s…[%s cut]…%s", text[:headEnd], Count(tailStart-headEnd, "byte"), text[tailStart:])
}

// characterStart moves an index back to the start of the character that it is in.
func characterStart(text string, index int) int {
	for range utf8.UTFMax - 1 {
		if !utf8.RuneStart(text[index]) {
			index--
		}
	}
	return index
}

// List joins names with commas, and counts those that are too many to read.
func List(names []string) string {
	if len(names) <= mostListed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:mostListed], ", ") + " and " + Number(len(names)-mostListed) + " more"
}
