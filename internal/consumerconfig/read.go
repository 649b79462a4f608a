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
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileKiB = 1024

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
	for _, s := range sources {
		documents, err := readDocuments(s.path)
		if err != nil {
			return nil, err
		}
		for _, d := range documents {
			if all = append(all, d); s.profile != "" {
				d[onlyFor] = s.profile
			}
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

func yamlDocuments(text string) (documents []document, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var top any
		if err := decoder.Decode(&top); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("it is not YAML%s: check for tabs, a key that is given twice, and the indentation, and save it as UTF-8", nearLine(err))
		}
		flat := document{}
		flat.add("", top)
		documents = append(documents, flat)
	}
}

var lineNumber = regexp.MustCompile(`[Ll]ine \d+`)

// nearLine is all that is taken from a parser's error, which may quote the file.
func nearLine(err error) string {
	if line := lineNumber.FindString(err.Error()); line != "" {
		return ", near " + strings.ToLower(line)
	}
	return ""
}

func (d document) add(path string, node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			d.add(path+"."+key, child)
		}
	case map[any]any:
		for key, child := range node {
			d.add(fmt.Sprint(path, ".", key), child)
		}
	case []any:
		var items []string
		for _, item := range node {
			if text, ok := item.(string); ok {
				items = append(items, text)
			}
		}
		d.add(path, strings.Join(items, ","))
	case nil:
	default:
		d[strings.TrimPrefix(path, ".")] = fmt.Sprint(node)
	}
}
