//go:build linux

package bench

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// mockMetrics covers two groups. The third is only in a comment, and at the start of a longer name.
const mockMetrics = `# HELP lag Not of "group-2".
lag{group="group-0",topic="a"} 1
lag{topic="b",consumer="group-1"} 2

lag{group="group-20"} 3
up 1
`

const mockDelay = 5 * time.Millisecond

// mockExporter holds its body back, so that timing only the headers would show.
func mockExporter(t *testing.T) (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/plain", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, mockMetrics) })
	mux.HandleFunc("/gzip", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		_ = http.NewResponseController(w).Flush()
		time.Sleep(mockDelay)
		compressed := gzip.NewWriter(w)
		_, _ = io.WriteString(compressed, strings.Repeat("#\n", 1000)+mockMetrics)
		_ = compressed.Close()
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestWatchMeasuresScrapesAndTheProcess(t *testing.T) {
	cost, err := exporter{url: mockExporter(t) + "/gzip", pid: os.Getpid()}.watch(t.Context(), 2, 3, 2*mockDelay)
	if err != nil {
		t.Fatal(err)
	}
	if len(cost.scrapeSeconds) != 3 || slices.Min(cost.scrapeSeconds) < mockDelay.Seconds() {
		t.Errorf("scrapes took %v s, want three of at least %s", cost.scrapeSeconds, mockDelay)
	}
	if s := cost.last; s.series() != 4 || s.sentBytes == 0 || s.sentBytes > len(s.text)/2 {
		t.Errorf("%d series, %d bytes sent for %d: want 4, compressed", s.series(), s.sentBytes, len(s.text))
	}
	if !(cost.coreShare >= 0 && cost.peakMegabytes > 1 && cost.readMegabytesPerMinute > 0) {
		t.Errorf("%v of a core, %v MB, %v MB read a minute", cost.coreShare, cost.peakMegabytes, cost.readMegabytesPerMinute)
	}
}

func TestWatchLeavesTheUsageOfAURLAloneUnknown(t *testing.T) {
	cost, err := exporter{url: mockExporter(t) + "/plain"}.watch(t.Context(), 2, 1, 0)
	if err != nil || cost.last.sentBytes != len(mockMetrics) || !math.IsNaN(cost.coreShare) || !math.IsNaN(cost.peakMegabytes) {
		t.Errorf("got %+v, %v", cost, err)
	}
}

func TestAnExporterCannotWinWithAPartialAnswer(t *testing.T) {
	url := mockExporter(t)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for path, want := range map[string]string{"/plain": "1 of the 3 groups, such as group-2", "/absent": "404"} {
		peer := exporter{url: url + path}
		_, err := peer.watch(t.Context(), 3, 1, 0)
		for _, err := range []error{err, peer.awaitGroups(over, 3, nil)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
}

func TestAScriptThatDoesNotExecIsRefused(t *testing.T) {
	for script, refused := range map[string]bool{"sleep 60 & echo; wait": true, "echo; exec sleep 60": false} {
		cmd := exec.Command("sh", "-c", script)
		stdout, err := cmd.StdoutPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		_, _ = stdout.Read(make([]byte, 1)) // the script is under way
		if err := refuseWrapper(cmd.Process.Pid); (err != nil) != refused {
			t.Errorf("%s: got %v", script, err)
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func TestParsePeers(t *testing.T) {
	got, err := parsePeers("\n a\thttp://127.0.0.1:1/metrics  run --at \"$X\" 'b  c'\n\nb https://127.0.0.1:2\n")
	want := []exporter{
		{name: "a", url: "http://127.0.0.1:1/metrics", command: `run --at "$X" 'b  c'`},
		{name: "b", url: "https://127.0.0.1:2"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for setting, want := range map[string]string{
		"http://127.0.0.1:1":                         "want NAME URL",
		"a 127.0.0.1:1/metrics":                      "want a URL",
		"http://127.0.0.1:1 run":                     "want a URL",
		"a http://127.0.0.1:1\na http://127.0.0.1:2": "same name or URL",
		"a http://127.0.0.1:1\nb http://127.0.0.1:1": "same name or URL",
	} {
		if _, err := parsePeers(setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", setting, err, want)
		}
	}
}
