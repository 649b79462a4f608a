package lag

import (
	"regexp"
	"slices"
	"strings"
)

// Selector picks groups or topics by name. The zero value picks all.
type Selector struct {
	names    []string
	patterns []pattern
	excluded *Selector
}

type pattern struct {
	*regexp.Regexp
	glob string
}

// Select reads names in which * stands for any text and ? for one character.
func Select(globs ...string) Selector {
	var s Selector
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for _, glob := range globs {
		if strings.ContainsAny(glob, "*?") {
			quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "?"))
			s.patterns = append(s.patterns, pattern{regexp.MustCompile("(?s)^" + wildcards.Replace(quoted) + "$"), glob})
		} else if !slices.Contains(s.names, glob) {
			s.names = append(s.names, glob)
		}
	}
	return s
}

// Only picks one name, whatever characters it holds.
func Only(name string) Selector { return Selector{names: []string{name}} }

// Except leaves out what the globs match, unless the selector names it in full.
func (s Selector) Except(globs ...string) Selector {
	if len(globs) > 0 {
		s.excluded = new(Select(globs...))
	}
	return s
}

// Matches reports whether the name is picked.
func (s Selector) Matches(name string) bool {
	switch {
	case slices.Contains(s.names, name):
		return true
	case s.excluded != nil && s.excluded.Matches(name):
		return false
	}
	return s.All() || slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.MatchString(name) })
}

// All reports whether the selector picks everything that is not excluded.
func (s Selector) All() bool { return len(s.names)+len(s.patterns) == 0 }

// Narrows reports whether any name can fail to match.
func (s Selector) Narrows() bool { return !s.All() || s.excluded != nil }

// Names returns the names given in full. Each is expected to exist.
func (s Selector) Names() []string { return s.names }

// IdlePatterns returns the patterns that match none of the names, as a misspelt one would.
func (s Selector) IdlePatterns(names []string) (globs []string) {
	for _, p := range s.patterns {
		if !slices.ContainsFunc(names, p.MatchString) {
			globs = append(globs, p.glob)
		}
	}
	return globs
}

// Open reports whether names beyond Names can match.
func (s Selector) Open() bool { return s.All() || len(s.patterns) > 0 }
