//go:build unix

package packaging_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// stopWhileReading waits until the process has opened the pipe, sends SIGTERM, and returns the exit code.
// Nothing is written to the pipe, so the read would never end.
func stopWhileReading(t *testing.T, process *testbed.Process, pipe string) int {
	testbed.Eventually(t, func() error {
		writer, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			t.Cleanup(func() { _ = writer.Close() })
		}
		return err
	})
	must(t, process.Signal(syscall.SIGTERM))
	return process.ExitCode()
}

func TestSIGTERMEndsTheReadingOfAnyConfig(t *testing.T) {
	for commandLine, want := range map[string]int{
		"serve --check-config --config PIPE":                       2,
		"serve --config PIPE":                                      0,
		"lag -F PIPE":                                              2,
		"check g --consumer-config PIPE":                           2,
		"lag -b SSL://127.0.0.1:1 -X ssl.truststore.location=PIPE": 2,
	} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		must(t, syscall.Mkfifo(pipe, 0o600))
		process, _ := start(t, keepup(t, strings.Fields(strings.Replace(commandLine, "PIPE", pipe, 1))...), "()")
		if code := stopWhileReading(t, process, pipe); code != want {
			t.Errorf("%s exited with %d, want %d", commandLine, code, want)
		}
	}
}

func TestSIGTERMEndsAReloadThatIsStuck(t *testing.T) {
	config := write(t, filepath.Join(t.TempDir(), "keepup.yaml"), "limit: 1m")
	process, _ := start(t, keepup(t, "serve", "--config", config, "-b", testbed.Fake(t).Brokers[0], "--listen=127.0.0.1:0"), servingURL)
	must(t, os.Remove(config))
	must(t, syscall.Mkfifo(config, 0o600))
	must(t, process.Signal(syscall.SIGHUP))
	if code := stopWhileReading(t, process, config); code != 0 {
		t.Errorf("exited with %d", code)
	}
}

func TestAnEndlessNameIsCutFromErrorsAndLogs(t *testing.T) {
	name := strings.Repeat("g", 30_000)
	broker := testbed.Fake(t).Brokers[0]
	output, _ := keepup(t, "why", name, "-b", broker).CombinedOutput()
	server, _ := start(t, keepup(t, "serve", name, "-b", broker, "--hold=1ms", "--listen=127.0.0.1:0", "--data-dir", t.TempDir()+"/"+name), `(bytes cut)`)
	for _, text := range []string{string(output), server.Output()} {
		if !strings.Contains(text, "bytes cut") || strings.Contains(text, name[:1000]) {
			t.Errorf("printed %.2000s", text)
		}
	}
}

func TestAnEndlessNameIsCutFromAGroupsReports(t *testing.T) {
	name := strings.Repeat("g", 30_000)
	kafka := testbed.Fake(t)
	kafka.Commit(name, kafka.Topic(1), 0)
	for _, args := range [][]string{{"lag", name}, {"why", name, "--for=1ms"}, {"check", name}} {
		output, _ := keepup(t, append(args, "-b", kafka.Brokers[0])...).CombinedOutput()
		if text := string(output); !strings.Contains(text, "bytes cut") || strings.Contains(text, name[:1000]) {
			t.Errorf("%s printed %.2000s", args[0], text)
		}
	}
}
