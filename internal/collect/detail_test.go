package collect_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// monitoring returns the options of a server.
func monitoring(groups ...string) collect.Options {
	return collect.Options{Groups: lag.Select(groups...), Timeout: busyMachine, Detailed: true, ReadBudget: collect.DefaultReadBudget}
}

func monitor(t *testing.T, kafka *testbed.Cluster, groups ...string) *probe {
	return newProbe(t, kafka.Client, monitoring(groups...))
}

// encoded returns the snapshot's JSON, having checked that it holds everything.
func (s swept) encoded() string {
	s.t.Helper()
	encoded, err := json.Marshal(s.Snapshot)
	var decoded lag.Snapshot
	if err != nil || json.Unmarshal(encoded, &decoded) != nil {
		s.t.Fatal(err, string(encoded))
	}
	if diff := cmp.Diff(s.Snapshot, &decoded, cmpopts.IgnoreFields(lag.Group{}, "Footprint")); diff != "" {
		s.t.Errorf("JSON changed the snapshot:\n%s", diff)
	}
	return string(encoded)
}

func (p *probe) expectNone(keys ...kmsg.Key) {
	p.t.Helper()
	for key, count := range p.sent() {
		if slices.Contains(keys, key) {
			p.t.Errorf("sent %d %s requests, want none", count, key.Name())
		}
	}
}

func TestDetailListsIdleMembersAndFollowsRebalances(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		topic, group := kafka.Topic(1), testbed.Name("group")
		probe, epoch := monitor(t, kafka, group), int32(-2)
		for members := 1; members <= 3; members++ {
			kafka.Join(group, protocol, kgo.ConsumeTopics(topic))
			s := probe.await(group, members, 1)
			d := s.group(group).Detail
			inOrder := slices.IsSortedFunc(d.Members, func(a, b lag.Owner) int { return strings.Compare(a.MemberID, b.MemberID) })
			if len(d.Members) != members || !inOrder || d.Assignor == "" || d.Epoch <= epoch || !slices.Contains(d.Members, *s.partition(group, topic, 0).Owner) {
				t.Errorf("with %d members, after epoch %d: got %+v", members, epoch, d)
			}
			epoch = d.Epoch
			s.encoded()
		}
		if plain := watch(t, kafka, group).sweep().encoded(); strings.Contains(plain, "detail") {
			t.Errorf("a plain sweep has details: %s", plain)
		}
	})
}

func TestMembersAreListedDuringARebalance(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(2), testbed.Name("group")
	options := []kgo.Opt{kgo.ConsumeTopics(topic), kgo.Balancers(kgo.RangeBalancer())}
	kafka.Produce(records(topic, 0, 1, ago(0))...)
	holder := kafka.Join(group, append(options, kgo.BlockRebalanceOnPoll())...)
	holder.PollFetches(t.Context())
	defer holder.AllowRebalance()
	kafka.Join(group, options...)

	probe := monitor(t, kafka, group)
	testbed.Eventually(t, func() error {
		if g := probe.sweep().group(group); g.State != "PreparingRebalance" || len(g.Detail.Members) != 2 || g.Detail.Assignor != "" {
			return fmt.Errorf("got %s with %+v", g.State, g.Detail)
		}
		return nil
	})
}

func TestRetentionIsAskedForOnce(t *testing.T) {
	kafka := testbed.Kafka(t)
	group := testbed.Name("group")
	want := map[string]any{
		kafka.Topic(1, "retention.ms=90500"):                                    90.5,
		kafka.Topic(1, "retention.ms=3600000", "cleanup.policy=compact,delete"): 3600.0,
		kafka.Topic(1, "retention.ms=3600000", "cleanup.policy=compact"):        nil,
		kafka.Topic(1, "retention.ms=9223372036854775807"):                      nil,
		kafka.Topic(1, keepForEver):                                             nil,
	}
	for topic := range want {
		kafka.Commit(group, topic, 0)
	}
	probe := monitor(t, kafka, group)
	probe.sweep()
	if asked := probe.sent()[kmsg.DescribeConfigs]; asked != 2 { // one for the topics, and one for the commits
		t.Errorf("sent %d requests for the configs", asked)
	}
	ids := map[string]bool{}
	for _, p := range probe.sweep().group(group).Partitions {
		if got := value(p.Detail.RetentionSeconds); got != want[p.Topic] {
			t.Errorf("got %v, want %v", got, want[p.Topic])
		}
		ids[p.Detail.TopicID] = true
	}
	if got := value(probe.sweep().group(group).Detail.CommitRetentionSeconds); testbed.OnApache() && got != 7*24*3600.0 {
		t.Errorf("commits are kept for %v s", got)
	}
	if len(ids) != len(want) {
		t.Errorf("got topic ids %v", ids)
	}
	probe.expectNone(kmsg.DescribeConfigs)
}

