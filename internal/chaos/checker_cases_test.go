package chaos

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Each story is about offsets 0 to 3, all of one key. A word is a member, a verb and an offset:
//
//	a+0 handles it    a(0 starts it    a)0 succeeds    a!0 starts and fails
//	a#0 its dead letter is appended    a~ is cut off    a= rejoins
func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		story string
		want  Report
	}{
		"in order":                      {"a+0 a+1 b+2 b+3", Report{}},
		"a retry":                       {"a+0 a!1 a!1 a+1 a+2 a+3", Report{}},
		"killed in a call":              {"a+0 a+1 a(2 b+1 b+2 b+3", Report{Duplicates: 1}},
		"poison":                        {"a+0 a!1 a#1 a+2 a+3", Report{DeadLetters: 1}},
		"poison written twice":          {"a+0 a!1 a#1 b!1 b#1 b+2 b+3", Report{DeadLetters: 1}},
		"a healthy dead letter":         {"a+0 a+1 a!2 a#2 a+3", Report{DeadLetters: 1, HealthyDeadLetters: 1}},
		"a frozen call ends late":       {"a(0 a~ b+0 b+1 a)0 a= b+2 b+3", Report{Duplicates: 1}},
		"a thawed member starts a call": {"a+0 a~ b+1 b+2 a+1 a= b+3", Report{Duplicates: 1, StaleCallsByPhase: map[int64]int{0: 1}}},

		"nothing handled":              {"", Report{Lost: 4}},
		"the last is lost":             {"a+0 a+1 a+2", Report{Lost: 1}},
		"started is not handled":       {"a+0 a+1 a+2 a(3", Report{Lost: 1}},
		"failed is not handled":        {"a+0 a+1 a+2 a!3", Report{Lost: 1}},
		"a gap":                        {"a+0 b+2 b+3", Report{Lost: 1, OutOfOrder: 1}},
		"swapped":                      {"a+0 a+1 a+3 a+2", Report{OutOfOrder: 1}},
		"overtakes a running call":     {"a+0 a+1 a(2 b+3 a)2", Report{OutOfOrder: 2}},
		"overtakes a retry":            {"a+0 a+1 a!2 a+3 a+2", Report{OutOfOrder: 1}},
		"overtakes a dead letter":      {"a+0 a!1 a+2 a#1 a+3", Report{OutOfOrder: 1, DeadLetters: 1}},
		"goes back and then skips":     {"a+0 a+1 a+2 b+1 b+3", Report{OutOfOrder: 1, Duplicates: 1}},
		"two owners at once":           {"a(0 b+0 a)0 b+1 b+2 b+3", Report{OutOfOrder: 1, Duplicates: 1}},
		"two owners after rejoining":   {"a~ a= a(0 b+0 a)0 b+1 b+2 b+3", Report{OutOfOrder: 1, Duplicates: 1}},
		"cut off is no leave to skip":  {"a+0 a+1 a~ a+3 b+2", Report{OutOfOrder: 1}},
		"cut off and twice at once":    {"a~ a(0 a+0 a+1 a+2 a+3", Report{OutOfOrder: 1}},
		"dead-lettered without a call": {"a+0 a+1 a+2 a#3", Report{Corrupt: 1, DeadLetters: 1, HealthyDeadLetters: 1}},
		"a record from nowhere":        {"a+0 a+1 a+2 a+3 a(4", Report{Corrupt: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got := Check(tell(c.story))
			details := cmpopts.IgnoreFields(Report{}, "Records", "DuplicatesByPhase", "Examples")
			if diff := cmp.Diff(c.want, got, details, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s%v", diff, got.Err())
			}
			if (got.Err() == nil) != (c.want.Lost+c.want.OutOfOrder+c.want.Corrupt == 0) {
				t.Errorf("Err() = %v", got.Err())
			}
		})
	}
}

func TestCheckLetsKeysPassEachOther(t *testing.T) {
	source, letters, ledger := tell("a(0 a+2 a+3 a)0 a+1")
	source[2].Key, source[3].Key = "other", "other"
	if err := Check(source, letters, ledger).Err(); err != nil {
		t.Error(err)
	}
}

func TestCheckDoesNotCountAnAlteredDeadLetter(t *testing.T) {
	source, letters, ledger := tell("a+0 a+1 a+2 a!3 a#3")
	letters[0].Checksum++
	if got := Check(source, letters, ledger); got.Corrupt != 1 || got.Lost != 1 {
		t.Errorf("got %+v, want 1 corrupt and 1 lost", got)
	}
}

func tell(story string) (source []Record, letters []DeadLetter, ledger []Entry) {
	for offset := range int64(4) {
		source = append(source, Record{Position: Position{Offset: offset}, Key: "key", Poison: offset == 1})
	}
	verbs := map[byte][]Event{
		'+': {Started, Succeeded}, '(': {Started}, ')': {Succeeded}, '!': {Started, Failed}, '~': {CutOff}, '=': {Rejoined},
	}
	for now, word := range strings.Fields(story) {
		var at Position
		if len(word) > 2 {
			at.Offset = int64(word[2] - '0')
		}
		if word[1] == '#' {
			letters = append(letters, DeadLetter{Position: at, Millis: int64(now)})
		}
		for _, event := range verbs[word[1]] {
			ledger = append(ledger, Entry{Event: event, Member: int(word[0]), Position: at, Millis: int64(now)})
		}
	}
	return source, letters, ledger
}
