//go:build unix

package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// beKeepup makes the test binary act as keepup, for tests that send signals.
const beKeepup = "KEEPUP_TEST_BE_KEEPUP"

func init() {
	if os.Getenv(beKeepup) != "" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(cli.Run(ctx, os.Args[1:], cli.Environment{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
	}
}

// served is a keepup serve process, and the webhook that it tells.
type served struct {
	*testbed.Process
	t         *testing.T
	dir, url  string
	hook      *httptest.Server
	runs      int
	mu        sync.Mutex
	pages     []alert.Alert
	heartbeat int
}

func newServed(t *testing.T) *served {
	s := &served{t: t, dir: t.TempDir()}
	s.hook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var body struct{ Alert alert.Alert }
		if r.URL.Path == "/beat" {
			s.heartbeat++
		} else if json.NewDecoder(r.Body).Decode(&body) == nil {
			s.pages = append(s.pages, body.Alert)
		}
	}))
	t.Cleanup(s.hook.Close)
	return s
}

func (s *served) path(name string) string { return filepath.Join(s.dir, name) }

func (s *served) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *served) write(name, content string) string {
	s.check(os.WriteFile(s.path(name), []byte(content), 0o600))
	return s.path(name)
}

// configure writes a file that sweeps and alerts quickly. Its clusters come first in rest.
func (s *served) configure(rest string) {
	s.write("keepup.yaml", fmt.Sprintf(`interval: 100ms
hold: 300ms
clear_hold: 300ms
heartbeat_url: %[1]s/beat
heartbeat_interval: 100ms
receivers: [{name: hook, kind: webhook, url: "%[1]s"}]
clusters:
%s`, s.hook.URL, rest))
}

func watching(name string, kafka *testbed.Cluster, group string) string {
	return fmt.Sprintf("- {name: %s, brokers: %q, groups: %s}\n", name, strings.Join(kafka.Brokers, ","), group)
}

var servingLine = regexp.MustCompile(`msg=serving url=(\S+)`)

// start runs from the config file unless there are arguments.
func (s *served) start(args ...string) {
	s.t.Helper()
	if len(args) == 0 {
		args = []string{"--config", "keepup.yaml"}
	}
	self, err := os.Executable()
	s.check(err)
	cmd := exec.Command(self, append([]string{"serve", "--listen", "127.0.0.1:0", "--timeout", "1m"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{beKeepup + "=1"}
	s.runs++
	process, err := testbed.StartProcess(cmd, s.path(fmt.Sprint("log-", s.runs)))
	s.check(err)
	s.t.Cleanup(func() {
		process.Kill()
		if s.t.Failed() || strings.Contains(process.Output(), "DATA RACE") {
			s.t.Errorf("keepup serve printed:\n%s", process.Output())
		}
	})
	s.Process = process
	s.awaitLog("msg=serving")
	s.url = servingLine.FindStringSubmatch(s.Output())[1]
}

func (s *served) stop() {
	s.t.Helper()
	s.check(s.Signal(syscall.SIGTERM))
	if code := s.ExitCode(); code != 0 {
		s.t.Errorf("exit %d after SIGTERM", code)
	}
}

func (s *served) awaitLog(text string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		if !strings.Contains(s.Output(), text) {
			return fmt.Errorf("no %q in the log", text)
		}
		return nil
	})
}

// await polls a route until its answer is as wanted, and returns that answer.
func await[T any](s *served, route string, wanted func(T) bool) (answer T) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		response, err := http.Get(s.url + "/api/v1" + route)
		s.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		answer = *new(T)
		if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil || !wanted(answer) {
			return fmt.Errorf("%s gave %s", route, body)
		}
		return nil
	})
	return answer
}

func anything[T any](T) bool { return true }

type serverStatus struct {
	Clusters []struct {
		Fresh  bool
		Sweeps int
	}
	History, Config struct{ Error string }
	Receivers       []struct{ Waiting int }
}

// settle waits for ten more sweeps of the first cluster, which outlast every hold, and for what they have to send.
func (s *served) settle() {
	s.t.Helper()
	before := await(s, "/status", anything[serverStatus]).Clusters[0].Sweeps
	await(s, "/status", func(now serverStatus) bool {
		return now.Clusters[0].Sweeps >= before+10 && now.Receivers[0].Waiting == 0
	})
}

// awaitDisk returns once a later sweep is in the history, and with it all that came before.
func (s *served) awaitDisk(group string) {
	s.t.Helper()
	await(s, "/history/findings?group="+group, func(since time.Time) func(history.FindingList) bool {
		return func(list history.FindingList) bool {
			return slices.ContainsFunc(list.Findings, func(span history.FindingSpan) bool { return span.LastSeen.After(since) })
		}
	}(time.Now()))
}

func (s *served) awaitStatus(group string, status diagnose.Status) diagnose.Report {
	s.t.Helper()
	return await(s, "/why?group="+group, func(r diagnose.Report) bool { return r.Status == status })
}

func (s *served) heard() (pages []alert.Alert, heartbeats int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pages), s.heartbeat
}

// wantPages waits for these notifications, each as "state group", and fails if more follow.
func (s *served) wantPages(want ...string) []alert.Alert {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		if pages, _ := s.heard(); len(pages) < len(want) {
			return fmt.Errorf("want %q, got %+v", want, pages)
		}
		return nil
	})
	s.settle()
	pages, _ := s.heard()
	if !slices.EqualFunc(pages, want, func(a alert.Alert, want string) bool { return string(a.State)+" "+a.Group == want }) {
		s.t.Fatalf("want %q, got %+v", want, pages)
	}
	return pages
}
