package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/keepup-kafka/keepup/internal/show"
)

// terminalOf returns the terminal that w writes to, if it does and can take escape codes.
func (a *app) terminalOf(w io.Writer) (fd int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || a.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func (a *app) colour() bool {
	_, terminal := a.terminalOf(a.Stdout)
	return terminal && a.Getenv("NO_COLOR") == ""
}

func (a *app) print(text string) error {
	_, err := io.WriteString(a.Stdout, text)
	return err
}

// printJSON writes one document, on one line when indent is empty.
func (a *app) printJSON(value any, indent string) error {
	encoded, err := show.EncodeJSON(value, indent)
	if err == nil {
		_, err = a.Stdout.Write(encoded)
	}
	return err
}
