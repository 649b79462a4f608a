package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	nullTag = "!!null"

	maxProblems = 10
)

// reader walks a YAML document and gathers its problems. No message quotes a
// value, as any may be a secret in the wrong place; yaml's own decoder does, so it is not used.
type reader struct {
	path     string
	getenv   func(string) string
	readFile func(string) ([]byte, error)
	problems []error
	// secretFileBytes counts what has been read for {file: PATH}.
	secretFileBytes int
}

// value is a node, and the key that it is under.
type value struct {
	*reader
	node *yaml.Node
	key  string
	line int
}

// fields says how to read each key that a mapping may have.
type fields map[string]func(value)

func (r *reader) err() error { return errors.Join(r.problems...) }

func (v value) place() string { return fmt.Sprintf("%s:%d", v.path, v.line) }

func (v value) failf(format string, args ...any) {
	if len(v.problems) < maxProblems {
		v.problems = append(v.problems, fmt.Errorf("%s: %s: %s", v.place(), v.key, show.Shorten(fmt.Sprintf(format, args...))))
	}
}

func (v value) child(key string, line int, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{v.reader, node, key, line}
}

// is checks the value's shape. want says what belongs here.
func (v value) is(kind yaml.Kind, want string) bool {
	switch {
	case v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != "!!str":
		v.failf("YAML reads a leading ! as a tag: put the text in quotes")
	case v.node.Tag == nullTag || v.node.Kind == yaml.ScalarNode && strings.TrimSpace(v.node.Value) == "":
		v.failf("has no value: give %s, or remove it", want)
	case v.node.Kind != kind:
		v.failf("give %s", want)
	default:
		return true
	}
	return false
}

var plainKey = regexp.MustCompile(`^[a-zA-Z_.*<-]{1,40}$`)

// pairs reads a mapping whose keys are the user's.
func (v value) pairs(want string, read func(key, item value)) {
	if !v.is(yaml.MappingNode, want) {
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(v.key, pair[0].Line, pair[0])
		if !key.is(yaml.ScalarNode, "a plain key") {
			continue
		}
		if plainKey.MatchString(key.node.Value) {
			key.key = key.node.Value
		}
		if first, repeated := lines[key.node.Value]; repeated {
			key.failf("this key is already on line %d: keep one of them", first)
			continue
		}
		lines[key.node.Value] = key.line
		read(key, v.child(key.key, key.line, pair[1]))
	}
}

// mapping reads a mapping of known keys, and returns the ones that were given.
func (v value) mapping(known fields, required ...string) map[string]value {
	given, before := map[string]value{}, len(v.problems)
	keys := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	v.pairs("key: value lines, from "+keys, func(key, item value) {
		if read := known[key.node.Value]; read != nil {
			given[key.node.Value] = item
			read(item)
		} else {
			key.failf("unknown key: check its spelling and indentation; the keys here are %s", keys)
		}
	})
	if len(v.problems) == before { // else a missing key is probably the misspelt one
		for _, key := range required {
			if _, found := given[key]; !found {
				v.failf("%s is missing: add it", key)
			}
		}
	}
	return given
}

func (v value) each(read func(value)) {
	if v.is(yaml.SequenceNode, "a list, with a dash before each item") {
		for _, item := range v.node.Content {
			read(v.child(v.key, item.Line, item))
		}
	}
}

// oneOrEach reads a list, or a lone item as a list of one.
func (v value) oneOrEach(read func(value)) {
	if v.node.Kind == yaml.SequenceNode {
		v.each(read)
	} else {
		read(v)
	}
}

func (r *reader) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}
