// Package released holds tests to what has been released. Each file in api/ lists, a line each, what must keep working.
package released

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Check fails if a line of api/NAME.txt is not among the present ones, or a present one is not yet recorded.
// With KEEPUP_RECORD_API set it adds the new lines. It never removes one.
func Check(t testing.TB, name string, present []string) {
	t.Helper()
	path := filepath.Join(Root(t), "api", name+".txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if broken := without(recorded, present); len(broken) > 0 {
		t.Errorf("these are released in api/%s.txt, and have gone or changed. Restore them, and add beside them:\n%s", name, strings.Join(broken, "\n"))
	}
	added := without(present, recorded)
	switch {
	case len(added) == 0:
	case os.Getenv("KEEPUP_RECORD_API") == "":
		t.Errorf("these are not in api/%s.txt. If they are to be kept for good, run make record-api:\n%s", name, strings.Join(added, "\n"))
	default:
		if err := os.WriteFile(path, []byte(strings.Join(without(append(recorded, added...), nil), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// without returns the lines that are not among the others, sorted and each once.
func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool { return slices.Contains(others, line) })
}

// Root returns the directory of the module under test.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	t.Fatalf("no go.mod is above the test: %v", err)
	return ""
}
