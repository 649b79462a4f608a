package show_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/show"
)

func TestUnits(t *testing.T) {
	for seconds, want := range map[float64]string{
		0: "0s", 0.42: "0.4s", 5: "5s", 9.96: "10s", 59.6: "1m", 1204.2: "20m4s", 3599.7: "1h", 11100: "3h5m", 612000: "7d2h",
	} {
		if got := show.Seconds(seconds); got != want {
			t.Errorf("%v: got %s, want %s", seconds, got, want)
		}
	}
	for n, want := range map[int]string{0: "0", 999: "999", 81220: "81,220", -123456: "-123,456", 1000000: "1,000,000"} {
		if got := show.Number(n); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEscapes(t *testing.T) {
	for got, want := range map[string]string{
		show.Line("é世\x1b[2J\r\n\xff\u202e\u009b"): `é世\x1b[2J\r\n\xff\u202e\u009b`,
		show.Lines("a\tb\nc\rd"):                   "a\tb\n" + `c\rd`,
		show.ShellWord("User:CN=app"):              "User:CN=app",
		show.ShellWord("it's $(x)"):                `'it'\''s $(x)'`,
		show.ShellWord(""):                         "''",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzNothingReachesTheTerminalRaw(f *testing.F) {
	f.Add("plain")
	f.Add("\x1b]0;title\a\u009b\x7f\u202e\xc3")
	f.Fuzz(func(t *testing.T, text string) {
		acts := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		encoded, _ := json.Marshal(text)
		for _, out := range []string{show.Line(text), show.ShellWord(text), string(show.JSON(encoded))} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, acts) {
				t.Errorf("%q became %q", text, out)
			}
		}
		var decoded string
		if err := json.Unmarshal(show.JSON(encoded), &decoded); err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("%q decodes as %q, %v", text, decoded, err)
		}
	})
}
