package collect_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func deleteGroup(t *testing.T, kafka *testbed.Cluster, group string) {
	t.Helper()
	if _, err := kafka.Admin.DeleteGroup(t.Context(), group); err != nil {
		t.Fatal(err)
	}
}

func TestGroupsAndTopicsThatComeAndGoAreForgotten(t *testing.T) {
	kafka := testbed.Fake(t)
	lasting := newCrowd(kafka, 2, 1)
	kafka.CreateTopic(lasting.topic+"-dlt", 1)
	probe := monitor(t, kafka)
	probe.sweep()
	before := probe.Remembered()
	for range 3 {
		passing := newCrowd(kafka, 2, 1)
		member := kafka.Join(passing.group(0), kgo.ConsumeTopics(passing.topic, lasting.topic))
		probe.await(passing.group(0), 1, 4)
		member.Close()
		deleteGroup(t, kafka, passing.group(0))
	}
	probe.Age(time.Hour)
	lasting.check(probe.sweep())
	if after := probe.Remembered(); after != before {
		t.Errorf("it keeps %d entries, and kept %d before", after, before)
	}
}

func TestDeniedGroupThatWasListedGoesWhenDeleted(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 2)
	listed, hidden := crowd.group(0), crowd.group(1)
	deny := func(group string) {
		kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups, kmsg.OffsetFetch}, Group: group, Err: kerr.GroupAuthorizationFailed, Count: -1})
	}
	probe := watch(t, kafka)
	deny(listed)
	probe.sweep().group(listed)

	// To a client that may not describe the cluster, a group whose right is revoked looks like this.
	deleteGroup(t, kafka, hidden)
	deny(hidden)
	deleteGroup(t, kafka, listed)
	for range 2 {
		if s := probe.sweep(); len(s.Groups) != 1 || s.group(hidden).LagSeconds != nil {
			t.Errorf("want only the hidden group, as unknown; got %s", s.encoded())
		}
	}
}

func TestDeletedGroupGoesWhileAnotherBrokerFails(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 20)
	probe := watch(t, kafka)
	probe.sweep()
	failing := kafka.Fake.CoordinatorFor(crowd.group(0))
	want := 0
	for i := range crowd.groups {
		if deleteGroup(t, kafka, crowd.group(i)); kafka.Fake.CoordinatorFor(crowd.group(i)) == failing {
			want++
		}
	}
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListGroups}, Nodes: []int32{failing}, Err: kerr.UnknownServerError, Count: -1})
	for range 2 {
		if s := probe.sweep(); len(s.Groups) != want || s.group(crowd.group(0)).LagSeconds != nil {
			t.Errorf("want the %d groups of the broker that fails, as unknown; got %s", want, s.encoded())
		}
	}
}
