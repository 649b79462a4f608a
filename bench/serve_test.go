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
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	sweepEvery  = 10 * time.Second // keepup serve's default
	scrapeEvery = 15 * time.Second
	warmSweeps  = 3
)

// BenchmarkServe measures what a steady keepup serve costs on Apache Kafka, with 500 groups and 5,000 partitions,
// beside any peers in exportersVariable.
func BenchmarkServe(b *testing.B) {
	peers, err := parsePeers(os.Getenv(exportersVariable))
	if err != nil {
		b.Fatalf("%s: %v", exportersVariable, err)
	}
	groups, binary := scaled(b, lagGroups), buildKeepup(b)
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Heap: "3g", Optimized: true})
	measureServe(b, binary, kafka, groups, 6, peers).report(b)
}

// BenchmarkServeScaling holds the cost of ten times the groups, and partitions, against that of 500.
func BenchmarkServeScaling(b *testing.B) {
	binary, costs := buildKeepup(b), map[int]serveCost{}
	for _, groups := range []int{lagGroups, 10 * lagGroups} {
		b.Run(fmt.Sprint("groups=", groups), func(b *testing.B) {
			costs[groups] = measureServe(b, binary, testbed.Fake(b), groups, 4, nil)
			costs[groups].report(b)
			if base, found := costs[groups/10]; found {
				b.ReportMetric(costs[groups].coreShare/base.coreShare, "times-the-CPU")
			}
		})
	}
}

type serveCost struct {
	exporterCost
	sweepSeconds float64
}

func (c serveCost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*c.coreShare, "%-of-a-core")
	b.ReportMetric(c.peakMegabytes, "peak-MB")
	b.ReportMetric(c.sweepSeconds, "sweep-s")
}

// measureServe counts CPU time over an even number of scrapes, which span whole sweeps. Peak memory includes the start.
func measureServe(b *testing.B, binary string, kafka *testbed.Cluster, groups, scrapes int, peers []exporter) serveCost {
	defer keepMoving(b, kafka, groups)()
	exporters := make([]exporter, 1+len(peers)) // Keepup is the first
	for i, peer := range peers {
		exporters[1+i] = startPeer(b, kafka, peer, groups)
	}
	process, url, pid := startServe(b, binary, kafka)
	exporters[0] = exporter{name: "Keepup", url: url + "/metrics", pid: pid}
	time.Sleep(warmSweeps*sweepEvery - sweepEvery/4)

	costs := make([]exporterCost, len(exporters))
	watch := func(i int) {
		time.Sleep(scrapeEvery * time.Duration(i) / time.Duration(len(exporters))) // so that their scrapes take turns
		var err error
		if costs[i], err = exporters[i].watch(b.Context(), groups, scrapes, scrapeEvery); err != nil {
			b.Errorf("%s: %v", exporters[i].name, err)
		}
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	for i := range peers {
		watching.Go(func() { watch(1 + i) })
	}
	before := serveStatus(b, url)
	watch(0)
	after := serveStatus(b, url)
	if watching.Wait(); b.Failed() {
		b.FailNow()
	}

	if sweeps, want := after.Sweeps-before.Sweeps, scrapes*int(scrapeEvery)/int(sweepEvery); sweeps != want || after.Failures > 0 {
		b.Fatalf("want %d good sweeps, got %d: %+v", want, sweeps, after)
	}
	if known := strings.Count(costs[0].last.text, "\nkeepup_partition_lag_seconds{"); known != groups*partitionsPerGroup {
		b.Fatalf("only %d partitions have a lag", known)
	}
	if firing := strings.Count(process.Output(), "alert firing"); firing < groups/stuckOneIn {
		b.Fatalf("only %d of the stuck groups alerted", firing)
	}
	printExporters(fmt.Sprintf("%d groups, %d scrapes each", groups, scrapes), exporters, costs)
	return serveCost{costs[0], after.Seconds}
}

func startServe(b *testing.B, binary string, kafka *testbed.Cluster) (process *testbed.Process, url string, pid int) {
	cmd := exec.Command(binary, "serve", "-b", kafka.Brokers[0], "--listen", "127.0.0.1:0",
		"--limit", "30s", "--hold", "10s", "--data-dir", filepath.Join(b.TempDir(), "data"))
	process = kafka.Start(cmd, nil)
	testbed.Eventually(b, func() error {
		found := regexp.MustCompile(`msg=serving url=(\S+)`).FindStringSubmatch(process.Output())
		if found == nil {
			return fmt.Errorf("not serving: %s", process.Output())
		}
		url = found[1]
		return nil
	})
	return process, url, cmd.Process.Pid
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
