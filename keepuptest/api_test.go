package keepuptest_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// kfake has no stable version, so none of its types, nor any other dependency's, may show.
func TestAPINamesOnlyTheStandardLibraryAndKeepup(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	named := map[string]bool{}
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				named[selector.X.(*ast.Ident).Name] = true
			}
			_, isBody := node.(*ast.BlockStmt)
			return !isBody
		})
	}
	expect(t, named, map[string]bool{"keepup": true, "outbox": true, "testing": true, "time": true})
}