func TestOpenTransactionIsNamed(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	probe, blind := monitor(t, kafka, group), newProbe(t, kafka.Client, neverReading(group))
	probe.sweep()
	blind.sweep()
	transaction := kafka.Begin(records(topic, 0, 3, ago(0))...)

	if p := blind.sweep().partition(group, topic, 0); !p.OpenTransaction || p.ErrorSeconds == nil {
		t.Errorf("from the timeline: got %s, %+v", p, p.Partition)
	}
	if p := probe.sweep().partition(group, topic, 0); !p.OpenTransaction || p.Detail.Transaction != nil {
		t.Errorf("at first sight: got %+v, %+v", p.Partition, p.Detail)
	}
	probe.sweep()
	probe.sent()
	if p := probe.sweep().partition(group, topic, 0); !p.OpenTransaction || p.Detail.Transaction == nil || !strings.HasPrefix(p.Detail.Transaction.ID, "txn-") {
		t.Errorf("got %s", p.encoded())
	}
	probe.expectNone(kmsg.DescribeProducers, kmsg.ListTransactions, kmsg.Fetch)

	transaction.End(kgo.TryAbort)
	p := probe.sweep().partition(group, topic, 0)
	if p.isCaughtUp(); p.OpenTransaction || p.Detail.Transaction != nil {
		t.Errorf("after the abort: got %s", p.encoded())
	}
}

// skew writes a round of records to three partitions, of which the first gets most, and most of those one key.
func skew(kafka *testbed.Cluster, topic string, hotKey []byte) {
	all := slices.Concat(records(topic, 0, 100, ago(0)), records(topic, 1, 60, ago(0)), records(topic, 2, 60, ago(0)))
	for i, record := range all {
		switch {
		case i%10 < 7:
			record.Key = hotKey
		case i%10 < 9:
			record.Key = fmt.Append(nil, "other-", i)
		}
	}
	kafka.Produce(all...)
}

func TestHotPartitionsKeysAreSampled(t *testing.T) {
	kafka := testbed.Kafka(t)
	for key, want := range map[string]string{
		"tenant-7": "tenant-7", "\x00\x01\xff": "0x0001ff", "a" + strings.Repeat("é", 200): "a" + strings.Repeat("é", 49),
	} {
		topic, group := kafka.Topic(3), testbed.Name("group")
		kafka.Commit(group, topic, 0, 0, 0)
		probe, blind := monitor(t, kafka, group), newProbe(t, kafka.Client, neverReading(group))
		for range 3 {
			skew(kafka, topic, []byte(key))
			probe.sweep()
			blind.sweep()
		}
		probe.sent()
		s := probe.sweep()
		got := s.partition(group, topic, 0).Detail.Keys
		if got == nil || got.Records != 200 || got.Keyless != 20 || got.TopKey != want || got.TopRecords != 140 ||
			len(got.RunnersUp) != min(4, got.Distinct-1) || (got.RunnersUp[0].Key == "") != (want == "") || s.partition(group, topic, 1).Detail.Keys != nil {
			t.Errorf("got %s", s.encoded())
		}
		s.encoded()
		probe.expectNone(kmsg.Fetch)
		blind.expectNone(kmsg.Fetch)
	}
}

