//go:build unix

package packaging_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	root   = "../.."
	deploy = root + "/deploy/"
	// beKeepup makes the test binary act as keepup, which saves linking another.
	beKeepup = "KEEPUP_TEST_BE_KEEPUP"
)

func TestMain(m *testing.M) {
	if os.Getenv(beKeepup) != "" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(cli.Run(ctx, os.Args[1:], cli.Environment{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
	}
	testbed.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// command runs a program in dir, with env added to the test's own.
func command(dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return cmd
}

// keepup runs in a directory of its own, and sees none of the variables that name a developer's cluster.
func keepup(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{beKeepup + "=1", "TMPDIR=" + cmd.Dir}
	return cmd
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// start runs cmd until the test ends, and waits for its output to match. It returns the pattern's first group.
func start(t *testing.T, cmd *exec.Cmd, pattern string) (process *testbed.Process, found string) {
	t.Helper()
	process, err := testbed.StartProcess(cmd, filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Logf("%s printed:\n%s", cmd, process.Output())
		}
	})
	wanted := regexp.MustCompile(pattern)
	testbed.Eventually(t, func() error {
		select {
		case <-process.Exited():
			t.Fatalf("%s exited with %d", cmd, process.ExitCode())
		default:
		}
		match := wanted.FindStringSubmatch(process.Output())
		if match == nil {
			return fmt.Errorf("nothing matches %s", pattern)
		}
		found = match[1]
		return nil
	})
	return process, found
}

// servingURL matches the log of keepup serve, as text or as JSON.
const servingURL = `serving\W+url\W+(http://[\d.:]+)\D`

var demoArgs = []string{"demo", "--json", "--listen=127.0.0.1:0"}

func startDemo(t *testing.T, cmd *exec.Cmd) (process *testbed.Process, url, broker string) {
	t.Helper()
	process, line := start(t, cmd, `(\{"url".*)\n`)
	var welcome struct{ URL, Broker string }
	must(t, json.Unmarshal([]byte(line), &welcome))
	return process, welcome.URL, welcome.Broker
}

func get(url string) (string, error) {
	client := http.Client{Timeout: testbed.Patience}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// awaitPage waits until url answers with text that matches.
func awaitPage(t *testing.T, url, pattern string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	testbed.Eventually(t, func() error {
		body, err := get(url)
		if err == nil && !wanted.MatchString(body) {
			err = fmt.Errorf("%s does not match %s:\n%s", url, pattern, body)
		}
		return err
	})
}

func stopCleanly(t *testing.T, process *testbed.Process) {
	t.Helper()
	must(t, process.Signal(syscall.SIGTERM))
	if code := process.ExitCode(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}
