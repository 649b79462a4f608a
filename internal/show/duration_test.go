package show_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/show"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "9999d": 9999 * 24 * time.Hour, "0": 0,
	} {
		if got, err := show.ParseDuration(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "d", "1d5", "1.5d", "-1d", "1d-1h", "99999d", "2h1d"} {
		if got, err := show.ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzWhatIsPrintedCanBeTypedBack(f *testing.F) {
	f.Add("1d12h")
	f.Add("1.5s")
	f.Fuzz(func(t *testing.T, text string) {
		read, err := show.ParseDuration(text)
		if err != nil || read < 0 || read > 9999*24*time.Hour {
			return
		}
		printed := show.Seconds(read.Seconds())
		if again, err := show.ParseDuration(printed); err != nil || (again-read).Abs() > time.Second/10+read/20 {
			t.Errorf("%q is %v, prints as %s and reads back as %v, %v", text, read, printed, again, err)
		}
	})
}
