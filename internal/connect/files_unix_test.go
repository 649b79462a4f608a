//go:build unix

package connect

import (
	"fmt"
	"os"
	"testing"
)

// A server loads its settings again when it reconnects, and -F <(command) can be read only once.
func TestAPipeKeepsItsSecurityWhenLoadedAgain(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	path := fmt.Sprint("/dev/fd/", reader.Fd())
	defer pipes.Delete(path)
	must(writer.WriteString("security.protocol=SSL"))
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if config := load(t, Flags{Brokers: anyBroker, ConfigFile: path}); config.String() != "SSL" {
			t.Fatalf("got %s", config)
		}
	}
}
