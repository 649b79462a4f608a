package keepup_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// eachTransactionVersion runs with KIP-890, and as against brokers from before it.
func eachTransactionVersion(t *testing.T, test func(t *testing.T, options ...kgo.Opt)) {
	t.Run("with KIP-890", func(t *testing.T) { t.Parallel(); test(t) })
	t.Run("without", func(t *testing.T) { t.Parallel(); test(t, kgo.MaxVersions(kversion.V3_7_0())) })
}

func TestTransformCommitsOnlyWhatLiesBelowTheOffset(t *testing.T) {
	t.Parallel()
	eachTransactionVersion(t, func(t *testing.T, options ...kgo.Opt) {
		p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
		p.send(0, "a", "bad", "slow", "a", "worse", "b")
		config := p.config(p.transform(func(ctx context.Context, m message, _ *keepup.Output) error {
			if key := string(m.Key); key == "bad" || key == "worse" {
				return errors.New("no good")
			}
			return g.holding(atOffset(2))(ctx, m)
		}))
		config.Client, config.AppVersion, config.Routes[0].Breaker.Disabled = append(config.Client, options...), "v7", true
		m := p.run(config)
		p.awaitCalls(3 + 2*4)
		m.awaitHealth("four records buffered", func(h keepup.Health) bool { return h.Partitions[0].BufferedRecords == 4 })
		p.awaitCommits(2)
		if note := p.awaitNote(func(n *wire.Note) bool { return n.Blocked == nil }); note.DoneCount != 0 || note.AppVersion != "v7" {
			t.Errorf("the note is %+v", note)
		}
		p.expectOutputs([]int64{1})
		p.expectDeadLetters("bad")

		g.open()
		p.awaitCommits(6)
		p.expectOutputs([]int64{6}, nameOf(0, 1), nameOf(0, 4))
		if letters := p.expectDeadLetters("bad", "worse"); header(letters[1], "keepup-dlt-attempts") != "4" {
			t.Errorf("the dead letter's headers are %q", letters[1].Headers)
		}
		awaitEvent(m, func(e keepup.DeadLetterEvent) bool { return e.Offset == 4 && e.Err == nil })
	})
}

func TestTransformWithNoOutputOrMany(t *testing.T) {
	t.Parallel()
	eachTransactionVersion(t, func(t *testing.T, options ...kgo.Opt) {
		p := newPipeline(t, testbed.Kafka(t), 1)
		at, reused := testbed.Ago(time.Hour), []byte("x")
		config := p.config(keepup.Route{Topic: p.topic, Order: keepup.ByPartition, Handler: keepup.Transform(keepup.Raw,
			func(_ context.Context, m message) ([]keepup.Output, error) {
				if reused[0] = m.Key[0]; string(m.Key) == "none" {
					return nil, nil
				}
				return []keepup.Output{{Topic: p.out, Value: reused, Timestamp: at}, {Topic: p.out, Headers: []kgo.RecordHeader{{Key: "h", Value: reused}}}}, nil
			})})
		second := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return func(*kgo.Record, int) int { return 1 } })
		config.Client = slices.Concat(config.Client, options, []kgo.Opt{kgo.RecordPartitioner(second), kgo.DisableIdempotentWrite(), kgo.DefaultProduceTopic("other")})
		p.run(config)
		p.send(0, "none", "none")
		p.awaitCommits(2)
		p.send(0, "a", "b", "none")
		p.awaitCommits(5)
		var got []string
		for _, r := range p.readCommitted(p.out) {
			got = append(got, fmt.Sprintf("%d %s/%s %v %v", r.Partition, r.Value, header(r, "h"), r.Value == nil, r.Timestamp.Equal(at)))
		}
		if want := []string{"1 a/ false true", "1 /a true false", "1 b/ false true", "1 /b true false"}; !slices.Equal(got, want) {
			t.Errorf("outputs are %q, want %q", got, want)
		}
	})
}

