//go:build linux

package faults_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

var (
	errNotRunning = errors.New("the monitor is not running")
	servingLine   = regexp.MustCompile(`msg=serving url=(\S+)`)
	web           = &http.Client{Timeout: testbed.Patience}
)

// server is keepup serve, through any number of restarts.
type server struct {
	t       *testing.T
	args    []string
	process *testbed.Process
	url     atomic.Pointer[string] // nil while it is not running
}

func startServer(t *testing.T, dataDir, config string) *server {
	path := filepath.Join(t.TempDir(), "keepup.yaml")
	must(t, os.WriteFile(path, []byte(config), 0o600))
	s := &server{t: t, args: []string{"serve", "--config", path, "--data-dir", dataDir, "--listen", "127.0.0.1:0"}}
	t.Cleanup(s.kill)
	s.start()
	return s
}

func (s *server) start() {
	self, err := os.Executable()
	must(s.t, err)
	cmd := exec.Command(self, s.args...)
	cmd.Env = []string{asKeepup + "=1"}
	s.process, err = testbed.StartProcess(cmd, filepath.Join(s.t.TempDir(), "log"))
	must(s.t, err)
	testbed.Eventually(s.t, func() error {
		found := servingLine.FindStringSubmatch(s.process.Output())
		if found == nil {
			return errors.New("the monitor is not serving: " + s.process.Output())
		}
		s.url.Store(&found[1])
		return nil
	})
}

func (s *server) kill() {
	if s.url.Store(nil); s.process == nil {
		return
	}
	s.process.Kill()
	if lines := strings.SplitAfter(s.process.Output(), "\n"); s.t.Failed() {
		s.t.Logf("the monitor's log ended:\n%s", strings.Join(lines[max(0, len(lines)-60):], ""))
	}
}

// call makes a GET, or a POST of a JSON body. It returns errNotRunning if the test has killed the monitor.
func (s *server) call(path, body string) (answer []byte, err error) {
	url, method := s.url.Load(), http.MethodGet
	if url == nil {
		return nil, errNotRunning
	}
	defer func() {
		if s.url.Load() != url {
			err = errNotRunning
		}
	}()
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, *url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return answer, err
}

func (s *server) api(path string, into any) error {
	answer, err := s.call("/api/v1"+path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// series are one scrape's values, by name and labels as they are written.
type series map[string]float64

func (s *server) scrape() (series, error) {
	text, err := s.call("/metrics", "")
	if err != nil {
		return nil, err
	}
	all := series{}
	for line := range strings.Lines(string(text)) {
		if space := strings.LastIndex(line, " "); line[0] != '#' && space > 0 {
			if all[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}
