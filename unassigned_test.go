package keepup_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

// staticPair runs two static members that have one partition each. The first is the group's leader.
func (s *stage) staticPair(balancer kgo.GroupBalancer) (members [2]*member, configs [2]keepup.Config) {
	s.t.Helper()
	for i := range members {
		configs[i] = s.config(s.route(nil))
		configs[i].InstanceID = fmt.Sprint("pod-", i)
		configs[i].Balancers = []kgo.GroupBalancer{balancer}
		members[i] = s.run(configs[i])
		members[i].awaitOwning(2 - i)
	}
	members[0].awaitOwning(1)
	return members, configs
}

func TestRouteThatAStaticMemberGainsInARestartIsRead(t *testing.T) {
	t.Parallel()
	for _, balancer := range []kgo.GroupBalancer{kgo.CooperativeStickyBalancer(), kgo.RangeBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			t.Parallel()
			s := newStage(t, 2)
			added := stageOn(t, s.Cluster, 1)
			added.group = s.group
			added.send(0, "a")
			members, configs := s.staticPair(balancer)

			members[1].stop()
			configs[1].Routes = append(configs[1].Routes, added.route(nil))
			s.run(configs[1])
			added.expectEachOnceInOrder(1)
		})
	}
}

func TestPartitionThatIsAddedWhileAStaticLeaderIsDownIsRead(t *testing.T) {
	t.Parallel()
	s := newStage(t, 2)
	members, configs := s.staticPair(kgo.CooperativeStickyBalancer())

	members[0].stop()
	s.growTo(3)
	s.send(2, "a")
	s.run(configs[0])
	s.expectEachOnceInOrder(0, 0, 1)
}

func TestPartitionThatIsAddedToATopicThatTheLeaderDoesNotReadIsRead(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	other := stageOn(t, s.Cluster, 1)
	s.run(s.config(other.route(nil))).awaitOwning(1)
	s.run(s.config(s.route(nil))).awaitOwning(1)

	s.growTo(2)
	s.send(1, "a")
	s.expectEachOnceInOrder(0, 1)
}
