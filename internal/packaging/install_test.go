//go:build unix

package packaging_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const module = "github.com/keepup-kafka/keepup"

var install = flag.Bool("install", false, "build and install keepup as a user would")

func needInstall(t *testing.T) {
	if !*install {
		t.Skip("runs under make test-install: it compiles for minutes")
	}
}

func checkInstalled(t *testing.T, binary, version string) {
	t.Helper()
	dir := t.TempDir()
	if got := run(t, command(dir, nil, binary, "--version")); !strings.Contains(got, version) {
		t.Errorf("--version is %q, without %s", got, version)
	}
	demo, url, _ := startDemo(t, command(dir, []string{"TMPDIR=" + dir}, binary, demoArgs...))
	awaitPage(t, url+"/", `assets/main\.js`)
	awaitPage(t, url+"/assets/main.js", `import `)
	awaitPage(t, url+"/api/v1/why?group=ledger", `"lag_seconds": ?\d`)
	stopCleanly(t, demo)
}

func TestInstallFromAnArchive(t *testing.T) {
	needInstall(t)
	const version = "v0.0.0-test"
	dist, name := t.TempDir(), fmt.Sprintf("keepup_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	run(t, command(root, nil, "make", "dist", "DIST="+dist, "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH))
	if got := run(t, command(dist, nil, "sha256sum", "-c", "SHA256SUMS")); got != name+".tar.gz: OK\n" {
		t.Errorf("sha256sum printed %q", got)
	}
	run(t, command(dist, nil, "tar", "-xzf", name+".tar.gz"))
	for _, file := range []string{"LICENSE", "README.md", "docs/install.md", "deploy/prometheus/rules.yml", "licenses/github.com/twmb/franz-go/LICENSE"} {
		if _, err := os.Stat(filepath.Join(dist, name, file)); err != nil {
			t.Error(err)
		}
	}
	checkInstalled(t, filepath.Join(dist, name, "keepup"), version)
}

// fromThisClone returns HEAD, and an environment in which Go fetches the module from this repository.
func fromThisClone(t *testing.T) (commit string, env []string) {
	clone, err := filepath.Abs(root)
	must(t, err)
	return strings.TrimSpace(run(t, command(root, nil, "git", "rev-parse", "HEAD"))), []string{
		"GOPRIVATE=" + module, "GOWORK=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
}

func TestInstallWithGo(t *testing.T) {
	needInstall(t)
	commit, env := fromThisClone(t)
	bin := t.TempDir()
	run(t, command(bin, append(env, "GOBIN="+bin), "go", "install", module+"/cmd/keepup@"+commit))
	// A pseudo-version ends in the commit, unless that has a tag.
	tag, _, _ := strings.Cut(run(t, command(root, nil, "git", "tag", "--list", "v*", "--sort=-version:refname", "--points-at", commit)), "\n")
	if tag == "" {
		tag = commit[:12]
	}
	checkInstalled(t, filepath.Join(bin, "keepup"), tag)
}

const consumer = `package main

import (
	"context"
	"log"

	"github.com/keepup-kafka/keepup"
)

type Order struct{ ID string }

func ship(context.Context, keepup.Message[Order]) error { return nil }

func main() {
	c, err := keepup.New(keepup.Config{
		Brokers: []string{"localhost:9092"}, Group: "shipping",
		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(c.Run(context.Background()))
}
`

func TestInstallTheLibrary(t *testing.T) {
	needInstall(t)
	commit, env := fromThisClone(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "main.go"), consumer)
	run(t, command(dir, env, "go", "mod", "init", "example.com/shipping"))
	run(t, command(dir, env, "go", "get", module+"@"+commit))
	run(t, command(dir, env, "go", "build"))
	linked := run(t, command(dir, env, "go", "version", "-m", "shipping"))
	if !strings.Contains(linked, module) || strings.Contains(linked, "sqlite") {
		t.Errorf("want the library without the monitor's dependencies, and got:\n%s", linked)
	}
}
