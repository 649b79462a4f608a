package keepup_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func refuseAll(context.Context, message) error { return keepup.Permanent(errDown) }

func withReplay(record *kgo.Record, replay wire.Replay) *kgo.Record {
	for _, h := range replay.Headers() {
		record.Headers = append(record.Headers, kgo.RecordHeader(h))
	}
	return record
}

func TestDeadLetterKeepsTheRecordByteForByte(t *testing.T) {
	s := newStage(t, 2)
	own := []kgo.RecordHeader{{Key: "twice", Value: []byte{0xff}}, {Key: "twice"}, {Key: "empty", Value: []byte{}}}
	sent := []*kgo.Record{
		{Topic: s.topic, Partition: 1, Key: []byte{0, 1}, Value: []byte{0xfe, 0}, Headers: own, Timestamp: testbed.Ago(time.Hour)},
		{Topic: s.topic, Partition: 1, Key: []byte{}},
		{Topic: s.topic, Partition: 1, Value: []byte{}},
	}
	s.Produce(sent...)
	route := s.route(refuseAll)
	route.Order = keepup.ByPartition
	s.run(s.config(route))

	s.awaitCommits(0, 3)
	dead := s.deadLetters()
	for i, want := range sent {
		got := dead[i]
		if !cmp.Equal([][]byte{got.Key, got.Value}, [][]byte{want.Key, want.Value}) || got.Partition != 1 || time.Since(got.Timestamp) > 10*time.Minute ||
			header(got, "kafka_dlt-original-topic") != s.topic || header(got, "kafka_dlt-original-consumer-group") != s.group ||
			header(got, "kafka_dlt-original-offset") != string([]byte{7: byte(i)}) || header(got, "kafka_dlt-original-partition") != "\x00\x00\x00\x01" {
			t.Errorf("record %d became %+v", i, got)
		}
	}
	if diff := cmp.Diff(own, dead[0].Headers[:len(own)]); diff != "" {
		t.Error(diff)
	}
}

