package collect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const victimPartition = 4

func TestFailingPartitionCostsOnlyItself(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ListOffsets, kmsg.Fetch} {
		t.Run(key.Name(), func(t *testing.T) {
			kafka := testbed.Fake(t)
			crowd := newCrowd(kafka, 12, 1)
			kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: crowd.topic, Partitions: []int32{victimPartition}, Err: kerr.NotLeaderForPartition, Count: -1})
			expectOneUnknown(crowd, watch(t, kafka).sweep(), "no leader")
		})
	}
}

func expectOneUnknown(crowd crowd, s swept, reason string) {
	s.t.Helper()
	for partition := range int32(crowd.partitions) {
		if p := s.partition(crowd.group(0), crowd.topic, partition); partition == victimPartition {
			p.isUnknown(reason)
		} else {
			p.waitsSince(crowd.records[0].Timestamp, int64(crowd.groups))
		}
	}
	if g := s.group(crowd.group(0)); g.Complete || g.LagSeconds == nil || g.Status(time.Hour) != lag.StatusUnknown || g.Status(time.Second) != lag.StatusBehind {
		s.t.Errorf("want the worst known lag, which can be behind but never ok; got %+v", g)
	}
}

func TestPassingErrorsAreRetried(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"leader moves before offsets": {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.NotLeaderForPartition},
		"leader moves before fetch":   {Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition},
		"retention overtakes fetch":   {Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.OffsetOutOfRange},
		"coordinator moves":           {Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.NotCoordinator},
		"coordinator loads":           {Keys: []kmsg.Key{kmsg.ListGroups}, Err: kerr.CoordinatorLoadInProgress, TopLevel: true},
		"group changes type":          {Keys: []kmsg.Key{kmsg.DescribeGroups}, Err: kerr.GroupIDNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			kafka := testbed.Fake(t)
			crowd := newCrowd(kafka, 6, 4)
			handle := kafka.Fake.Fault(fault)
			crowd.check(watch(t, kafka).sweep())
			if handle.Hits() == 0 {
				t.Error("the fault never struck")
			}
		})
	}
}

func TestUnreadableRecordIsSearchedFor(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 2, 1)
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{1}, Err: kerr.UnsupportedCompressionType, Count: -1})

	s := watch(t, kafka).sweep()
	s.partition(crowd.group(0), crowd.topic, 0).waitsSince(crowd.records[0].Timestamp, 1)
	s.partition(crowd.group(0), crowd.topic, 1).isEstimatedSince(crowd.records[0].Timestamp, searchMargin, "UNSUPPORTED_COMPRESSION_TYPE")
}

func TestStalledBrokerCostsOnlyItsOwnValues(t *testing.T) {
	t.Parallel()
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 12, 20)
	healthy := kafka.Fake.CoordinatorFor(crowd.group(0))
	stalled := (healthy + 1) % 3
	for partition := range int32(12) {
		leader := map[bool]int32{true: stalled, false: healthy}[partition == victimPartition]
		if err := kafka.Fake.MoveTopicPartition(crowd.topic, partition, leader); err != nil {
			t.Fatal(err)
		}
	}
	probe := newProbe(t, kafka.Client, collect.Options{Timeout: 3 * time.Second})
	crowd.check(probe.sweep())

	kafka.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		return nil, nil, kafka.Fake.CurrentNode() == stalled // handled, with no answer
	})
	s := probe.sweep()
	expectOneUnknown(crowd, s, "did not answer")
	if len(s.Errors) == 0 || value(s.Errors[0].Broker) != stalled || !strings.Contains(s.Errors[0].Message, "may be missing") {
		t.Errorf("got errors %+v, want the broker named first", s.Errors)
	}
	for i := range crowd.groups {
		if g := s.group(crowd.group(i)); (g.LagSeconds == nil) != (kafka.Fake.CoordinatorFor(g.Name) == stalled) {
			t.Errorf("want only the stalled coordinator's groups unknown, got %+v", g)
		}
	}
}

func TestSlowOrThrottledFetchIsSearchedFor(t *testing.T) {
	t.Parallel()
	for reason, throttled := range map[string]bool{"fetch quota": true, "did not answer": false} {
		t.Run(reason, func(t *testing.T) {
			kafka := testbed.Fake(t)
			crowd := newCrowd(kafka, 1, 1)
			kafka.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				kafka.Fake.KeepControl()
				if !throttled {
					return nil, nil, true
				}
				response := request.ResponseKind().(*kmsg.FetchResponse)
				response.ThrottleMillis = 60_000
				return response, nil, true
			})
			s := newProbe(t, kafka.Client, collect.Options{Timeout: 3 * time.Second}).sweep()
			s.partition(crowd.group(0), crowd.topic, 0).isEstimatedSince(crowd.records[0].Timestamp, searchMargin, reason)
		})
	}
}

func TestClientWaitsAsLongAsTheCollector(t *testing.T) {
	kafka := testbed.Fake(t)
	for timeout, want := range map[time.Duration]time.Duration{
		time.Millisecond: 10 * time.Second, time.Minute: 2*time.Minute + time.Second, time.Hour: 15 * time.Minute,
	} {
		if got := kafka.Client(collect.ClientOptions(timeout)...).OptValue(kgo.RequestTimeoutOverhead); got != want {
			t.Errorf("with a time-out of %s the client waits %s, want %s", timeout, got, want)
		}
	}
}

func TestTopicThatIsListedOnlyOnTheSecondTry(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 1)
	kafka.Join(crowd.group(0), kgo.ConsumeTopics(crowd.topic), kgo.MetadataMinAge(time.Hour), kgo.MetadataMaxAge(time.Hour))
	probe := watch(t, kafka)
	probe.await(crowd.group(0), 1, 1)

	testbed.Eventually(t, func() error { // the member or a hedged request may take the fault instead
		kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: crowd.topic, Err: kerr.LeaderNotAvailable})
		s := probe.sweep()
		s.partition(crowd.group(0), crowd.topic, 0).waitsSince(crowd.records[0].Timestamp, 1)
		if g := s.group(crowd.group(0)); g.Complete || !strings.Contains(g.Reason, crowd.topic) {
			return fmt.Errorf("got %+v, want it incomplete, as partitions may be missing", g)
		}
		return nil
	})
}

func TestGroupVanishesOnlyWhenItsCoordinatorSaysSo(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 1)
	probe := watch(t, kafka)
	crowd.check(probe.sweep())
	if _, err := kafka.Admin.DeleteGroup(t.Context(), crowd.group(0)); err != nil {
		t.Fatal(err)
	}

	// Between two coordinators, no broker lists a group and none answers for it.
	moving := kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups}, Err: kerr.NotCoordinator, Count: -1})
	if g := probe.sweep().group(crowd.group(0)); g.LagSeconds != nil || !strings.Contains(g.Reason, "coordinator") {
		t.Errorf("got %+v, want it unknown", g)
	}
	moving.Remove()
	if s := probe.sweep(); len(s.Groups)+len(s.Errors) > 0 {
		t.Errorf("got %+v, want the deleted group gone", s.Snapshot)
	}
}
