package cli

import (
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup/internal/show"
)

// prose builds a command's output. Whatever it is given stays text.
type prose struct {
	strings.Builder
	colour bool
}

func (p *prose) say(format string, args ...any) { p.styled(show.Plain, format, args...) }

func (p *prose) styled(style show.Style, format string, args ...any) {
	p.WriteString(show.Cell{Text: fmt.Sprintf(format, args...), Style: style}.Render(p.colour) + "\n")
}

func (p *prose) gap() { p.WriteString("\n") }

func (p *prose) table(rows [][]show.Cell) { p.WriteString(show.Table(rows, p.colour)) }

func (p *prose) steps(title string, steps []string) {
	p.gap()
	p.say("%s", title)
	for i, step := range steps {
		p.say("  %d. %s", i+1, step)
	}
}

func figure(text string) show.Cell { return show.Cell{Text: text, Right: true} }
