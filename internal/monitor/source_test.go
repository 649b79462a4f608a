package monitor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAfterAFailureTheClientConfigIsReadAfresh(t *testing.T) {
	old, moved, dir := testbed.Fake(t), testbed.Fake(t), t.TempDir()
	old.Commit("before", old.Topic(1), 0)
	moved.Commit("after", moved.Topic(1), 0)
	flags := config.Flags{
		Getenv: func(string) string { return "" }, Interval: 50 * time.Millisecond, Timeout: time.Second,
		Connection: connect.Flags{ConfigFile: filepath.Join(dir, "client.properties")},
	}
	pointAt := func(kafka *testbed.Cluster) {
		check(t, os.WriteFile(flags.Connection.ConfigFile, []byte("bootstrap.servers="+strings.Join(kafka.Brokers, ",")), 0o600))
	}
	pointAt(old)
	m := must(Start(must(config.Load(flags)), Options{DataDir: dir}))
	defer m.Close()
	await := func(group string) {
		testbed.Eventually(t, func() error {
			if c := m.View().Clusters[0]; !c.Fresh || len(c.Groups) != 1 || c.Groups[0].Group.Name != group {
				return fmt.Errorf("want %s, got %+v", group, c)
			}
			return nil
		})
	}
	await("before")
	pointAt(moved)
	old.Fake.Close()
	await("after")
}
