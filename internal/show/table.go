package show

import (
	"strings"
	"unicode/utf8"
)

// Style is an ANSI colour or weight. It only repeats what the words say.
type Style string

// The styles in use.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Cell is one table entry. Its text may come from anywhere: it is escaped on output, and shortened if it is endless.
type Cell struct {
	Text  string
	Style Style
	Right bool // align to the right
}

// Render returns the cell's escaped text, styled if colour is on.
func (c Cell) Render(colour bool) string {
	if !colour || c.Style == Plain || c.Text == "" {
		return c.shown()
	}
	return "\x1b[" + string(c.Style) + "m" + c.shown() + "\x1b[0m"
}

func (c Cell) shown() string { return Shorten(Line(c.Text)) }

func (c Cell) width() int { return utf8.RuneCountInString(c.shown()) }

// Table lines up rows in columns. A row's last cell runs on and widens no column.
func Table(rows [][]Cell, colour bool) string {
	const widestPadding = 60 // one long name must not push every row off the screen
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = min(widestPadding, max(widths[i], cell.width()))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-cell.width()))
			if cell.Right {
				cells[i] = padding + cell.Render(colour)
			} else {
				cells[i] = cell.Render(colour) + padding
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return out.String()
}
