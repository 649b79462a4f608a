package collect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestOneDeniedGroupCostsOnlyItself(t *testing.T) {
	kafka := testbed.Secure(t)
	crowd := newCrowd(kafka, 1, 10)
	grants := []testbed.Grant{testbed.ReadTopic(crowd.topic)}
	names := []string{crowd.group(9)}
	for i := range 9 {
		grants, names = append(grants, testbed.DescribeGroup(crowd.group(i))), append(names, crowd.group(i))
	}
	for name, probe := range map[string]*probe{
		"listed": newProbe(t, kafka.User(append(grants, testbed.DescribeCluster())...).Client, collect.Options{Groups: lag.Select(crowd.prefix + "*")}),
		"named":  newProbe(t, kafka.User(grants...).Client, collect.Options{Groups: lag.Select(names...)}),
	} {
		if name == "listed" && kafka.Fake != nil {
			continue // kfake lists no denied group, even with Describe on the cluster
		}
		s := probe.sweep()
		for i := range 9 {
			s.partition(crowd.group(i), crowd.topic, 0).waitsSince(crowd.records[i].Timestamp, int64(10-i))
		}
		denied := s.group(crowd.group(9))
		if len(s.Errors) != 1 || s.Errors[0].Group != denied.Name || !strings.Contains(denied.Reason, "denied") || denied.LagSeconds != nil || denied.Complete {
			t.Errorf("%s: got errors %+v and group %+v", name, s.Errors, denied)
		}
	}
}

func TestWithoutReadTheLagIsEstimated(t *testing.T) {
	kafka := testbed.Secure(t)
	readable, described, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
	all := secondApart(described, 0, 100)
	kafka.Produce(append(records(readable, 0, 3, all[0].Timestamp), all...)...)
	kafka.Commit(group, readable, 1)
	kafka.Commit(group, described, 40)
	user := kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(readable), testbed.DescribeTopic(described))

	s := newProbe(t, user.Client, collect.Options{}).sweep()
	s.partition(group, readable, 0).waitsSince(all[0].Timestamp, 2)
	s.partition(group, described, 0).isEstimatedSince(all[40].Timestamp, searchMargin, "lack of Read")

	if _, err := collect.Peek(t.Context(), user.Client(), busyMachine, group, described, 0); err == nil || !strings.Contains(err.Error(), "needs Read") {
		t.Errorf("peek: got %v", err)
	}
}

func TestDeniedTopicLeavesALiveGroupIncomplete(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Secure(t)
		visible, hidden, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
		stamped := ago(time.Minute)
		kafka.Produce(append(records(visible, 0, 3, stamped), records(hidden, 0, 3, ago(time.Hour))...)...)
		kafka.Commit(group, visible, 1)
		kafka.Commit(group, hidden, 1)
		kafka.Join(group, protocol, kgo.ConsumeTopics(visible, hidden))
		watch(t, kafka, group).await(group, 1, 2)

		s := newProbe(t, kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(visible)).Client, collect.Options{}).sweep()
		s.partition(group, visible, 0).waitsSince(stamped, 2)
		if g := s.group(group); g.Complete || !strings.Contains(g.Reason, "denied") || g.Status(time.Hour) != lag.StatusUnknown {
			t.Errorf("got %+v, want it incomplete", g)
		}
	})
}

func TestGroupWhoseCommitsAreAllHiddenIsUnknown(t *testing.T) {
	kafka := testbed.Secure(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)

	g := newProbe(t, kafka.User(testbed.DescribeGroup(group)).Client, collect.Options{}).sweep().group(group)
	if g.Complete || g.LagSeconds != nil {
		t.Errorf("got %+v, want it unknown", g)
	}
}

func TestAccessNamesEachMissingACL(t *testing.T) {
	kafka := testbed.Secure(t)
	readable, described, hidden := kafka.Topic(1), kafka.Topic(1), kafka.Topic(1)
	allowed, denied := testbed.Name("allowed"), testbed.Name("denied")
	kafka.CreateTopic(readable+".DLT", 1)
	kafka.Commit(denied, readable, 0)
	kafka.Join(allowed, kgo.ConsumeTopics(readable, described, hidden))
	watch(t, kafka, allowed).await(allowed, 1, 3)
	missing := func(grants ...testbed.Grant) map[string]bool {
		probe := newProbe(t, kafka.User(grants...).Client, collect.Options{Groups: lag.Select(allowed, denied)})
		access, err := probe.CheckAccess(t.Context())
		if err != nil || len(access.Errors) > 0 {
			t.Fatal(err, access)
		}
		optional := map[string]bool{}
		for _, m := range access.Missing {
			optional[fmt.Sprint(m.Operation, " ", m.Name)] = m.Optional
		}
		return optional
	}

	some := []testbed.Grant{testbed.DescribeGroup(allowed), testbed.ReadTopic(readable), testbed.DescribeTopic(described), testbed.DescribeTopic(readable + ".DLT")}
	want := map[string]bool{
		"Describe " + denied: false, "Read " + described: false, "Describe " + hidden: false, "Read " + hidden: false,
		"Describe kafka-cluster": true, "Describe __consumer_offsets": true, "Describe *": true,
		"DescribeConfigs " + readable: true, "DescribeConfigs " + described: true, "DescribeConfigs " + hidden: true,
		"Read " + readable + ".DLT": true, "Read " + readable + ".DLT-keepup-ledger": true,
		"Read " + described + "-dlt": true, "Read " + hidden + "-dlt": true,
	}
	if diff := cmp.Diff(want, missing(some...)); diff != "" {
		t.Error(diff)
	}
	all := append([]testbed.Grant{
		testbed.DescribeGroup(denied), testbed.ReadTopic(described), testbed.ReadTopic(hidden),
		testbed.DescribeCluster(), testbed.DescribeTopic("__consumer_offsets"),
		testbed.ReadTopic(readable + ".DLT-keepup-ledger"),
		testbed.ReadTopic(readable + ".DLT"), testbed.ReadTopic(described + "-dlt"), testbed.ReadTopic(hidden + "-dlt"),
		{Operation: kmsg.ACLOperationDescribe, Resource: kmsg.ACLResourceTypeTransactionalId, Name: "*"},
	}, some...)
	for _, topic := range []string{readable, described, hidden} {
		all = append(all, testbed.Grant{Operation: kmsg.ACLOperationDescribeConfigs, Resource: kmsg.ACLResourceTypeTopic, Name: topic})
	}
	if still := missing(all...); len(still) > 0 {
		t.Errorf("with everything that it named granted, it still misses %v", still)
	}
}
