package lag_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func TestALostReaderIsToldFromAMove(t *testing.T) {
	// A step is how long it lasts, and then each member's topics, which are single letters. A dash stands for none.
	for name, c := range map[string]struct {
		steps []string
		lost  string
	}{
		"one of two readers leaves":               {[]string{"10m a b", "10m a"}, "b"},
		"it comes back":                           {[]string{"10m a b", "10m a", "1m a b"}, ""},
		"all restart, and one does not come back": {[]string{"10m a b", "24h", "10m a"}, "b"},
		"the other restarts later":                {[]string{"10m a b", "10m a", "1m", "10m a"}, "b"},
		"it had joined later":                     {[]string{"10m a", "10m a b", "10m a"}, "b"},
		"it had started a moment earlier":         {[]string{"1m", "10s b", "10m a b", "10m a"}, "b"},
		"the other was added long before":         {[]string{"10m b", "2h a b", "10m a"}, "b"},
		"a new reader is added long after":        {[]string{"10m a b", "2h a", "10m a c"}, "b"},
		"the other's pattern gains a topic":       {[]string{"10m a b", "10m a", "10m ac"}, "b"},
		"it shared one of its topics":             {[]string{"10m a ab", "10m a"}, "b"},
		"a member that reads nothing joins":       {[]string{"10m a b", "1m a b -", "10m a -"}, "b"},
		"two of three leave":                      {[]string{"10m a b c", "10m a c", "10m a"}, "bc"},

		"one of a topic's two readers leaves":  {[]string{"10m a b b", "10m a b"}, ""},
		"all stop, and others start":           {[]string{"10m a a", "24h", "10m b b"}, ""},
		"a rolling move":                       {[]string{"1m a a", "20m a b", "10m b b"}, ""},
		"a rolling move of a group seen start": {[]string{"1m", "10m a a", "2m a b", "10m b b"}, ""},
		"one of two readers moves":             {[]string{"10m a b", "5m a", "10m a c"}, ""},
		"a deploy drops a topic":               {[]string{"10m ab ab", "2m ab a", "10m a a"}, ""},
		"a move is rolled back":                {[]string{"10m a", "10m b", "10m a"}, ""},
		"two readers become one":               {[]string{"10m a b", "10m ab"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var r lag.Readership
			clock := now
			for _, step := range c.steps {
				fields := strings.Fields(step)
				length, _ := time.ParseDuration(fields[0])
				var members [][]string
				for _, topics := range fields[1:] {
					members = append(members, strings.Split(strings.Trim(topics, "-"), ""))
				}
				for end := clock.Add(length); clock.Before(end); clock = clock.Add(10 * time.Second) {
					if len(members) > 0 {
						r = r.Observe(lag.Membership{Now: clock, Subscriptions: members, JoinedUnseen: clock.Equal(now)})
					}
				}
				r = afterRestart(t, r)
			}
			lost := slices.DeleteFunc([]string{"a", "b", "c"}, func(topic string) bool { return r.ReaderLeft(topic).IsZero() })
			if got := strings.Join(lost, ""); got != c.lost {
				t.Errorf("got lost readers of %q, want of %q: %+v", got, c.lost, r)
			}
		})
	}
}

func afterRestart(t *testing.T, r lag.Readership) (restored lag.Readership) {
	t.Helper()
	saved, err := json.Marshal(r)
	if err == nil {
		err = json.Unmarshal(saved, &restored)
	}
	if err != nil || !restored.Equal(r) {
		t.Fatalf("%+v came back as %+v: %v", r, restored, err)
	}
	return restored
}
