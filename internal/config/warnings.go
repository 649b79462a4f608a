package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// This file finds settings that look as if they work, and lose pages. They are not refused, since Kafka allows any
// character in a group's name, and since a monitor that does not start loses more pages still.

const (
	maxPatternWarnings = 10

	regexpFault = "looks like a regular expression, but only * and ? are wildcards: write billing-* for ^billing-.*"
	noReceiver  = "there is a heartbeat but no receiver, so the watchdog stays content while Keepup tells no one of an alert: add a receiver"
)

// regexpSigns leaves out a plain billing.*, which is a good pattern where names have dots.
var regexpSigns = regexp.MustCompile(`^\^|\$$|[|\\\[\](){}]|\.\+|(^|[-_])\.\*`)

// PatternFault says why a pattern probably does not match what was meant, in words that follow the pattern.
// It is empty for a pattern that looks right.
func PatternFault(pattern string) string {
	switch {
	case pattern != TrimPattern(pattern):
		return "starts or ends with a space or an invisible character: remove it"
	case regexpSigns.MatchString(pattern):
		return regexpFault
	case strings.Contains(pattern, ","):
		return "has a comma, but is read as one name: give each name by itself"
	case strings.ContainsAny(pattern, `"'“”‘’`):
		return "has quotes, which are read as part of the name: remove them"
	default:
		return ""
	}
}

var blankEnds = regexp.MustCompile(`^[\s\p{Z}\p{Cf}]+|[\s\p{Z}\p{Cf}]+$`)

// TrimPattern removes the spaces and invisible characters that come along when a name is pasted.
func TrimPattern(pattern string) string { return blankEnds.ReplaceAllString(pattern, "") }

// patternKind says what a pattern selects.
type patternKind int

const (
	ofGroups patternKind = iota
	ofReceiversGroups
	// ofOthers patterns are of topics, or of groups to leave out. The watched groups say nothing about them.
	ofOthers
)

// givenPattern is a pattern that may need a warning, and the line or flag that gave it.
type givenPattern struct {
	kind  patternKind
	place string
	text  string
	fault string
}

func (p givenPattern) warning(fault string) string {
	return fmt.Sprintf("%s: %.100q %s", p.place, p.text, fault)
}

// noted reads a pattern as read does, and keeps it for the warnings.
func (f *file) noted(kind patternKind, read func(*string) func(value)) func(*string) func(value) {
	return func(into *string) func(value) {
		return func(v value) {
			read(into)(v)
			f.noteNode(kind, v.place()+": "+v.key, v.node)
		}
	}
}

// noteGroupKeys keeps the patterns that are the keys under groups.
func (f *file) noteGroupKeys(groups value) {
	if groups.node == nil || groups.node.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(groups.node.Content, 2) {
		key := groups.child("groups", pair[0].Line, pair[0])
		f.noteNode(ofGroups, key.place()+": groups", key.node)
	}
}

// noteNode looks at a node once, however many aliases lead to it.
func (f *file) noteNode(kind patternKind, place string, node *yaml.Node) {
	if f.notedNodes[node] {
		return
	}
	f.notedNodes[node] = true
	f.notePattern(kind, place, node.Value)
}

func (c *Config) notePattern(kind patternKind, place, text string) {
	c.patterns = append(c.patterns, givenPattern{kind, place, text, PatternFault(text)})
}

// warnOfSlips adds the warnings that need no look at Kafka.
func (c *Config) warnOfSlips() {
	c.Warnings = append(c.Warnings, c.slips(func(p givenPattern) string { return p.fault })...)
}

// Slips warns of the settings that will lose pages, given the names of all the groups that are watched.
// A pattern that matches one of those groups is taken to be meant, however odd it looks.
func (c *Config) Slips(groups []string) []string {
	return c.slips(func(p givenPattern) string {
		if p.kind == ofOthers {
			return p.fault
		}
		// An ordinary entry under groups may well be for a group that is yet to be deployed.
		suspect := p.fault != "" || strings.Contains(p.text, ".*") || p.kind == ofReceiversGroups
		switch {
		case !suspect || slices.ContainsFunc(groups, lag.Select(p.text).Matches):
			return ""
		case p.fault != "" || len(groups) == 0:
			return p.fault
		case strings.Contains(p.text, ".*"):
			return "matches no watched group, and " + regexpFault
		default:
			return "matches no watched group, so its receiver hears of none by it: check its spelling"
		}
	})
}

func (c *Config) slips(faultOf func(givenPattern) string) (warnings []string) {
	for _, p := range c.patterns {
		fault := faultOf(p)
		if fault == "" {
			continue
		}
		if len(warnings) == maxPatternWarnings {
			warnings = append(warnings, "more patterns need a look: mend these to see the rest")
			break
		}
		warnings = append(warnings, p.warning(fault))
	}
	if !c.Notify.HeartbeatURL.IsZero() && len(c.Notify.Receivers) == 0 {
		warnings = append(warnings, noReceiver)
	}
	return warnings
}
