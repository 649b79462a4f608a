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
