package collect_test

import (
	"fmt"
	"slices"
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

// guarded is a group with no members that is late in one topic of two, and a user who may see all of that.
type guarded struct {
	*probe
	kafka             *testbed.Cluster
	user              testbed.User
	group, late, idle string
}

func newGuarded(t *testing.T) *guarded {
	kafka := testbed.Secure(t)
	g := &guarded{kafka: kafka, group: testbed.Name("group"), late: kafka.Topic(1), idle: kafka.Topic(1)}
	kafka.CreateTopic(g.late+"-dlt", 1)
	kafka.Produce(records(g.late, 0, 3, ago(time.Hour))...)
	kafka.Commit(g.group, g.late, 1)
	kafka.Commit(g.group, g.idle, 0)
	g.user = kafka.User(testbed.DescribeGroup(g.group), testbed.ReadTopic(g.late), testbed.ReadTopic(g.idle), testbed.DescribeTopic(g.late+"-dlt"))
	g.probe = newProbe(t, g.user.Client, collect.Options{Groups: lag.Select(g.group + "*"), Detailed: true})
	g.until(func(found lag.Group) bool { return found.Complete && len(found.Footprint.DeadLetterTopics) == 1 })
	return g
}

func (g *guarded) restart() {
	footprint := g.sweep().group(g.group).Footprint
	g.probe = newProbe(g.t, g.user.Client, collect.Options{Groups: lag.Select(g.group + "*"), Detailed: true})
	g.Expect(map[string]lag.Footprint{g.group: footprint, "not-selected": {}})
}

// until sweeps while an ACL takes effect, and requires that the group is never missing or well.
func (g *guarded) until(done func(lag.Group) bool) {
	g.t.Helper()
	testbed.Eventually(g.t, func() error {
		s := g.sweep()
		found := s.group(g.group)
		if found.Status(time.Minute) == lag.StatusOK || len(s.Groups) != 1 {
			g.t.Fatalf("got %s", s.encoded())
		}
		if !done(found) {
			return fmt.Errorf("got %s", s.encoded())
		}
		return nil
	})
}

// hide revokes topics. Kafka then leaves their commits out of its answers, and kfake must lose them to do the same.
func (g *guarded) hide(topics ...string) {
	for _, topic := range topics {
		if g.user.Revoke(testbed.ReadTopic(topic)); g.kafka.Fake != nil {
			g.deleteCommit(topic)
		}
	}
}

func (g *guarded) deleteCommit(topic string) {
	if _, err := g.kafka.Admin.DeleteOffsets(g.t.Context(), g.group, map[string]map[int32]struct{}{topic: {0: {}}}); err != nil {
		g.t.Fatal(err)
	}
}

func denied(g lag.Group) bool   { return !g.Complete && strings.Contains(g.Reason, "denied") }
func complete(g lag.Group) bool { return g.Complete }

func TestWhatIsRevokedIsUnknownEvenAfterARestart(t *testing.T) {
	g := newGuarded(t)
	for _, revoke := range []func(){
		func() { g.user.Revoke(testbed.DescribeGroup(g.group)) }, func() { g.hide(g.late) }, func() { g.hide(g.late, g.idle) },
	} {
		revoke()
		g.until(denied)
		for range 2 {
			g.restart()
			g.until(denied)
		}
		g.kafka.Commit(g.group, g.late, 1)
		g.kafka.Commit(g.group, g.idle, 0)
		g.user.Allow(testbed.DescribeGroup(g.group), testbed.ReadTopic(g.late), testbed.ReadTopic(g.idle))
		g.until(complete)
	}

	g.user.Revoke(testbed.DescribeTopic(g.late + "-dlt"))
	g.until(func(found lag.Group) bool {
		g.restart()
		return slices.ContainsFunc(found.Detail.DeadLetters, func(d lag.DeadLetters) bool { return strings.Contains(d.Reason, "denied") })
	})
}

func TestATopicStaysHiddenWhileItsGroupIs(t *testing.T) {
	g := newGuarded(t)
	g.user.Revoke(testbed.DescribeGroup(g.group))
	g.hide(g.late)
	g.until(func(found lag.Group) bool { return found.Members == nil })
	g.user.Allow(testbed.DescribeGroup(g.group))
	g.until(func(found lag.Group) bool { return strings.Contains(found.Reason, g.late) })
}

func TestATopicWhoseCommitsAreGoneIsForgotten(t *testing.T) {
	for _, topicToo := range []bool{false, true} {
		g := newGuarded(t)
		if g.deleteCommit(g.idle); topicToo {
			if _, err := g.kafka.Admin.DeleteTopic(t.Context(), g.idle); err != nil {
				t.Fatal(err)
			}
		}
		g.until(func(found lag.Group) bool {
			return found.Complete && slices.Equal(found.Footprint.Topics, []string{g.late})
		})
	}
}

func TestADeniedGroupGoesOnlyIfItWouldBeListed(t *testing.T) {
	g := newGuarded(t)
	g.user.Revoke(testbed.DescribeGroup(g.group))
	g.until(denied)
	deleteGroup(t, g.kafka, g.group)
	g.until(denied)

	g.user.Allow(testbed.DescribeCluster())
	testbed.Eventually(t, func() error {
		if s := g.sweep(); len(s.Groups) > 0 {
			return fmt.Errorf("want it gone, got %s", s.encoded())
		}
		return nil
	})
}

func TestAGroupThatIsDeniedJustAfterItWasListedStays(t *testing.T) {
	if testbed.OnApache() {
		t.Skip("it injects a fault into kfake")
	}
	g := newGuarded(t)
	g.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups, kmsg.OffsetFetch}, Group: g.group, Err: kerr.GroupAuthorizationFailed, Count: -1})
	g.until(denied)
	g.user.Revoke(testbed.DescribeGroup(g.group))
	g.until(denied)
}

func TestAGroupThatIsListedAMomentLaterStays(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 1)
	probe := watch(t, kafka)
	probe.sweep()

	// So a broker answers for a KIP-848 group that it has taken over between the two requests.
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups}, Group: crowd.group(0), Err: kerr.GroupIDNotFound, Count: -1})
	lists := 0
	kafka.Fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		lists++
		return request.ResponseKind(), nil, lists <= len(kafka.Brokers)
	})
	if g := probe.sweep().group(crowd.group(0)); g.Complete {
		t.Errorf("got %+v, want it unknown", g)
	}
}

func TestATopicThatALiveGroupHasLeftMayBeRevoked(t *testing.T) {
	g := newGuarded(t)
	g.kafka.Join(g.group, kgo.ConsumeTopics(g.late))
	g.await(g.group, 1, 1)
	g.hide(g.idle)
	g.until(func(found lag.Group) bool { return found.Complete && len(found.Partitions) == 1 })
}
