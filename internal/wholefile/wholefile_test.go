package wholefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectFiles checks the contents of all of a directory's files, hidden ones too.
func expectFiles(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got string
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		got += entry.Name() + "=" + string(content)
	}
	if got != want {
		t.Errorf("the directory has %q, want %q", got, want)
	}
}

func TestFileIsWholeOrAbsentAndReplacesNone(t *testing.T) {
	ways := map[string]func(string, func(io.Writer) error) error{"the best way": Write, "by a copy": writeByCopy}
	for name, write := range ways {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "out")
			then := func(last func() error) func(io.Writer) error {
				return func(to io.Writer) error {
					_, err := io.WriteString(to, "letters")
					must(t, err)
					return last()
				}
			}

			if err := write(path, then(func() error { return io.ErrUnexpectedEOF })); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a failed write gave %v", err)
			}
			expectFiles(t, dir, "")

			err := write(path, then(func() error { return os.WriteFile(path, []byte("repairs"), 0o600) }))
			if err == nil || !strings.Contains(err.Error(), "exists already") {
				t.Errorf("a name that was taken meanwhile gave %v", err)
			}
			expectFiles(t, dir, "out=repairs")

			must(t, os.Remove(path))
			must(t, write(path, then(func() error { return nil })))
			expectFiles(t, dir, "out=letters")
		})
	}
}

func TestUnnamedFileIsNeverCopied(t *testing.T) {
	dir := t.TempDir()
	probe, err := createUnnamed(dir)
	if err != nil {
		t.Skip("this system has no unnamed files:", err)
	}
	must(t, probe.Close())

	path := filepath.Join(dir, "out")
	var written os.FileInfo
	must(t, Write(path, func(to io.Writer) (err error) {
		expectFiles(t, dir, "")
		written, err = to.(standIn).file.Stat()
		return err
	}))
	named, err := os.Stat(path)
	must(t, err)
	if !os.SameFile(written, named) || named.Mode().Perm() != 0o600 {
		t.Errorf("the file is a copy, or its mode %v is not private", named.Mode())
	}
}

func TestFailedWriteNamesTheFileThatWasAskedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	err := Write(path, func(to io.Writer) error {
		must(t, to.(standIn).file.Close())
		_, err := io.WriteString(to, "letters")
		return err
	})
	if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
		t.Errorf("got %v", err)
	}
}