func TestTransformThroughARebalanceAndARestart(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		t.Parallel()
		p, g := newPipeline(t, testbed.Kafka(t), 2), newGate(t)
		p.send(0, cycle(100, 7)...)
		p.send(1, cycle(100, 7)...)
		config := p.config(p.transform(func(ctx context.Context, m message, _ *keepup.Output) error { return g.holding(atOffset(40))(ctx, m) }))
		config.Protocol, config.DrainTimeout = protocol, time.Millisecond
		config.CommitInterval = time.Hour // so that it is the hand-overs that commit
		first := p.run(config)
		p.awaitCalls(2 * 91)
		second := p.run(config)
		second.awaitOwning(1)
		first.stop()
		p.awaitCommits(40, 40)
		p.expectOutputs([]int64{40, 40})

		config.CommitInterval = 0
		second.stop()
		g.open()
		p.run(config)
		p.awaitCommits(100, 100)
		p.expectOutputs([]int64{100, 100})
		if _, repeats := p.ran(); repeats < 2*51 {
			t.Errorf("%d calls were repeats, want all the work above the commits", repeats)
		}
	})
}

func TestOutputsThatWaitCountAgainstTheBuffer(t *testing.T) {
	t.Parallel()
	p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
	p.send(0, cycle(200, 200)...)
	const outputBytes = 10 << 10
	config := p.config(p.transform(func(ctx context.Context, m message, o *keepup.Output) error {
		o.Value = append(o.Value, make([]byte, outputBytes)...)
		return g.holding(atOffset(0))(ctx, m)
	}))
	config.Buffer.MaxBytes, config.Concurrency = 400<<10, 4
	m := p.run(config)
	h := m.awaitHealth("only the first call running", func(h keepup.Health) bool {
		return h.Running == 1 && h.Partitions[0].BufferedBytes > config.Buffer.MaxBytes/4
	})
	if calls, _ := p.ran(); calls > 14 || h.Partitions[0].BufferedBytes < int64(calls)*outputBytes {
		t.Errorf("%d calls have run, and the buffer holds %+v", calls, h.Partitions)
	}
	g.open()
	p.awaitCommits(200)
	p.expectOutputs([]int64{200})
	m.awaitHealth("an empty buffer", func(h keepup.Health) bool { return h.Partitions[0].BufferedBytes == 0 })
}

func TestPlainRouteBesideATransformKeepsItsOwnGuarantees(t *testing.T) {
	t.Parallel()
	p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
	plain := &stage{Cluster: p.Cluster, t: t, topic: p.Topic(1), group: p.group, busy: map[string]bool{}}
	p.send(0, "a", "b")
	plain.send(0, "a", "slow", "b")
	p.run(p.config(p.transform(nil), plain.route(g.holding(atOffset(1)))))
	p.awaitCommits(2)
	p.expectOutputs([]int64{2})
	plain.awaitNote(func(n *wire.Note) bool { return n.Offset == 1 && n.DoneCount == 1 })
}

func TestTransformSaysAtTheStartWhyItCannotTransact(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Secure(t), 1)
	config := p.config(p.transform(nil))
	config.Routes[0].OnFailure, config.TransactionalIDPrefix, config.InstanceID = keepup.Block, "team.", "one"
	id := "team." + p.group + "/one"
	denied, allowed := p.User(p.grants("other")...).Options(), p.User(p.grants(id)...).Options()
	for want, options := range map[string][]kgo.Opt{
		fmt.Sprintf("lacks the Write ACL on the transactional id %q", id): denied,
		"transaction.max.timeout.ms":                                      append(slices.Clip(allowed), kgo.TransactionTimeout(24*time.Hour)),
		"Kafka 2.5 or later":                                              append(slices.Clip(allowed), kgo.MaxVersions(kversion.V2_4_0())),
	} {
		config.Client = options
		if err := p.run(config).result(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Run returned %v, want %q", err, want)
		}
	}
}

// grants are all that a transform needs with OnFailure: Block.
func (p *pipeline) grants(transactionalID string) []testbed.Grant {
	return []testbed.Grant{
		testbed.ReadTopic(p.topic),
		{Operation: kmsg.ACLOperationRead, Resource: kmsg.ACLResourceTypeGroup, Name: p.group},
		{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTopic, Name: p.out},
		{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTransactionalId, Name: transactionalID},
	}
}
