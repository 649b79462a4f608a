package lag_test

import (
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// matches follows every way in which the pattern could have read the name so far.
func matches(glob, name []rune) bool {
	reached := make([]bool, len(name)+1)
	reached[0] = true
	for _, g := range glob {
		next := make([]bool, len(reached))
		for i := range next {
			if g == '*' {
				next[i] = slices.Contains(reached[:i+1], true)
			} else if i > 0 {
				next[i] = reached[i-1] && (g == '?' || g == name[i-1])
			}
		}
		reached = next
	}
	return reached[len(name)]
}

func TestExclusionYieldsOnlyToAFullName(t *testing.T) {
	names := []string{"billing", "billing-test-1", "billing-test-2", "shipping"}
	for _, c := range []struct{ groups, excluded, want []string }{
		{nil, nil, names},
		{nil, []string{"*-test-?", "shipping"}, []string{"billing"}},
		{[]string{"billing*", "billing-test-2"}, []string{"*-test-?"}, []string{"billing", "billing-test-2"}},
	} {
		selector := lag.Select(c.groups...).Except(c.excluded...)
		if got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !selector.Matches(name) }); !slices.Equal(got, c.want) {
			t.Errorf("%q except %q picks %q", c.groups, c.excluded, got)
		}
	}
}

func FuzzAPatternHasOnlyTwoWildcards(f *testing.F) {
	for _, seed := range [][2]string{{"ship*-?", "shipping-é"}, {`a\*`, `a\b`}, {`\\?`, `\\*`}, {"[a].*", "[a].\n"}, {"\xff*", "x"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, glob, name string) {
		got := lag.Select(glob).Matches(name)
		if utf8.ValidString(glob) && utf8.ValidString(name) && len(glob)+len(name) < 200 && got != matches([]rune(glob), []rune(name)) {
			t.Errorf("%q matches %q: %t", glob, name, got)
		}
	})
}
