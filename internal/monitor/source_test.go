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
	"github.com/keepup-kafka/keepup/internal/diagnose"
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

func TestExcludedGroupsAreNotSwept(t *testing.T) {
	kafka, dir := testbed.Fake(t), t.TempDir()
	for _, group := range []string{"console-1", "shipping"} {
		kafka.Commit(group, kafka.Topic(1), 0)
	}
	flags := config.Flags{Getenv: func(string) string { return "" }, File: filepath.Join(dir, "keepup.yaml")}
	check(t, os.WriteFile(flags.File, fmt.Appendf(nil, `clusters: [{name: eu, brokers: %q, exclude_groups: "console-*"}]`, kafka.Brokers[0]), 0o600))
	m := must(Start(must(config.Load(flags)), Options{DataDir: dir}))
	defer m.Close()
	testbed.Eventually(t, func() error {
		if c := m.View().Clusters[0]; !c.Fresh || len(c.Errors) > 0 || len(c.Groups) != 1 || c.Groups[0].Group.Name != "shipping" {
			return fmt.Errorf("want only shipping, got %+v", c)
		}
		return nil
	})
}

func TestWhatWasRevokedWhileTheMonitorWasDownIsUnknown(t *testing.T) {
	t.Setenv("KEEPUP_TEST_KAFKA", "") // internal/faults shows the same on Apache Kafka
	kafka, dir := testbed.Secure(t), t.TempDir()
	visible, hidden := kafka.Topic(1), kafka.Topic(1)
	kafka.Commit("billing", visible, 0)
	kafka.Commit("shipping", visible, 0)
	kafka.Commit("shipping", hidden, 0)
	revoked := []testbed.Grant{testbed.DescribeGroup("billing"), testbed.ReadTopic(hidden)}
	user := kafka.User(append(revoked, testbed.DescribeGroup("shipping"), testbed.ReadTopic(visible))...)
	flags := config.Flags{Getenv: func(string) string { return "" }, Connection: connect.Flags{ConfigFile: user.ConfigFile()}}
	flags.Connection.Brokers, flags.Interval = kafka.Brokers, 50*time.Millisecond
	run := func(want diagnose.Status) {
		m := must(Start(must(config.Load(flags)), Options{DataDir: dir}))
		defer m.Close()
		testbed.Eventually(t, func() error {
			if c := m.View().Clusters[0]; !c.Fresh || len(c.Groups) != 2 || c.Groups[0].Report.Status != want || c.Groups[1].Report.Status != want {
				return fmt.Errorf("want two groups that are %s, got %+v", want, c)
			}
			return nil
		})
	}
	run(diagnose.OK)
	user.Revoke(revoked...)
	must(kafka.Admin.DeleteOffsets(t.Context(), "shipping", map[string]map[int32]struct{}{hidden: {0: {}}})) // Kafka would hide them
	run(diagnose.Unknown)
	run(diagnose.Unknown)
}
