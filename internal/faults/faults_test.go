//go:build linux

package faults_test

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var only = flag.String("fault", "", "run only the faults whose names match this regular expression")

// fault is one kind of harm. The monitor has to recover from the moment that inject returns.
type fault struct {
	name   string
	quick  bool // it runs without -long
	inject func(*shop)
}

// The disk goes first: SQLite later reuses its log, and would be slow to notice.
var faults = []fault{
	{"disk full", true, func(s *shop) {
		s.fillDisk()
		s.disk.free(s.server)
	}},
	{"disk full, and kill -9", false, func(s *shop) {
		s.fillDisk()
		s.restartMonitor()
		s.disk.fill(s.server)
		s.dwell()
		s.disk.free(s.server)
	}},
	{"monitor killed", false, (*shop).restartMonitor},
	{"topic Read revoked, and kill -9", false, (*shop).revokeRead},
	{"topic Describe revoked, and kill -9", true, func(s *shop) { s.revoke(testbed.ReadTopic(orders), testbed.DescribeTopic(orders)) }},
	{"group Describe revoked, and kill -9", true, func(s *shop) { s.revoke(describeStuck...) }},
	{"group and then cluster Describe revoked", false, func(s *shop) {
		s.user.Allow(testbed.DescribeCluster())
		s.user.Revoke(describeStuck...)
		s.awaitDenied()
		s.revoke(testbed.DescribeCluster())
		s.user.Revoke(testbed.DescribeCluster())
		s.user.Allow(describeStuck...)
	}},
	{"leaders and coordinators moved", true, (*shop).moveLeaders},
	{"leaders and coordinators moved ten times", false, func(s *shop) {
		for range 10 {
			s.moveLeaders()
		}
	}},
	{"topic deleted and created again", true, (*shop).recreateTopic},
	{"broker stalled", false, func(s *shop) { s.without(healthy, syscall.SIGSTOP) }},
	{"every broker stalled", false, func(s *shop) {
		s.signal(syscall.SIGSTOP, everyBroker...)
		s.awaitBlindPage()
		s.signal(syscall.SIGCONT, everyBroker...)
	}},
	{"broker killed", false, func(s *shop) { s.without(stuckLive, syscall.SIGKILL) }},
	{"two brokers killed", false, func(s *shop) {
		first := s.coordinator(stuckAlone)
		s.kill(first, first%3+1)
		s.await("stuck groups that are incomplete", func(v *view) bool { return !v.group(stuckAlone).Complete })
		s.dwell()
		s.restartMonitor()
		s.dwell()
		s.restart(first, first%3+1)
	}},
	{"every broker killed, and kill -9", false, func(s *shop) {
		s.kill(everyBroker...)
		s.awaitBlindPage()
		s.restartMonitor()
		s.dwell()
		s.restart(everyBroker...)
	}},
}

func TestFaults(t *testing.T) {
	t.Parallel()
	chosen := regexp.MustCompile(*only)
	s := openShop(t)
	o := startOracle(s)
	for _, f := range faults {
		if !chosen.MatchString(f.name) || !f.quick && !*long {
			continue
		}
		f.inject(s)
		took := s.awaitRecovery()
		s.awaitInSync()
		if s.members[doomed] != nil {
			s.awaitPaged(doomed, stuckAlone, stuckLive)
		} else {
			s.awaitPaged(stuckAlone, stuckLive)
		}
		t.Logf("%s: recovered in %.1f s, having shown %q", f.name, took.Seconds(), o.takeShown())
	}

	t.Logf("the oracle judged %d views", o.release())
	s.traffic.stop()
	for _, member := range s.members {
		member.Close()
	}
	readers := map[string]string{healthy: events, stuckLive: orders, stuckAlone: orders}
	if s.members[doomed] != nil {
		readers[doomed] = events
	}
	s.traffic.start(t.Context(), readers)
	s.awaitPaged()
	o.judge(s.server.look(stuck...))
}

func (s *shop) fillDisk() {
	s.disk.fill(s.server)
	s.await("that history is not kept", func(v *view) bool { return v.metrics["keepup_history_ok"] == 0 })
	s.dwell()
	s.await("lag beside a full disk", func(v *view) bool { return v.group(stuckLive).Status == "behind" && v.group(healthy).Status == "ok" })
}

