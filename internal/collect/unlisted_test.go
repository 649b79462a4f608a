package collect_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// hideEmptyGroups makes a fake cluster whose groups have no members answer as Azure Event Hubs does.
func hideEmptyGroups(kafka *testbed.Cluster, describedAs string) {
	kafka.Fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	kafka.Fake.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeGroupsResponse)
		for _, name := range request.(*kmsg.DescribeGroupsRequest).Groups {
			response.Groups = append(response.Groups, kmsg.DescribeGroupsResponseGroup{Group: name, State: describedAs})
		}
		return response, nil, true
	})
}

func TestUnlistedGroupsAreAskedForTheirCommits(t *testing.T) {
	for _, describedAs := range []string{"Dead", "Empty"} {
		t.Run(describedAs, func(t *testing.T) {
			kafka := testbed.Fake(t)
			crowd := newCrowd(kafka, 2, 1)
			group := crowd.group(0)
			seenBefore := monitor(t, kafka)
			footprint := seenBefore.sweep().group(group).Footprint
			restarted := monitor(t, kafka)
			restarted.Expect(map[string]lag.Footprint{group: footprint})

			hideEmptyGroups(kafka, describedAs)
			probes := map[string]*probe{
				"seen before":         seenBefore,
				"seen by a past run":  restarted,
				"selected by name":    watch(t, kafka, group),
				"named in the config": newProbe(t, kafka.Client, collect.Options{Named: []string{group, "in-another-cluster"}}),
			}
			for name, probe := range probes {
				for range 2 {
					s := probe.sweep()
					crowd.check(s)
					if g := s.group(group); value(g.Members) != 0 || g.Status(time.Second) != lag.StatusBehind || !g.Complete || len(s.Groups) != 1 {
						t.Errorf("%s: got %s", name, s.encoded())
					}
				}
			}
		})
	}
}
