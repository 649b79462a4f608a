//go:build unix

package packaging_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const troubledConfig = `
interval: 500ms
hold: 1ms
receivers: [{name: broken, kind: webhook, url: %[1]q}]
clusters:
  - {name: troubled, brokers: %[2]q, groups: [refunds, overtaken, past-the-end, "missing-*"]}
  - {name: shop, brokers: %[3]q}
  - {name: dark, brokers: %[3]q}
groups: {overtaken: 1s}
`

const prometheusConfig = `
global: {scrape_interval: 500ms}
scrape_configs:
  - {job_name: keepup, static_configs: [{targets: [%q, %q, %[3]q]}]}
  - {job_name: keepup-down, static_configs: [{targets: [%[3]q]}]}
`

// stage returns the URL of a Prometheus that scrapes the demo. The demo's monitor is healthy, so to give every
// rule something to find it also scrapes a replica with every fault that a monitor can have, and one that is down.
func stage(t *testing.T) (prometheusURL string) {
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(broken.Close)
	_, demoURL, broker := startDemo(t, keepup(t, demoArgs...))
	addLostGroups(t, broker)

	dir := t.TempDir()
	config := write(t, filepath.Join(dir, "keepup.yaml"), fmt.Sprintf(troubledConfig, broken.URL, broker, address(broken.URL)))
	replica, replicaURL := start(t, keepup(t, "serve", "--config", config, "--data-dir", dir, "--listen=127.0.0.1:0"), servingURL)
	write(t, config, "no such key: 1")
	must(t, replica.Signal(syscall.SIGHUP))
	blockHistory(t, dir)

	scrapes := write(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(prometheusConfig, address(demoURL), address(replicaURL), address(broken.URL)))
	return startPrometheus(t, scrapes)
}

func startPrometheus(t *testing.T, configPath string) (url string) {
	_, listening := start(t, exec.Command("prometheus", "--config.file", configPath, "--storage.tsdb.path", t.TempDir(), "--web.listen-address=127.0.0.1:0"),
		`Listening on" (?:\S+ )*?address=(127\.0\.0\.1:\d+)\s`)
	return "http://" + listening
}

func address(url string) string { return strings.TrimPrefix(url, "http://") }

// addLostGroups makes one group that retention has overtaken, and one whose lag cannot be known.
func addLostGroups(t *testing.T, broker string) {
	const topic = "audit"
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	must(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	at := func(offset int64) kadm.Offsets {
		return kadm.OffsetsList{{Topic: topic, At: offset, LeaderEpoch: -1}}.Offsets()
	}
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, topic)
	must(t, err)
	must(t, client.ProduceSync(t.Context(), testbed.Records(topic, 0, 3, testbed.Ago(0))...).FirstErr())
	must(t, admin.CommitAllOffsets(t.Context(), "overtaken", at(0)))
	must(t, admin.CommitAllOffsets(t.Context(), "past-the-end", at(100)))
	deleted, err := admin.DeleteRecords(t.Context(), at(2))
	must(t, err)
	must(t, deleted.Error())

	// A member, which only joins, keeps the group from being inactive.
	member, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumerGroup("past-the-end"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	must(t, err)
	t.Cleanup(member.Close)
}

func blockHistory(t *testing.T, dir string) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "history.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	testbed.Eventually(t, func() error {
		_, err := db.Exec("BEGIN IMMEDIATE")
		return err
	})
}
