//go:build !race

package packaging_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	widePartitions = 2000
	// memoryCapMiB is the limit in deploy/kubernetes.
	memoryCapMiB = 512
	// wideSeries is the largest that can be asked for.
	wideSeries = "/api/v1/history/series?group=wide&partitions=2000&points=125&from=1230s"
)

// recordWideHistory gives the group "wide" twenty minutes of sweeps.
func recordWideHistory(t *testing.T, dir, topic string) {
	store, err := history.Open(dir, history.Options{})
	must(t, err)
	for sweep := range 125 {
		report := &diagnose.Report{Group: "wide", LagSeconds: new(1.5), Complete: true}
		for partition := range widePartitions {
			figure := float64((sweep+1)*(partition+1)*7919%1_000_000) / 1000
			report.Partitions = append(report.Partitions, diagnose.Flow{
				Partition:  diagnose.Partition{Topic: topic, Number: int32(partition)},
				LagSeconds: &figure, LagOffsets: new(int64(figure * 100)), InputRate: &figure, ConsumeRate: &figure,
			})
		}
		at := time.Now().Add(time.Duration(sweep-125) * 10 * time.Second)
		must(t, store.Record(t.Context(), "default", at, 10*time.Second, []*diagnose.Report{report}, nil))
	}
	must(t, store.Close())
}

// capped has the kernel refuse the command any memory past the cap.
func capped(cmd *exec.Cmd) *exec.Cmd {
	// The cap counts each thread's whole stack, so those are kept small and few.
	script := fmt.Sprintf(`ulimit -d %d && ulimit -s 1024 && exec "$@"`, memoryCapMiB<<10)
	shell := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, cmd.Args...)...)
	shell.Dir = cmd.Dir
	shell.Env = append(shell.Env, cmd.Env...)
	shell.Env = append(shell.Env, "GOMAXPROCS=4", "MALLOC_ARENA_MAX=1")
	return shell
}

func peakMiB(t *testing.T, process *testbed.Process) int {
	peak := after(t, read(t, fmt.Sprintf("/proc/%d/status", process.Pid())), "VmHWM:")
	kiB, err := strconv.Atoi(strings.TrimSuffix(peak, " kB"))
	must(t, err)
	return kiB >> 10
}

// hang has clients ask for a path and read no further than the headers. It returns once each has been answered or refused.
func hang(t *testing.T, url, path string, clients int) {
	var conns []net.Conn
	for range clients {
		conn, err := net.Dial("tcp", address(url))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
		must(t, err)
		conns = append(conns, conn)
	}
	for _, conn := range conns {
		must(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing would read the body
		if err != nil || response.StatusCode == http.StatusOK {
			continue // an error means that the server has disconnected this client to make room
		}
		body, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(body), "the server is busy") {
			t.Fatalf("%s gave %s: %s", path, response.Status, body)
		}
	}
}

func TestClientsThatDoNotReadStayWithinTheShippedMemoryLimit(t *testing.T) {
	kafka := testbed.Fake(t)
	topic := kafka.Topic(widePartitions)
	kafka.Commit("wide", topic, make([]int64, widePartitions)...)
	dir := t.TempDir()
	recordWideHistory(t, dir, topic)
	var pages atomic.Int32
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { pages.Add(1) }))
	t.Cleanup(webhook.Close)
	process, url := start(t, capped(keepup(t, "serve", "wide", "-b", kafka.Brokers[0], "--data-dir", dir, "--listen=127.0.0.1:0",
		"--interval=1s", "--limit=1s", "--hold=1ms", "--timeout=1m", "--webhook-url", webhook.URL)), servingURL)
	awaitPage(t, url+"/readyz", "")

	for _, path := range []string{wideSeries, "/metrics", "/api/v1/lag?group=wide"} {
		hang(t, url, path, 200)
	}

	kafka.Produce(testbed.Records(topic, 0, 1, time.Now())...)
	testbed.Eventually(t, func() error {
		if pages.Load() == 0 {
			return fmt.Errorf("no alert has reached %s", webhook.URL)
		}
		return nil
	})
	awaitPage(t, url+"/api/v1/history/alerts", `"group":"wide"`)
	awaitPage(t, url+"/metrics", `keepup_history_ok 1`)
	awaitPage(t, url+wideSeries, `"partition":1999`)
	awaitPage(t, url+"/", "Keepup")
	mute, err := http.Post(url+"/api/v1/mutes", "application/json", strings.NewReader(`{"group": "wide", "reason": "Known", "for": "1h"}`))
	must(t, err)
	must(t, mute.Body.Close())
	if mute.StatusCode != http.StatusCreated {
		t.Errorf("a mute gave %s", mute.Status)
	}

	peak := peakMiB(t, process)
	t.Logf("the peak was %d MiB", peak)
	if peak > memoryCapMiB*3/4 {
		t.Errorf("the peak of %d MiB is too near the cap of %d MiB", peak, memoryCapMiB)
	}
}
