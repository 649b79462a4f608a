package dashboard

import (
	"bytes"
	_ "embed" // for the frame
	"fmt"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/keepup-kafka/keepup/internal/runbook"
)

//go:embed runbook.html
var runbookFrame string

// runbookPage needs no answer from the API, so it can be read whatever else is wrong.
func runbookPage() []byte {
	var page bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table))
	render := func(text string) { _ = markdown.Convert([]byte(text), &page) } // a buffer cannot fail
	top, bottom, _ := strings.Cut(runbookFrame, "<!-- entries -->")
	preface, entries := runbook.Read()

	page.WriteString(top)
	render(preface)
	page.WriteString(`<nav aria-label="Entries">`)
	for _, entry := range entries {
		fmt.Fprintf(&page, `<a href="#%s">%[1]s</a>`, entry.Name)
	}
	page.WriteString("</nav>")
	for _, entry := range entries {
		fmt.Fprintf(&page, `<section class="card" id="%s"><h2>%[1]s</h2>`, entry.Name)
		render(entry.Markdown)
		page.WriteString("</section>")
	}
	page.WriteString(bottom)
	return page.Bytes()
}
