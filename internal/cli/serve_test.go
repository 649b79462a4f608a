//go:build unix

package cli_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestServePagesOnceThroughAKill(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, topic := behind(kafka)
	s.configure(watching("prod", kafka, group))
	s.start()
	s.awaitLog("dashboard=http")
	page := s.wantPages("firing " + group)[0]
	if page.Rules[0] != alert.OverLimit || *page.LagSeconds < 3*3600 || len(page.Findings) == 0 || page.Findings[0].Cause != diagnose.NoConsumers {
		t.Errorf("the page has no diagnosis: %+v", page)
	}
	keepup(t, nil, "serve", "--config", s.path("keepup.yaml"), "--listen", "127.0.0.1:0", "--data-dir", s.path("keepup-data")).expect(2, "in use by another monitor")

	response, err := http.Post(s.url+"/api/v1/mutes", "application/json", strings.NewReader(`{"group": "other", "reason": "planned", "for": "1h"}`))
	s.check(err)
	s.check(response.Body.Close())
	s.awaitDisk(group)
	s.Kill()
	s.start()
	s.wantPages("firing " + group)
	await(s, "/mutes", func(got struct{ Mutes []alert.Mute }) bool { return len(got.Mutes) == 1 })
	await(s, "/history/findings", func(got history.FindingList) bool {
		return got.Findings[len(got.Findings)-1].FirstSeen.Before(page.FiredAt)
	})

	kafka.Commit(group, topic, 1500, 0)
	if end := s.wantPages("firing "+group, "resolved "+group)[1]; end.ID != page.ID || end.Ending != alert.Recovered {
		t.Errorf("%s ended as %+v", page.ID, end)
	}
	await(s, "/history/alerts", func(got history.AlertList) bool { return len(got.Alerts) == 1 && got.Alerts[0].State == alert.Resolved })
	s.stop()
	s.start()
	s.wantPages("firing "+group, "resolved "+group)
}

// mortalKafka is a cluster that can go away, and come back with its data.
func mortalKafka(t *testing.T) (kafka *testbed.Cluster, kill, revive func()) {
	if !testbed.OnApache() {
		return mortalFake(t)
	}
	kafka = testbed.Dedicated(t, testbed.ApacheOptions{})
	return kafka, kafka.Apache.Node(1).Kill, func() {
		if err := kafka.Apache.Restart(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
	}
}

func mortalFake(t *testing.T) (kafka *testbed.Cluster, kill, revive func()) {
	var dead atomic.Bool
	kafka = testbed.Fake(t)
	kafka.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		return nil, errors.New("close the connection"), dead.Load()
	})
	return kafka, func() { dead.Store(true) }, func() { dead.Store(false) }
}

func TestServeGoesBlindWithoutResolvingOrHoldingUpAnotherCluster(t *testing.T) {
	t.Parallel()
	mortal, kill, revive := mortalKafka(t)
	steady, s := testbed.Kafka(t), newServed(t)
	group, topic := behind(mortal)
	other, _ := behind(steady)
	s.configure(watching("a", steady, other) + watching("b", mortal, group) + "groups: {" + other + ": 1d}")
	impatient := []string{"--config", "keepup.yaml", "--timeout", "2s"}
	s.start(impatient...)
	s.wantPages("firing " + group)

	kill()
	if blind := s.wantPages("firing "+group, "firing ")[1]; blind.Cluster != "b" || blind.Rules[0] != alert.Blind {
		t.Errorf("got %+v", blind)
	}
	if report := s.awaitStatus(group, diagnose.Unknown); report.LagSeconds != nil {
		t.Errorf("an old lag shows: %+v", report)
	}
	s.stop()
	s.start(impatient...)
	s.awaitStatus(other, diagnose.OK)
	s.awaitStatus(group, diagnose.Unknown)

	revive()
	s.wantPages("firing "+group, "firing ", "resolved ")
	mortal.Commit(group, topic, 1500, 0)
	s.wantPages("firing "+group, "firing ", "resolved ", "resolved "+group)
}

