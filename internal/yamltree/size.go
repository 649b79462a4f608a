// Package yamltree bounds and flattens parsed YAML. Its errors never quote the file, which may hold secrets.
package yamltree

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// These bound a file once its aliases are expanded, since a few of them can make a small file a huge one.
const (
	maxValues  = 200_000
	maxTextMiB = 16
	maxDepth   = 100
)

// Error is a fault at one line of a file.
type Error struct {
	Line    int
	Problem string // with its fix
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Errorf returns an Error at the node's line.
func Errorf(node *yaml.Node, format string, args ...any) error {
	return &Error{Line: node.Line, Problem: fmt.Sprintf(format, args...)}
}

// Resolve returns the node that an alias stands for, and any other node as it is.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// CheckSize refuses documents that are too large once expanded. Once it has passed, they are safe to walk.
func CheckSize(documents ...*yaml.Node) error {
	var total size
	for _, document := range documents {
		if err := total.add(document, document, 0); err != nil {
			return err
		}
	}
	return nil
}

type size struct {
	values int
	bytes  int
}

// add counts a node and all below it. A fault is reported at blamed, which inside an alias is the alias itself.
func (s *size) add(node, blamed *yaml.Node, depth int) error {
	insideAlias := blamed.Kind == yaml.AliasNode
	if !insideAlias {
		blamed = node
	}
	node = Resolve(node)
	s.values++
	s.bytes += len(node.Value)
	switch {
	case s.values > maxValues:
		return Errorf(blamed, "the file holds more than %d values, counting each use of an alias: use fewer", maxValues)
	case s.bytes > maxTextMiB<<20:
		return Errorf(blamed, "the file holds more than %d MiB of text, counting each use of an alias: use fewer", maxTextMiB)
	case depth > maxDepth:
		return Errorf(blamed, "values are nested more than %d deep: check the brackets, and that no alias is inside its own anchor", maxDepth)
	}
	for _, child := range node.Content {
		if err := s.add(child, blamed, depth+1); err != nil {
			return err
		}
	}
	return nil
}
