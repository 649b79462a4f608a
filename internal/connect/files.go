package connect

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxConfigMiB = 1
	maxStoreMiB  = 4
)

// readLimited reads a file or a pipe. Its errors leave the path out, which may be a secret under the wrong key.
func readLimited(path string, limitMiB int) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return readOnce(path, limitMiB)
	}
	if data, found := pipes.Load(path); found {
		return data.([]byte), nil
	}
	data, err := readOnce(path, limitMiB)
	if err == nil {
		pipes.Store(path, data)
	}
	return data, err
}

// pipes has the content of each pipe that has been read, by path. A server loads its settings again at every
// reconnection, when a pipe would be empty: that would read as a file that asks for no security.
var pipes sync.Map

func readOnce(path string, limitMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limitMiB)<<20+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	if len(data) > limitMiB<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: check that it is the right file", shown(path), limitMiB)
	}
	return data, nil
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w: check the path, which is relative to the current directory", shown(path), err)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a config file's text, with every line ending in \n.
func readText(path string) (string, error) {
	data, err := readLimited(path, maxConfigMiB)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%s is not text: give a text file saved as UTF-8", shown(path))
	}
	return lineEnds.Replace(text), nil
}
