// Package interop holds the Java and Python clients that tests drive.
package interop

import (
	"embed"
	"os"
	"path/filepath"
	"testing"
)

//go:embed *.java *.py
var sources embed.FS

// Path writes one client's source where the test can run it.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, sources); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}
