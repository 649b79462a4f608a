package cli

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/web"
)

func TestSuggestedCommandsRunThisProgram(t *testing.T) {
	dir := t.TempDir()
	create := func(name string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	installed, downloaded, built := create("bin/keepup"), create("my downloads/keepup"), create("go-build1/exe/keepup")
	create("clone/cmd/keepup/main.go")
	clone := filepath.Join(dir, "clone")
	for _, c := range []struct{ name, self, onPath, dir, want string }{
		{"installed", installed, installed, clone, "keepup"},
		{"another version is installed", downloaded, installed, clone, "'" + downloaded + "'"},
		{"go run in a clone", built, "", clone, "go run -C " + show.ShellWord(clone) + " ./cmd/keepup"},
		{"go run elsewhere", built, "", dir, show.ShellWord(built)},
	} {
		if got := commandFor(c.self, c.onPath, c.dir); got != c.want {
			t.Errorf("%s: want %s, got %s", c.name, c.want, got)
		}
	}
}

func TestDemoMovesWhenItsDefaultPortIsTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	c := &demoCommand{serveCommand: serveCommand{web: web.Options{Listen: taken.Addr().String()}}}
	server, err := c.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if url := server.URL(); !strings.HasPrefix(url, "http://127.0.0.1:") || url == "http://"+taken.Addr().String() {
		t.Errorf("want another port on loopback, got %s", url)
	}
}
