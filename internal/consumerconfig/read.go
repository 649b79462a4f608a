// Package consumerconfig reads the few settings of a consumer's config file that the go-live check is about.
// It keeps and quotes no others, as they may be secrets.
package consumerconfig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/keepup-kafka/keepup/internal/yamltree"
)

const (
	maxFileKiB = 1024
	// mostKeys bounds all the files that are read together.
	mostKeys = 50_000
)

// Options say what the file does not.
type Options struct {
	Client   Client   // empty to tell it from the keys
	Profiles []string // Spring's active ones
}

// document is flat: a nested key has dots between its parts.
type document map[string]string

// Read takes a file that ends in .yml, .yaml or .json for YAML, and any other for properties.
// With one of Spring Boot's application files, it reads the others beside it.
func Read(path string, options Options) (*Config, error) {
	sources, profiles, err := sourcesOf(path, options.Profiles)
	if err != nil {
		return nil, err
	}
	var all []document
	keys := 0
	for _, s := range sources {
		documents, err := readDocuments(s.path)
		if err != nil {
			return nil, err
		}
		for _, d := range documents {
			if all = append(all, d); s.profile != "" {
				d[onlyFor] = s.profile
			}
			keys += max(len(d), 1)
		}
		if keys > mostKeys {
			return nil, fmt.Errorf("%s brings the number of keys past the limit of %d: give a file with only the consumer's settings", s.path, mostKeys)
		}
	}
	config, err := resolve(all, Options{options.Client, profiles})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func readDocuments(path string) ([]document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileKiB<<10+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileKiB<<10:
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB: check that it is the right file", path, maxFileKiB)
	}
	extension := strings.ToLower(filepath.Ext(path))
	documents, err := split(string(data), extension == ".yml" || extension == ".yaml" || extension == ".json")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return documents, nil
}

// Parse is Read for one file's text.
func Parse(text string, isYAML bool, options Options) (*Config, error) {
	documents, err := split(text, isYAML)
	if err != nil {
		return nil, err
	}
	return resolve(documents, options)
}

func split(text string, isYAML bool) ([]document, error) {
	switch {
	case strings.Contains(text, "\x00"):
		return nil, errors.New("it is not text: save it as UTF-8")
	case isYAML:
		return yamlDocuments(text)
	default:
		return propertiesDocuments(text)
	}
}

// springSeparator parts the documents of a properties file.
var springSeparator = regexp.MustCompile(`(?:^|[\r\n])[#!]---[ \t]*(?:[\r\n]|$)`)

func propertiesDocuments(text string) (documents []document, err error) {
	// No setting that matters has an escape, and librdkafka's files have paths such as C:\users.
	for _, part := range springSeparator.Split(strings.ReplaceAll(text, `\u`, "u")+"\n\n", -1) {
		parsed, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadBytes([]byte(part))
		if err != nil {
			return nil, fmt.Errorf("it is not a properties file%s: write key=value lines, or end its name in .yaml", nearLine(err))
		}
		documents = append(documents, parsed.Map())
	}
	return documents, nil
}

func yamlDocuments(text string) ([]document, error) {
	flattened, err := yamltree.Flatten(text)
	if err != nil {
		return nil, err
	}
	var documents []document
	for _, entries := range flattened {
		flat := document{}
		for _, entry := range entries {
			if err := flat.add(entry); err != nil {
				return nil, err
			}
		}
		documents = append(documents, flat)
	}
	return documents, nil
}

var lineNumber = regexp.MustCompile(`[Ll]ine \d+`)

// nearLine is all that is taken from a parser's error, which may quote the file.
func nearLine(err error) string {
	if line := lineNumber.FindString(err.Error()); line != "" {
		return ", near " + strings.ToLower(line)
	}
	return ""
}

// add decodes the entry's values, since YAML has several ways to write one number.
func (d document) add(entry yamltree.Entry) error {
	var items []string
	for _, scalar := range entry.Scalars {
		var value any
		if scalar.Decode(&value) != nil {
			return fmt.Errorf("it is not YAML, near line %d: the value does not fit its tag", scalar.Line)
		}
		if value != nil {
			items = append(items, fmt.Sprint(value))
		}
	}
	if len(items) > 0 {
		d[entry.Key] = strings.Join(items, ",")
	}
	return nil
}