func TestLargestRecordsFitAndHeadersStayBoundedOverReplays(t *testing.T) {
	const limit = 1 << 20
	s := newStage(t, 1, "max.message.bytes=1048576")
	value, inflated := make([]byte, limit-8<<10), make([]byte, 5*limit)
	_, _ = rand.Read(value)
	producer := s.Producer(kgo.ProducerBatchMaxBytes(10*limit), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	produce := func(record *kgo.Record) {
		if err := producer.ProduceSync(t.Context(), record).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	s.run(s.config(s.route(func(context.Context, message) error {
		return keepup.Permanent(errors.New(strings.Repeat("é", limit)))
	})))
	produce(&kgo.Record{Topic: s.topic, Value: value})
	s.awaitCommits(1)
	calls, _ := s.journal()
	origin := calls[0].Origin

	var sizes []int
	for trip := 1; trip <= 3; trip++ {
		last := s.deadLetters()[trip-1]
		produce(withReplay(&kgo.Record{Topic: s.topic, Value: last.Value, Headers: last.Headers},
			wire.Replay{Topic: s.topic, Group: s.group, Origin: wire.Origin(origin), Count: trip}))
		s.awaitCommits(int64(trip) + 1)
		last = s.deadLetters()[trip]
		size := 0
		for _, h := range last.Headers {
			size += len(h.Key) + len(h.Value)
		}
		sizes = append(sizes, size)
		if !bytes.Equal(last.Value, value) || header(last, "keepup-dlt-origin") != origin.String() || header(last, "keepup-dlt-replays") != string(rune('0'+trip)) {
			t.Errorf("trip %d: %d bytes, headers %s", trip, len(last.Value), last.Headers)
		}
	}
	if sizes[0] != sizes[2] || sizes[2] > 2048 {
		t.Errorf("header sizes %v", sizes)
	}

	produce(&kgo.Record{Topic: s.topic, Value: inflated}) // it fits its topic only when compressed
	s.awaitCommits(5)
	if !bytes.Equal(s.deadLetters()[4].Value, inflated) {
		t.Error("the compressed record changed")
	}
}

func TestMissingDeadLetterTopicIsCreatedFitForItsJob(t *testing.T) {
	for source, retention := range map[string]string{"retention.ms=60000": "1209600000", "retention.ms=2000000000": "4000000000", "cleanup.policy=compact": "-1"} {
		s := newStage(t, 3, source, "max.message.bytes=2000000")
		s.run(s.config(s.route(nil))).awaitOwning(3)

		described, err := s.Admin.DescribeTopicConfigs(t.Context(), s.topic+"-dlt")
		if err != nil {
			t.Fatal(err)
		}
		want := map[string]string{"cleanup.policy": "delete", "max.message.bytes": "2565536", "retention.ms": retention}
		got := map[string]string{}
		for _, config := range described[0].Configs {
			if want[config.Key] != "" {
				got[config.Key] = config.MaybeValue()
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", source, diff)
		}
	}
}

func TestStartUpFailsOnWhatTheFirstBadRecordWouldFind(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Secure(t), 1)
	describeConfigs := testbed.Grant{Operation: kmsg.ACLOperationDescribeConfigs, Resource: kmsg.ACLResourceTypeTopic, Name: "*"}
	reader := s.User(testbed.ReadTopic("*"), describeConfigs)
	compacted := s.Topic(1, "cleanup.policy=compact")
	writer := s.User(testbed.ReadTopic("*"), describeConfigs, testbed.Grant{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTopic, Name: compacted})
	for want, c := range map[string]struct {
		user              testbed.User
		topic, deadLetter string
	}{
		"cannot be created":      {reader, s.topic, ""},
		"lacks the Write ACL":    {reader, s.topic, s.Topic(1)},
		"it is compacted":        {writer, s.topic, compacted},
		"needs DescribeConfigs":  {s.User(testbed.ReadTopic("*")), s.topic, ""},
		"lacks the Read ACL":     {s.User(testbed.DescribeTopic("*")), s.topic, ""},
		`"misspelt": it does no`: {reader, "misspelt", ""},
	} {
		route := s.route(nil)
		route.Topic, route.DeadLetterTopic = c.topic, c.deadLetter
		config := s.config(route)
		config.Client = c.user.Options()
		if err := s.run(config).result(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRefusedDeadLetterHoldsTheCommitUntilItIsWritten(t *testing.T) {
	s := newStage(t, 1)
	s.CreateTopic(s.topic+"-dlt", 1, "max.message.bytes=100")
	s.send(0, "bad", "bad", "good")
	config := s.config(s.route(func(ctx context.Context, m message) error {
		if m.Offset == 0 {
			return refuseAll(ctx, m)
		}
		return nil
	}))
	stalled := func(n *wire.Note) bool {
		return n.Offset == 0 && n.DoneCount == 1 && n.Blocked != nil && n.Blocked.Reason == wire.DeadLetterRefused
	}
	first := s.run(config)
	first.awaitProblem("dead_letter_refused")
	s.awaitNote(stalled)
	first.stop()

	second := s.run(config)
	awaitEvent(second, func(e keepup.DeadLetterEvent) bool { return e.Err != nil })
	s.awaitNote(stalled)
	if _, err := s.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000000")}}, s.topic+"-dlt"); err != nil {
		t.Fatal(err)
	}
	s.awaitCommits(3)
	if _, handled := s.journal(); !slices.Equal(offsetsOf(handled), []int64{2, 1}) || len(s.deadLetters()) != 1 {
		t.Errorf("handled %v, with %d dead letters", offsetsOf(handled), len(s.deadLetters()))
	}
}

func TestReplayIsForOneGroupOnOneTopic(t *testing.T) {
	s := newStage(t, 1)
	next := stageOn(t, s.Cluster, 1)
	origin := wire.Origin{TopicID: [16]byte{1}, Partition: 3, Offset: 44}
	replayed := func(topic, group string) *kgo.Record {
		return withReplay(&kgo.Record{Topic: topic, Headers: []kgo.RecordHeader{{Key: "own"}}}, wire.Replay{Topic: s.topic, Group: group, Origin: origin, Count: 2})
	}
	s.Produce(replayed(s.topic, "another-group"), replayed(s.topic, s.group), replayed(s.topic, ""), replayed(s.topic, "another-group"))
	next.Produce(replayed(next.topic, s.group)) // forwarded, headers and all, by a client that is not ours
	forwarder := s.Producer()
	s.run(s.config(s.route(func(ctx context.Context, m message) error {
		return forwarder.ProduceSync(ctx, &kgo.Record{Topic: next.topic, Headers: m.Headers}).FirstErr()
	})))
	next.run(next.config(next.route(nil)))

	s.awaitCommits(4)
	next.awaitCommits(3)
	_, handled := s.journal()
	for _, m := range handled {
		if m.Offset != 1 && m.Offset != 2 || m.Origin != keepup.Origin(origin) || m.Replays != 2 || len(m.Headers) != 1 {
			t.Errorf("handled %+v", m)
		}
	}
	_, forwarded := next.journal()
	for _, m := range forwarded {
		if m.Origin.Offset != m.Offset || m.Replays != 0 || len(m.Headers) != 1 {
			t.Errorf("downstream handled %+v", m)
		}
	}
	if len(handled) != 2 || len(forwarded) != 3 {
		t.Errorf("handled %d, and %d downstream", len(handled), len(forwarded))
	}
}
