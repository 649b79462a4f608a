package web

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// watch serves a real monitor of one group.
func watch(t *testing.T, kafka *testbed.Cluster, group string, timeout time.Duration) *client {
	settings, err := config.Load(config.Flags{
		Connection: connect.Flags{Brokers: kafka.Brokers}, Groups: []string{group}, Getenv: func(string) string { return "" },
		Limit: time.Minute, Hold: time.Second, Interval: time.Second, Timeout: timeout,
	})
	check(t, err)
	m, err := monitor.Start(settings, monitor.Options{DataDir: t.TempDir()})
	check(t, err)
	t.Cleanup(m.Close)
	return serve(t, m, bothExporters)
}

// await returns the first answer that has this status and holds this text.
func (c *client) await(path string, status int, part string) (r reply) {
	c.t.Helper()
	testbed.Eventually(c.t, func() error {
		if r = c.get(path, anyStatus); r.status != status || !strings.Contains(r.body, part) {
			return fmt.Errorf("%s lacks %s: %d %.2000s", path, part, r.status, r.body)
		}
		return nil
	})
	return r
}

func TestARealMonitor(t *testing.T) {
	t.Parallel()
	const value = "card 4111-1111"
	kafka, group := testbed.Kafka(t), testbed.Name("../ship/ping?")
	topic, query := kafka.Topic(2), "?group="+url.QueryEscape(group)
	kafka.Produce(&kgo.Record{Topic: topic, Timestamp: testbed.Ago(time.Hour), Value: []byte(value)})
	kafka.Commit(group, topic, 0, 0)
	kafka.Join(group, kgo.ConsumeTopics(topic))
	c := watch(t, kafka, group, testbed.Patience)

	c.await("/readyz", http.StatusOK, `"ok":true`)
	c.await("/api/v1/lag"+query, http.StatusOK, `"member_id"`).has("partitions.*.lag_offsets", "[1, 0]")
	c.await("/api/v1/history/alerts"+query, http.StatusOK, `"over_limit"`)
	c.await("/api/v1/why"+query, http.StatusOK, `"behind"`).has("limit_seconds", "60")
	c.get("/api/v1/why?group=other", http.StatusNotFound)
	lag := c.scrape()[fmt.Sprintf(`keepup_partition_lag_seconds{cluster="default",group=%q,topic=%q,partition="0"}`, group, topic)]
	if seconds, _ := strconv.ParseFloat(lag, 64); seconds < 3600 || seconds > 3600+10*testbed.Patience.Seconds() {
		t.Errorf("the lag is %q, want a little over an hour", lag)
	}

	c.post("/api/v1/marks", `{"text": " "}`, http.StatusBadRequest).says("empty")
	c.post("/api/v1/marks", `{"text": "v2", "group": "other"}`, http.StatusNotFound)
	c.post("/api/v1/marks", `{"text": "v2"}`, http.StatusCreated)
	c.get("/api/v1/history/events"+query+"&kind=deploy", http.StatusOK).has("events.*.subject", `["v2"]`)
	c.get("/api/v1/why"+query, http.StatusOK).says(`"deploy"`)

	c.post("/api/v1/mutes", `{"group": "*", "reason": "known", "until": "2001-01-01T00:00:00Z"}`, http.StatusBadRequest).says("future")
	id := c.post("/api/v1/mutes", `{"group": "*", "reason": "known", "for": "1h"}`, http.StatusCreated).at("id").(string)
	c.await("/api/v1/alerts", http.StatusOK, `"muted":true`)

	for _, route := range new(handler).routes() {
		if route.method != http.MethodGet {
			continue
		}
		if strings.Contains(strings.Join(route.parameters, " "), "group") {
			route.path += query
		}
		body := c.get(route.path, http.StatusOK).body
		for _, form := range []string{value, hex.EncodeToString([]byte(value)), base64.RawStdEncoding.EncodeToString([]byte(value))} {
			if strings.Contains(body, form) {
				t.Errorf("%s serves a record's value", route.path)
			}
		}
	}
	c.do(http.MethodDelete, "/api/v1/mutes/"+id, "", http.StatusNoContent)
	c.do(http.MethodDelete, "/api/v1/mutes/"+id, "", http.StatusNotFound)
	c.get("/api/v1/mutes", http.StatusOK).has("mutes", "[]")
}

func TestLosingTheCluster(t *testing.T) {
	t.Parallel()
	kafka := testbed.Fake(t)
	kafka.Commit("shipping", kafka.Topic(1), 0)
	c := watch(t, kafka, "shipping", time.Second)
	c.await("/metrics", http.StatusOK, `keepup_group_lag_seconds{cluster="default",group="shipping"} 0`)

	kafka.Fake.Close()
	c.await("/readyz", http.StatusServiceUnavailable, `"fresh":false`)
	for name := range c.scrape() {
		if strings.Contains(name, "_lag") || strings.Contains(name, "offset") {
			t.Errorf("%s is still served", name)
		}
	}
	c.get("/api/v1/groups", http.StatusOK).has("groups.*.status", `["unknown"]`).has("groups.*.lag_seconds", "[null]")
	c.get("/api/v1/why?group=shipping", http.StatusOK).has("status", `"unknown"`)
	c.get("/api/v1/lag?group=shipping", http.StatusOK).has("partitions", "[]")
	c.get("/api/v1/why?group=other", http.StatusServiceUnavailable)
}
