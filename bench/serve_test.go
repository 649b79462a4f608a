//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	sweepEvery  = 10 * time.Second // keepup serve's default
	scrapeEvery = 15 * time.Second
	warmSweeps  = 3
)

// BenchmarkServe measures what a steady keepup serve costs on Apache Kafka, with 500 groups and 5,000 partitions.
func BenchmarkServe(b *testing.B) {
	binary := buildKeepup(b)
	cost := measureServe(b, binary, testbed.Dedicated(b, testbed.ApacheOptions{Heap: "3g", Optimized: true}), lagGroups, 6)
	cost.report(b)
}

// BenchmarkServeScaling holds the cost of ten times the groups, and partitions, against that of 500.
func BenchmarkServeScaling(b *testing.B) {
	binary, costs := buildKeepup(b), map[int]serveCost{}
	for _, groups := range []int{lagGroups, 10 * lagGroups} {
		b.Run(fmt.Sprint("groups=", groups), func(b *testing.B) {
			costs[groups] = measureServe(b, binary, testbed.Fake(b), groups, 4)
			costs[groups].report(b)
			if base, found := costs[groups/10]; found {
				b.ReportMetric(costs[groups].coreShare/base.coreShare, "times-the-CPU")
			}
		})
	}
}

type serveCost struct{ coreShare, peakMegabytes, sweepSeconds float64 }

func (c serveCost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*c.coreShare, "%-of-a-core")
	b.ReportMetric(c.peakMegabytes, "peak-MB")
	b.ReportMetric(c.sweepSeconds, "sweep-s")
}

// measureServe counts CPU time over an even number of scrapes, which span whole sweeps. Peak memory includes the start.
func measureServe(b *testing.B, binary string, kafka *testbed.Cluster, groups, scrapes int) serveCost {
	defer keepMoving(b, kafka, groups)()
	cmd := exec.Command(binary, "serve", "-b", kafka.Brokers[0], "--listen", "127.0.0.1:0",
		"--limit", "30s", "--hold", "10s", "--data-dir", filepath.Join(b.TempDir(), "data"))
	process := kafka.Start(cmd, nil)
	var url string
	testbed.Eventually(b, func() error {
		found := regexp.MustCompile(`msg=serving url=(\S+)`).FindStringSubmatch(process.Output())
		if found == nil {
			return fmt.Errorf("not serving: %s", process.Output())
		}
		url = found[1]
		return nil
	})
	time.Sleep(warmSweeps*sweepEvery - sweepEvery/4)

	before, cpu, started := serveStatus(b, url), cpuSeconds(b, cmd.Process.Pid), time.Now()
	var metrics string
	for i := range scrapes {
		metrics = string(get(b, url+"/metrics"))
		time.Sleep(time.Until(started.Add(time.Duration(i+1) * scrapeEvery)))
	}
	share := (cpuSeconds(b, cmd.Process.Pid) - cpu) / time.Since(started).Seconds()
	after := serveStatus(b, url)

	if sweeps, want := after.Sweeps-before.Sweeps, scrapes*int(scrapeEvery)/int(sweepEvery); sweeps != want || after.Failures > 0 {
		b.Fatalf("want %d good sweeps, got %d: %+v", want, sweeps, after)
	}
	if known := strings.Count(metrics, "\nkeepup_partition_lag_seconds{"); known != groups*partitionsPerGroup {
		b.Fatalf("only %d partitions have a lag", known)
	}
	if firing := strings.Count(process.Output(), "alert firing"); firing < groups/stuckOneIn {
		b.Fatalf("only %d of the stuck groups alerted", firing)
	}
	return serveCost{share, peakMegabytes(b, cmd.Process.Pid), after.Seconds}
}

type clusterStatus struct {
	Sweeps   int
	Failures int     `json:"sweep_failures"`
	Seconds  float64 `json:"sweep_seconds"`
}

func serveStatus(b *testing.B, url string) clusterStatus {
	var status struct {
		Clusters []clusterStatus
		History  struct{ Error string }
	}
	if err := json.Unmarshal(get(b, url+"/api/v1/status"), &status); err != nil || status.History.Error != "" {
		b.Fatal(err, status.History.Error)
	}
	return status.Clusters[0]
}

// get asks for gzip, as Prometheus does.
func get(b *testing.B, url string) []byte {
	response, err := http.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(url, response.Status, err)
	}
	return body
}

func cpuSeconds(b *testing.B, pid int) float64 {
	const ticksPerSecond = 100
	return procSum(b, pid, "stat", `\) (?:\S+ ){11}(\d+) (\d+)`) / ticksPerSecond // user and system time
}

func peakMegabytes(b *testing.B, pid int) float64 {
	return procSum(b, pid, "status", `VmHWM:\s+(\d+)`) * 1024 / 1e6
}

// procSum adds up the numbers that a pattern captures in one of a process's files.
func procSum(b *testing.B, pid int, file, pattern string) (sum float64) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		b.Fatal(err)
	}
	for _, digits := range regexp.MustCompile(pattern).FindStringSubmatch(string(content))[1:] {
		number, _ := strconv.ParseFloat(digits, 64)
		sum += number
	}
	return sum
}