func TestServeReloadsOnSIGHUP(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, _ := behind(kafka)
	added, _ := behind(kafka)
	s.configure(watching("prod", kafka, group) + "limit: 1d")
	s.start()
	s.wantPages()
	before := s.awaitStatus(group, diagnose.OK)

	s.configure(watching("prod", kafka, group) + "limit: 2")
	s.check(s.Signal(syscall.SIGHUP))
	await(s, "/status", func(got serverStatus) bool {
		return strings.Contains(got.Config.Error, "keepup.yaml:9: limit: give a time")
	})
	s.wantPages()

	s.configure(watching("prod", kafka, "["+group+", "+added+"]") + "limit: 1d\ngroups: {" + group + ": 2m}")
	s.check(s.Signal(syscall.SIGHUP))
	after := s.awaitStatus(group, diagnose.Behind)
	if lost := after.Time.Sub(before.Time).Seconds() + before.WatchedSeconds - after.WatchedSeconds; after.LimitSeconds != 120 || lost > 0.5 {
		t.Errorf("the limit is %vs, and %vs of the window are lost", after.LimitSeconds, lost)
	}
	s.awaitStatus(added, diagnose.OK)
	s.wantPages("firing " + group)
	await(s, "/status", func(got serverStatus) bool { return got.Config.Error == "" })
}

func TestServeFromFlagsOnADiskThatMends(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, _ := behind(kafka)
	inTheWay := s.write("disk", "")
	s.start(group, "-b", kafka.Brokers[0], "--interval", "100ms", "--hold", "200ms", "--limit", "2m", "--data-dir", "disk/data",
		"--webhook-url", s.hook.URL+"/token-in-path", "--heartbeat-url", s.hook.URL+"/beat")
	s.wantPages("firing " + group)
	await(s, "/status", func(got serverStatus) bool { return strings.Contains(got.History.Error, "not a directory") })
	keepup(t, nil, "mark", "v2", "--server", s.url).expect(2, "only in memory")

	s.check(os.Remove(inTheWay))
	await(s, "/history/alerts", func(got history.AlertList) bool { return len(got.Alerts) == 1 })
	await(s, "/status", func(got serverStatus) bool { _, beats := s.heard(); return got.History.Error == "" && beats > 0 })
	s.stop()
	if log := s.Output(); strings.Count(log, "not a directory") != 1 || strings.Contains(log, "token-in-path") {
		t.Error("want the disk's error once in the log, and no secret")
	}
}

func TestServePagesAndStopsOnAHungDisk(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, _ := behind(kafka)
	s.configure(watching("prod", kafka, group))
	s.check(os.Mkdir(s.path("keepup-data"), 0o700))
	s.check(syscall.Mkfifo(s.path("keepup-data/history.db"), 0o600)) // opening it waits for a writer that never comes
	s.start()
	s.wantPages("firing " + group)
	await(s, "/status", func(got serverStatus) bool { return got.History.Error == "the disk is not answering" })
	s.stop()
}

func TestServeSendsNoHeartbeatWhileItMeasuresNothing(t *testing.T) {
	t.Parallel()
	s := newServed(t)
	kafka, kill, _ := mortalFake(t)
	kill()
	s.configure(watching("prod", kafka, "shipping"))
	s.start()
	s.awaitLog("alert firing")
	if _, beats := s.heard(); beats > 0 {
		t.Errorf("got %d heartbeats", beats)
	}
}

func TestServeChecksItsConfig(t *testing.T) {
	s := newServed(t)
	s.configure("- {name: prod, command_config: client.properties}")
	check := func(args ...string) result {
		return keepup(t, nil, append([]string{"serve", "--check-config", "--config", s.path("keepup.yaml"), "--data-dir", s.path("data")}, args...)...)
	}
	check().expect(2, `keepup.yaml:8: cluster prod: .*cannot read`)
	s.write("client.properties", "bootstrap.servers="+s.hook.Listener.Addr().String())
	check().expect(0, `valid: 1 cluster \(prod\), 1 receiver and 0 mutes`)
	check("--json").expect(0, `"clusters": \[\s+"prod"`)
	check("--interval", "5s").expect(2, `keepup.yaml:1: interval: --interval sets this too`)
	check("--listen", ":9470").expect(2, "--allow-unauthenticated")
	check("--listen", ":9470", "--allow-unauthenticated").expect(0)
	check("--web-config-file", s.write("web.yaml", "basic_auth_users: {ops: plain}")).expect(2, "bcrypt")
	check("--compat-metrics", "burrow").expect(2, "kafka_exporter")
	if _, err := os.Stat(s.path("data")); err == nil {
		t.Error("a check made the data directory")
	}
}
