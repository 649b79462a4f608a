package released_test

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/released"
)

// files reads those of the module whose paths match.
func files(t *testing.T, match func(path string) bool) map[string][]byte {
	tree, found := os.DirFS(released.Root(t)), map[string][]byte{}
	must(0, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".git", "bin", "bench", "dist"}, path) && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && match(path) {
			found[path], err = fs.ReadFile(tree, path)
		}
		return err
	}))
	return found
}

func sources(t *testing.T) map[string][]byte {
	return files(t, func(path string) bool { return strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") })
}

// Each package's tests read its fixtures. This keeps a fixture from being edited to fit the code.
func TestReleasedFixturesNeverChange(t *testing.T) {
	stored := regexp.MustCompile(`/testdata/(.*-)?v\d+\.|^(inbox|outbox)/schema/`)
	// These are sent and not stored, so their wording may change.
	sent := regexp.MustCompile(`/(alertmanager|pagerduty|slack|webhook)-v`)
	var lines []string
	for path, content := range files(t, func(path string) bool { return stored.MatchString(path) && !sent.MatchString(path) }) {
		lines = append(lines, fmt.Sprintf("%s %x", path, sha256.Sum256(content)))
	}
	released.Check(t, "fixtures", lines)
}

// No type lists these names, so they are read from the source.
func TestReleasedVariablesAndEvidence(t *testing.T) {
	var variables, evidence []string
	note := func(into *[]string, expression ast.Expr) {
		if literal, ok := expression.(*ast.BasicLit); ok {
			*into = append(*into, strings.Trim(literal.Value, `"`))
		}
	}
	is := func(expression ast.Expr, name string) bool {
		if selector, ok := expression.(*ast.SelectorExpr); ok {
			expression = selector.Sel
		}
		identifier, ok := expression.(*ast.Ident)
		return ok && identifier.Name == name
	}
	for path, source := range sources(t) {
		if !regexp.MustCompile(`^internal/(cli|config|connect|diagnose)/`).MatchString(path) {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), path, source, 0))) {
			if call, ok := node.(*ast.CallExpr); ok && is(call.Fun, "Getenv") {
				note(&variables, call.Args[0])
			} else if index, ok := node.(*ast.IndexExpr); ok && is(index.X, "Evidence") {
				note(&evidence, index.Index)
			} else if literal, ok := node.(*ast.CompositeLit); ok && is(literal.Type, "Evidence") {
				for _, element := range literal.Elts {
					note(&evidence, element.(*ast.KeyValueExpr).Key)
				}
			}
		}
	}
	released.Check(t, "variables", variables)
	released.Check(t, "evidence", evidence)
}
