package connect

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/yamltree"
)

var (
	// nestedYAML is a key with no value, and then an indented key or an item of a list.
	nestedYAML = regexp.MustCompile(`(?m)^[ \t]*[\w."'%\[\]-]+:[ \t]*(?:[#&].*)?\n(?:[ \t]*(?:#.*)?\n)*(?:[ \t]+[^\s=#]+:(?:\s|$)|[ \t]*- )`)
	// propertyLine tells a properties file that has the name of a YAML one.
	propertyLine = regexp.MustCompile(`(?m)^[\w.-]+[ \t]*=`)
)

// isYAML also goes by the content, since a pipe or a mounted secret has no telling name. JSON is a form of YAML.
func isYAML(path, text string) bool {
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		return true
	case slices.Contains([]string{".yml", ".yaml", ".json"}, strings.ToLower(filepath.Ext(path))):
		return !propertyLine.MatchString(text) || nestedYAML.MatchString(text)
	default:
		return strings.Contains(text, ":") && nestedYAML.MatchString(text) && !propertyLine.MatchString(text)
	}
}

func (s *settings) readYAML(path, text string) error {
	documents, err := yamltree.Flatten(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for document, entries := range documents {
		for _, entry := range entries {
			v := setting{key: entry.Key, value: strings.TrimSpace(entry.Text()), layer: fromFile, place: placeOf(path, entry.Line)}
			words := wordsOf(v.key)
			if entry.EmptyMapping {
				// To KafkaJS, "ssl": {} asks for TLS with the system's certificates.
				if len(words) > 0 && slices.Contains([]string{"ssl", "tls"}, words[len(words)-1]) {
					v.value = "{}"
					s.noteUnread(v, words, document)
				}
				continue
			}
			plainKey, prefix := findKey(words)
			v.form = keys[plainKey].form
			if len(entry.Scalars) == 1 && !strings.HasPrefix(entry.Scalars[0].Tag, "!!") {
				v.fault = "YAML reads a leading ! as a tag: put the value in quotes"
			}
			switch {
			case plainKey == "":
				s.noteUnread(v, words, document)
			case plainKey == v.key && len(documents) == 1:
				s.put(keys[plainKey].name, v)
			default:
				s.addPrefixed(v, plainKey, scopeOf(prefix, document))
			}
		}
	}
	return nil
}
