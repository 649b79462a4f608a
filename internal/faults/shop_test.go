//go:build linux

package faults_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	interval  = 500 * time.Millisecond
	clearHold = time.Second
	// Every log starts with records that are far over the limit, and no fault lasts long enough to make others so.
	limit      = time.Hour
	backlogAge = 70 * time.Minute
	partitions = 3

	orders, events, audit = "orders", "events", "audit"

	stuckLive  = "stuck-live"  // in orders, with a KIP-848 member
	stuckAlone = "stuck-alone" // in orders, with no member; it is up to date in audit
	healthy    = "healthy"     // in events
	doomed     = "doomed"      // stuck in events, with a classic member, until that topic is deleted
)

var stuck = []string{stuckLive, stuckAlone}

// shop is three brokers, the groups on them, and a monitor that may see just those.
type shop struct {
	t          *testing.T
	kafka      *testbed.Cluster
	user       testbed.User
	disk       *disk
	hook       *receiver
	server     *server
	traffic    *traffic
	members    map[string]*kgo.Client
	stuckSince time.Time
}

func openShop(t *testing.T) *shop {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Secure: true, Properties: []string{
		"group.consumer.heartbeat.interval.ms=2000", "log.cleaner.backoff.ms=15000",
	}}).Secured()
	s := &shop{t: t, kafka: kafka, disk: newDisk(t), hook: startReceiver(t), traffic: &traffic{kafka: kafka}, stuckSince: testbed.Ago(backlogAge)}
	grants := []testbed.Grant{testbed.DescribeTopic(orders)}
	var backlog []*kgo.Record
	for _, topic := range []string{orders, events, audit} {
		kafka.CreateTopic(topic, partitions)
		backlog = slices.Concat(backlog, oneEach(topic, s.stuckSince), oneEach(topic, s.stuckSince))
		grants = append(grants, testbed.ReadTopic(topic))
	}
	kafka.Produce(backlog...)
	for group, topic := range map[string]string{stuckLive: orders, stuckAlone: orders, doomed: events} {
		kafka.Commit(group, topic, 1, 1, 1)
		grants = append(grants, testbed.DescribeGroup(group))
	}
	kafka.Commit(stuckAlone, audit, 2, 2, 2)
	kafka.Commit(healthy, events, 2, 2, 2)
	s.members = map[string]*kgo.Client{
		stuckLive: kafka.Join(stuckLive, kgo.ConsumeTopics(orders), kgo.ServerSideBalancer()),
		doomed:    kafka.Join(doomed, kgo.ConsumeTopics(events), kgo.HeartbeatInterval(2*time.Second)),
	}
	s.user = kafka.User(append(grants, testbed.DescribeGroup(healthy))...)
	s.traffic.start(t.Context(), map[string]string{healthy: events})
	t.Cleanup(func() { s.traffic.stop() })

	s.server = startServer(t, s.disk.dir, fmt.Sprintf(`
interval: %s
limit: %s
hold: 1s
blind_hold: 2s
clear_hold: %s
clusters: [{name: main, brokers: [%s], command_config: %q}]
groups: {%s: %[2]s}
receivers: [{name: hook, kind: webhook, url: %[7]q}]
`, interval, limit, clearHold, strings.Join(kafka.Brokers, ", "), s.user.ConfigFile(), stuckAlone, s.hook.url))
	s.awaitRecovery()
	s.awaitPaged(doomed, stuckAlone, stuckLive)
	return s
}

// await waits for the monitor to show something.
func (s *shop) await(what string, shows func(*view) bool) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		time.Sleep(interval / 5)
		v, err := s.server.look(stuck...)
		if err == nil && !shows(v) {
			err = fmt.Errorf("want %s, got %+v", what, v.list)
		}
		return err
	})
}

// dwell lets the monitor sweep for long enough to end an incident, were it fooled.
func (s *shop) dwell() {
	s.t.Helper()
	var first *view
	s.await("more sweeps", func(v *view) bool {
		if first == nil {
			first = v
		}
		return v.asked.Sub(first.asked) > 2*clearHold && v.cluster("sweeps_total") >= first.cluster("sweeps_total")+2
	})
}

// awaitRecovery returns how long it took until a new sweep knew everything and was in the history.
func (s *shop) awaitRecovery() time.Duration {
	s.t.Helper()
	began := time.Now()
	s.await("a recovery", func(v *view) bool {
		cluster := v.list.Clusters[0]
		var stored struct{ Complete []bool }
		return cluster.Fresh && cluster.LastSweep.After(began) && len(cluster.Errors) == 0 && v.group(healthy).Status == "ok" &&
			v.group(stuckLive).Complete && v.group(stuckAlone).Complete && v.metrics["keepup_history_ok"] == 1 &&
			s.server.api("/history/series?group="+healthy+"&from="+url.QueryEscape(began.Format(time.RFC3339Nano)), &stored) == nil &&
			slices.Contains(stored.Complete, true)
	})
	return time.Since(began)
}

// awaitPaged waits until the receiver holds an incident for these groups' lag, and no other.
func (s *shop) awaitPaged(groups ...string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		var open []string
		for _, a := range s.hook.open() {
			open = append(open, a.Group)
			if a.Group == "" || a.State != alert.Firing {
				return fmt.Errorf("an incident stays open: %+v", a)
			}
		}
		if slices.Sort(open); !slices.Equal(open, groups) {
			return fmt.Errorf("want incidents of %q, got %+v", groups, s.hook.open())
		}
		return nil
	})
}

func (s *shop) restartMonitor() {
	s.server.kill()
	s.server.start()
}
