package monitor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// watcher is a monitor of one broker, on which the group shipping may alert though it has no members.
type watcher struct {
	*Monitor
	t          *testing.T
	flags      config.Flags
	connection string
}

func watch(t *testing.T, kafka *testbed.Cluster, settings string) *watcher {
	dir := t.TempDir()
	w := &watcher{t: t, connection: fmt.Sprintf("brokers: %q, %s", kafka.Brokers[0], settings)}
	w.flags = config.Flags{Getenv: func(string) string { return "" }, File: filepath.Join(dir, "keepup.yaml")}
	w.Monitor = must(Start(must(w.load("")), Options{DataDir: dir}))
	t.Cleanup(func() { w.Close() })
	return w
}

func (w *watcher) load(selection string) (*config.Config, error) {
	const text = "interval: 50ms\nhold: 0\nblind_hold: 0\nclear_hold: 100ms\ngroups: {shipping: 1s}\nclusters: [{name: eu, %s %s}]"
	check(w.t, os.WriteFile(w.flags.File, fmt.Appendf(nil, text, w.connection, selection), 0o600))
	return config.Load(w.flags)
}

func (w *watcher) narrow(selection string) {
	w.Reload(func() (*config.Config, error) { return w.load(selection) })
}

func (w *watcher) await(what string, holds func(*View) bool) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		if v := w.View(); !holds(v) {
			return fmt.Errorf("want %s, got %+v", what, v)
		}
		return nil
	})
}

func (w *watcher) awaitFiring(rule alert.Rule) {
	w.t.Helper()
	w.await(string(rule), func(v *View) bool {
		return slices.ContainsFunc(v.Alerts, func(a alert.Alert) bool { return a.State == alert.Firing && slices.Contains(a.Rules, rule) })
	})
}

// awaitEnd waits until nothing is open, and shipping's incident has ended in this way.
func (w *watcher) awaitEnd(ending alert.Ending, words string) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		past := must(must(w.History()).Alerts(w.t.Context(), history.Filter{})).Alerts
		if open := w.View().Alerts; len(open) > 0 || !slices.ContainsFunc(past, func(a alert.Alert) bool {
			return a.Group == "shipping" && a.Ending == ending && strings.Contains(a.Summary, words)
		}) {
			return fmt.Errorf("want only an end as %s; open are %+v, and past %+v", ending, open, past)
		}
		return nil
	})
}

func TestAnOlderMarkerElsewhereKeepsNoIncidentOpen(t *testing.T) {
	kafka := testbed.Fake(t)
	busy, quiet := kafka.Topic(1), kafka.Topic(1)
	producer := kafka.Producer(kgo.TransactionalID(testbed.Name("tx")))
	check(t, producer.BeginTransaction())
	check(t, producer.ProduceSync(t.Context(), testbed.Records(quiet, 0, 1, time.Now())...).FirstErr())
	check(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	kafka.Commit("shipping", quiet, 1)
	time.Sleep(time.Second) // so that the marker looks the oldest
	kafka.Produce(testbed.Records(busy, 0, 5, time.Now())...)
	kafka.Commit("shipping", busy, 1)
	w := watch(t, kafka, "no_read: true,")
	w.awaitFiring(alert.OverLimit)
	kafka.Commit("shipping", busy, 5)
	w.awaitEnd(alert.Recovered, "marker")
}

func TestLeavingOutTheLateTopicEndsTheIncidentAsUnwatched(t *testing.T) {
	for _, readsBoth := range []bool{false, true} {
		kafka := testbed.Fake(t)
		late, rest := kafka.Topic(1), kafka.Topic(1)
		kafka.Produce(testbed.Records(late, 0, 5, testbed.Ago(time.Hour))...)
		kafka.Commit("shipping", late, 1)
		if readsBoth {
			kafka.Commit("shipping", rest, 0)
		}
		w := watch(t, kafka, "")
		w.awaitFiring(alert.OverLimit)
		w.narrow("topics: " + rest)
		w.awaitEnd(alert.Unwatched, "config")
	}
}

func TestWhatWasRetiredWithItsACLCanBeExcluded(t *testing.T) {
	t.Setenv("KEEPUP_TEST_KAFKA", "") // internal/faults shows the denials on Apache Kafka
	kafka := testbed.Secure(t)
	kept, retired := kafka.Topic(1), kafka.Topic(1)
	kafka.Commit("shipping", kept, 0)
	kafka.Commit("shipping", retired, 0)
	kafka.Commit("old", kept, 0)
	revoked := []testbed.Grant{testbed.DescribeGroup("old"), testbed.ReadTopic(retired)}
	user := kafka.User(append(revoked, testbed.DescribeGroup("shipping"), testbed.ReadTopic(kept))...)
	w := watch(t, kafka, fmt.Sprintf("command_config: %q,", user.ConfigFile()))
	well := func(groups int) func(*View) bool {
		return func(v *View) bool {
			c := v.Clusters[0]
			return len(c.Groups) == groups && len(c.Errors)+len(v.Alerts) == 0 && c.Groups[groups-1].Report.Status == diagnose.OK
		}
	}
	w.await("two groups that are well", well(2))
	user.Revoke(revoked...)
	must(kafka.Admin.DeleteOffsets(t.Context(), "shipping", map[string]map[int32]struct{}{retired: {0: {}}}))
	must(kafka.Admin.DeleteTopic(t.Context(), retired))
	must(kafka.Admin.DeleteGroup(t.Context(), "old"))
	w.awaitFiring(alert.Blind)
	w.narrow("exclude_groups: old, exclude_topics: " + retired)
	w.await("one group that is well", well(1))
}
