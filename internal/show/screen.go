package show

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var styleCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Fit drops lines from the end of text until its start stays on a screen. A long line takes several rows.
func Fit(text string, width, height int) string {
	if width < 1 || height < 3 {
		return text
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	rows, kept := 1, 0 // the cursor takes a row
	for i, line := range lines {
		rows += 1 + max(0, utf8.RuneCountInString(styleCode.ReplaceAllString(line, ""))-1)/width
		if rows < height { // there is still a row to say what is left out
			kept = i + 1
		}
	}
	if rows <= height {
		return text
	}
	return strings.Join(append(lines[:kept], "… and "+Count(len(lines)-kept, "line")+" more\n"), "\n")
}
