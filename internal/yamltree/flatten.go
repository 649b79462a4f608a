package yamltree

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entry is one value of a document.
type Entry struct {
	// Key has the keys that lead to the value, with dots between them. An item of a list is named by its index.
	Key  string
	Line int
	// Scalars has the value, or the items of a list of plain values. It is empty for a null.
	Scalars []*yaml.Node
	// EmptyMapping is set for {}, which has no scalars either. Some programs take it to switch a feature on.
	EmptyMapping bool
}

// Text returns the value as it is written, with commas between the items of a list.
func (e Entry) Text() string {
	texts := make([]string, len(e.Scalars))
	for i, scalar := range e.Scalars {
		texts[i] = scalar.Value
	}
	return strings.Join(texts, ",")
}

// Flatten returns the entries of each document in a YAML or JSON text.
// It stands in for yaml's own decoder, whose time grows with the square of the number of keys.
func Flatten(text string) ([][]Entry, error) {
	documents, err := parse(text)
	if err != nil {
		return nil, err
	}
	if err := CheckSize(documents...); err != nil {
		return nil, err
	}
	var flat [][]Entry
	var f flattener
	for _, document := range documents {
		f.entries = nil
		if err := f.add("", document.Line, document.Content[0]); err != nil {
			return nil, err
		}
		flat = append(flat, f.entries)
	}
	return flat, nil
}

func parse(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		document := &yaml.Node{}
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, notYAML(lineNumber.FindString(err.Error()))
		}
		documents = append(documents, document)
	}
}

// lineNumber is all that is taken from the parser's error, which may quote the file.
var lineNumber = regexp.MustCompile(`line \d+`)

func notYAML(line string) error {
	if line != "" {
		line = ", near " + line
	}
	return errors.New("it is not YAML" + line + ": check for tabs, a key that is given twice, and the indentation, and save it as UTF-8")
}

type flattener struct {
	entries  []Entry
	keyBytes int // of every key made so far; a long key is repeated in all those below it
}

func (f *flattener) add(key string, line int, node *yaml.Node) error {
	f.keyBytes += len(key)
	if f.keyBytes > maxTextMiB<<20 {
		return Errorf(node, "the file's keys come to more than %d MiB when each is written in full: shorten them", maxTextMiB)
	}
	node = Resolve(node)
	switch {
	case node.Kind == yaml.MappingNode && len(node.Content) == 0 && key != "":
		f.entries = append(f.entries, Entry{Key: key, Line: line, EmptyMapping: true})
	case node.Kind == yaml.MappingNode:
		return f.addMapping(key, node, map[string]bool{})
	case node.Kind == yaml.SequenceNode:
		return f.addList(key, line, node)
	case node.Tag == "!!null":
		f.entries = append(f.entries, Entry{Key: key, Line: line})
	default:
		f.entries = append(f.entries, Entry{Key: key, Line: line, Scalars: []*yaml.Node{node}})
	}
	return nil
}

func (f *flattener) addList(key string, line int, list *yaml.Node) error {
	var scalars []*yaml.Node
	for i, item := range list.Content {
		if Resolve(item).Kind == yaml.ScalarNode {
			scalars = append(scalars, Resolve(item))
		} else if err := f.add(join(key, strconv.Itoa(i)), item.Line, item); err != nil {
			return err
		}
	}
	if len(scalars) > 0 {
		f.entries = append(f.entries, Entry{Key: key, Line: line, Scalars: scalars})
	}
	return nil
}

// addMapping leaves out the keys that are taken, as a mapping's own keys win over those that it merges in with <<.
func (f *flattener) addMapping(key string, mapping *yaml.Node, taken map[string]bool) error {
	own := map[string]bool{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		name := Resolve(pair[0])
		value := Resolve(pair[1])
		if name.Kind != yaml.ScalarNode || own[name.Value] {
			return notYAML("line " + strconv.Itoa(pair[0].Line))
		}
		own[name.Value] = true
		switch {
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case name.Tag == "!!merge":
			merged = []*yaml.Node{value}
		case !taken[name.Value]:
			taken[name.Value] = true
			if err := f.add(join(key, name.Value), pair[0].Line, value); err != nil {
				return err
			}
		}
	}
	for _, other := range merged {
		if Resolve(other).Kind != yaml.MappingNode {
			return notYAML("line " + strconv.Itoa(other.Line))
		}
		if err := f.addMapping(key, Resolve(other), taken); err != nil {
			return err
		}
	}
	return nil
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
