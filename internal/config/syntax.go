package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/yamltree"
)

const maxFileKiB = 512

// readFile leaves the path out of its errors: it may be a secret under the wrong key.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFileKiB<<10+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if len(data) > maxFileKiB<<10 {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxFileKiB)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

var errSecondDocument = errors.New("a second document begins: remove the --- between the settings")

// parseYAML returns the document's top node, which is nil in an empty file. It refuses one that is too large to walk.
func parseYAML(data []byte) (*yaml.Node, error) {
	top, err := parseSyntax(data)
	if err != nil || top == nil {
		return nil, err
	}
	return top, checkSize(top)
}

func parseSyntax(data []byte) (top *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return top, nil
		} else if err != nil {
			return nil, err
		}
		if node := document.Content[0]; node.Tag != nullTag {
			if top != nil {
				return nil, errSecondDocument
			}
			top = node
		}
	}
}

var (
	lineEnd      = regexp.MustCompile(`\r\n?|\n|$`)
	parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// faultyLine finds the first line at which the text fails as the whole does.
// The parser gives no line for some faults, and for others that of the enclosing block.
func faultyLine(data []byte, fault error) int {
	if tooLarge, ok := errors.AsType[*yamltree.Error](fault); ok {
		return tooLarge.Line
	}
	ends := lineEnd.FindAllIndex(data, -1)
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := parseSyntax(slices.Concat(data[:ends[i][1]], []byte("   "))) // room for a stray byte to fail as it does in the whole
		return err != nil && err.Error() == fault.Error()
	})
}

// explainSyntax adds the fix to the parser's complaint, and drops those that quote the file.
func explainSyntax(fault error) string {
	if tooLarge, ok := errors.AsType[*yamltree.Error](fault); ok {
		return tooLarge.Problem
	}
	complaint := parserPrefix.ReplaceAllString(fault.Error(), "")
	has := func(words string) bool { return strings.Contains(complaint, words) }
	switch {
	case errors.Is(fault, errSecondDocument):
		return complaint
	case has("anchor"), has("alphabetic or numeric"):
		return `YAML reads a leading * or & as a reference: put the text in quotes, as in "*-dlt"`
	case has("UTF-"), has("Unicode"), has("control characters"):
		return "this is not plain text: save the file as UTF-8, without control characters"
	case has("tab character"), has("cannot start any token"):
		return complaint + ": indent with spaces, not tabs, and quote text that starts with a symbol"
	default:
		return complaint + ": check the indentation, the quotes, and the space after each colon"
	}
}
