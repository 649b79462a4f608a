// Package wholefile writes a new file that has its name only once it is whole. Only its owner can read it.
package wholefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write makes a file of what write gives, and never replaces one.
func Write(path string, write func(io.Writer) error) error {
	if err := checkAbsent(path); err != nil {
		return err
	}
	file, err := createUnnamed(filepath.Dir(path))
	if err != nil { // not every system, nor every file system, has such files
		return writeByCopy(path, write)
	}
	defer file.Close()
	if err := write(standIn{file, path}); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return cannotWrite(path, err)
	}
	if link(file, path) != nil { // the copy gives the reason, or does without a link
		return copyTo(path, file)
	}
	return nil
}

// writeByCopy writes to a file that it has removed, so that a kill leaves payloads behind only during the final copy.
func writeByCopy(path string, write func(io.Writer) error) error {
	scratch, err := createBeside(path)
	if err != nil {
		return err
	}
	_ = os.Remove(scratch.Name()) // Windows cannot remove an open file
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	if err := write(standIn{scratch, path}); err != nil {
		return err
	}
	return copyTo(path, scratch)
}

// copyTo is for a finished file that cannot be given a name.
func copyTo(path string, finished *os.File) error {
	if _, err := finished.Seek(0, io.SeekStart); err != nil {
		return cannotWrite(path, err)
	}
	whole, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(whole.Name())
	_, err = io.Copy(whole, finished)
	if err := cmp.Or(err, whole.Sync(), whole.Close()); err != nil {
		return cannotWrite(path, err)
	}
	if err := checkAbsent(path); err != nil { // it may have been made meanwhile
		return err
	}
	return os.Rename(whole.Name(), path)
}

// createBeside makes a hidden file on the same disk as a path.
func createBeside(path string) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".keepup-export-*.partial")
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return file, nil
}

// standIn is written to in place of a path, which its errors name.
type standIn struct {
	file *os.File
	path string
}

func (s standIn) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	if err != nil {
		return n, cannotWrite(s.path, err)
	}
	return n, nil
}

// cannotWrite names the file that was asked for, in place of the one that stood in for it.
func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}

func checkAbsent(path string) error {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s exists already: remove it, or give another name", path))
}