func TestRedactionLeavesNoKeyAnywhere(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(3), testbed.Name("group")
	kafka.CreateTopic(topic+"-dlt", 1)
	const secret = "alice@example.com"
	note := wire.Note{
		WrittenAt: ago(0), Done: []wire.Range{{From: 2, To: 4}}, DoneCount: 2, AppVersion: "v2", HotKey: &wire.HotKey{Key: secret, Waiting: 9},
		Blocked: &wire.Blocked{Reason: wire.Retrying, Error: "no " + secret}, Pause: &wire.Pause{Reason: wire.Unavailable, Since: ago(0), Error: secret},
	}
	kafka.Commit(group, topic, 0, 0, 0)
	kafka.CommitOffsets(group, kadm.Offsets{topic: {0: {Topic: topic, LeaderEpoch: -1, Metadata: note.Encode(wire.MaxNoteSize)}}})

	options := monitoring(group)
	probe := newProbe(t, kafka.Client, options)
	stage := func() (s swept) {
		for range 3 {
			skew(kafka, topic, []byte(secret))
			kafka.Produce(deadLetter(topic, group, "no user "+secret))
			s = probe.sweep()
		}
		return s
	}
	if open := stage().encoded(); strings.Count(open, secret) != 5 || !strings.Contains(open, `"app_version":"v2"`) || strings.Contains(open, `"done"`) {
		t.Errorf("want the key in the sample, the top error and three times in the note, got %s", open)
	}
	options.RedactKeys = true
	probe.Reconfigure(options)
	for _, s := range []swept{probe.sweep(), stage()} {
		if d := s.partition(group, topic, 0).Detail; strings.Contains(s.encoded(), "alice") || d.Keys.TopRecords == 0 || d.Note.HotKey.Waiting != 9 {
			t.Errorf("got %s", s.encoded())
		}
	}
	probe.sweep().expectDeadLetters(group, lag.DeadLetters{Topic: topic + "-dlt", Own: 5, TopError: "NotFound"})
}

func TestDeniedDetailsCostOnlyThemselves(t *testing.T) {
	kafka := testbed.Secure(t)
	topic, group := kafka.Topic(3), testbed.Name("group")
	kafka.CreateTopic(topic+"-dlt", 1)
	kafka.Commit(group, topic, 0, 0, 0)
	kafka.Begin(records(topic, 1, 1, ago(0))...)
	describer := newProbe(t, kafka.User(testbed.DescribeGroup(group), testbed.DescribeTopic(topic), testbed.DescribeTopic(topic+"-dlt")).Client, monitoring(group))
	reader := newProbe(t, kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(topic)).Client, monitoring(group))
	var described, read swept
	for round := range 6 {
		if round == 3 {
			describer.sent()
			reader.sent()
		}
		skew(kafka, topic, []byte("hot"))
		kafka.Produce(deadLetter(topic, group, "failed"))
		described, read = describer.sweep(), reader.sweep()
	}
	for _, probe := range []*probe{describer, reader} {
		probe.expectNone(kmsg.Fetch, kmsg.DescribeConfigs, kmsg.DescribeProducers, kmsg.ListTransactions)
	}
	described.expectDeadLetters(group, lag.DeadLetters{Topic: topic + "-dlt", Unattributed: 5})
	if hot, held := described.partition(group, topic, 0), described.partition(group, topic, 1); len(described.Errors) > 0 ||
		described.Status(time.Nanosecond) != lag.StatusBehind || !described.group(group).Complete || !strings.Contains(hot.Reason, "lack of Read") ||
		*hot.Detail != (lag.PartitionDetail{TopicID: hot.Detail.TopicID, TopicSize: 3}) || held.Detail.Transaction != nil || !held.OpenTransaction {
		t.Errorf("with Describe: got %s", described.encoded())
	}
	read.expectDeadLetters(group)
	if held := read.partition(group, topic, 1).Detail; held.Transaction == nil || held.Transaction.ID != "" || held.RetentionSeconds != nil {
		t.Errorf("with Read: got %s", read.encoded())
	}
}

func TestDetailThatHangsSparesTheLag(t *testing.T) {
	t.Parallel()
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 3, 1)
	var asked atomic.Int32
	kafka.Fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		asked.Add(1)
		kafka.Fake.KeepControl()
		return nil, nil, true
	})
	options := monitoring()
	options.Timeout = 4 * time.Second
	probe := newProbe(t, kafka.Client, options)
	crowd.check(probe.sweep())
	crowd.check(probe.sweep())
	if asked.Load() > 2 { // one request for the topics, and one for the commits
		t.Error("the second sweep waited for it again")
	}
}

func TestUnknownPartitionHasDetail(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 2, 1)
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: crowd.topic, Partitions: []int32{1}, Err: kerr.KafkaStorageError, Count: -1})
	p := monitor(t, kafka).sweep().partition(crowd.group(0), crowd.topic, 1)
	if p.isUnknown("KAFKA_STORAGE_ERROR"); p.Detail.TopicID == "" || p.Detail.Offline {
		t.Errorf("got %+v", p.Detail)
	}
}