var describeStuck = []testbed.Grant{testbed.DescribeGroup(stuckLive), testbed.DescribeGroup(stuckAlone)}

// revoke hides the stuck groups' lag, from a running monitor and then from a new one.
func (s *shop) revoke(grants ...testbed.Grant) {
	s.user.Revoke(grants...)
	s.awaitDenied()
	s.restartMonitor()
	s.awaitDenied()
	s.user.Allow(grants...)
}

func (s *shop) awaitDenied() {
	s.t.Helper()
	s.await("that the stuck groups are denied", func(v *view) bool {
		return !slices.ContainsFunc(stuck, func(name string) bool {
			return v.group(name).Status != "unknown" || !strings.Contains(v.group(name).Reason, "Describe is denied")
		})
	})
	s.dwell()
}

// revokeRead needs the restart, as a running monitor remembers the waiting records.
func (s *shop) revokeRead() {
	s.user.Revoke(testbed.ReadTopic(orders))
	client := s.user.Client()
	defer client.Close()
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(orders)}}, IncludeTopicAuthorizedOperations: true}
	for _, id := range everyBroker {
		testbed.Eventually(s.t, func() error {
			response, err := request.RequestWith(s.t.Context(), client.Broker(int(id)))
			if err == nil && response.Topics[0].AuthorizedOperations&(1<<kmsg.ACLOperationRead) != 0 {
				err = fmt.Errorf("broker %d still allows Read", id)
			}
			return err
		})
	}
	s.dwell()
	s.restartMonitor()
	s.await("an estimate that is over the limit", func(v *view) bool {
		shown := v.details[stuckLive].Partitions
		return v.group(stuckLive).Status == "behind" && len(shown) > 0 && shown[0].Precision == lag.Estimated
	})
	s.dwell()
	s.user.Allow(testbed.ReadTopic(orders))
}

// without takes a group's coordinator away. The monitor must recover before it is back.
func (s *shop) without(group string, signal syscall.Signal) {
	id := s.coordinator(group)
	s.signal(signal, id)
	s.t.Logf("without broker %d it recovered in %.1f s", id, s.awaitRecovery().Seconds())
	s.dwell()
	if signal == syscall.SIGSTOP {
		s.signal(syscall.SIGCONT, id)
	} else {
		s.restart(id)
	}
}

// recreateTopic destroys the records that the doomed group waits for. Its lag is then 0, and that is no recovery.
func (s *shop) recreateTopic() {
	s.await("the doomed group's member", func(v *view) bool { return v.metrics[ofGroup("group_members", doomed, "")] == 1 })
	s.traffic.stop()
	testbed.Eventually(s.t, func() error {
		if _, err := s.kafka.Admin.DeleteTopic(s.t.Context(), events); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return errors.Join(err, errors.New("the topic may still exist"))
		}
		return nil
	})
	s.await("groups with no partitions", func(v *view) bool { return v.group(doomed).Status == "unknown" && v.group(healthy).Status == "unknown" })
	s.dwell()
	s.kafka.Admin = kadm.NewClient(s.kafka.Client()) // the old one knows the topic by its old id
	s.kafka.CreateTopic(events, partitions)
	testbed.Eventually(s.t, func() error {
		heard := s.hook.all()
		i := slices.IndexFunc(heard, func(a alert.Alert) bool { return a.Group == doomed && a.State == alert.Resolved })
		if i < 0 {
			return errors.New("the doomed group's incident stays open")
		}
		if heard[i].Ending != alert.Gone {
			s.t.Errorf("the records were deleted, and the incident ended as %s: %s", heard[i].Ending, heard[i].Summary)
		}
		return nil
	})
	s.members[doomed].Close()
	delete(s.members, doomed)
	testbed.Eventually(s.t, func() error {
		if _, err := s.kafka.Admin.DeleteGroup(s.t.Context(), doomed); !errors.Is(err, kerr.GroupIDNotFound) {
			return errors.Join(err, errors.New("the group may still exist"))
		}
		return nil
	})
	s.traffic.start(s.t.Context(), map[string]string{healthy: events})
}
