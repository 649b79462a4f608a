//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func (p program) transacts() bool { return p == classicTransform || p == kip848Transform }

func (h handler) transform(ctx context.Context, m keepup.Message[[]byte]) (outputs []keepup.Output, err error) {
	for _, value := range chaos.OutputsOf(chaos.Position{Partition: m.Partition, Offset: m.Offset}, chaos.Checksum(m.Key, m.Data)) {
		outputs = append(outputs, keepup.Output{Topic: h.spec.OutputTopic, Key: m.Key, Value: value})
	}
	return outputs, h.handle(ctx, m)
}

// transformPlainly is the same work with no transaction: it writes, and the offset is committed later.
func (h handler) transformPlainly(producer *kgo.Client, t *trap) keepup.Handler {
	return keepup.Each(keepup.Raw, func(ctx context.Context, m keepup.Message[[]byte]) error {
		outputs, err := h.transform(ctx, m)
		for i := 0; i < len(outputs) && err == nil; i++ {
			err = producer.ProduceSync(ctx, &kgo.Record{Topic: outputs[i].Topic, Key: outputs[i].Key, Value: outputs[i].Value}).FirstErr()
			t.uncommitted.Store(true)
		}
		return err
	})
}

// checkTransform is check for a group that writes outputs. Reading them waits for a dead member's transaction to time out.
func (g *group) checkTransform(source []chaos.Record) chaos.TransformReport {
	g.t.Helper()
	letters := g.finish()
	var outputs []chaos.Output
	var written int
	g.await(func(ctx context.Context) (err error) {
		outputs, err = chaos.ReadOutputs(ctx, g.kafka.Brokers, g.spec.OutputTopic)
		allOutputs, outputsErr := chaos.CountWritten(ctx, g.kafka.Brokers, g.spec.OutputTopic)
		allLetters, lettersErr := chaos.CountWritten(ctx, g.kafka.Brokers, g.spec.DeadLetterTopic)
		written = allOutputs + allLetters
		return errors.Join(err, outputsErr, lettersErr)
	})
	report := chaos.CheckTransform(source, outputs, letters, g.history())
	report.Aborted = written - len(outputs) - len(letters)
	return report
}

// killBetweenOutputAndCommit does that to a transform with transactions and to one without.
func killBetweenOutputAndCommit(t *testing.T) (sound, broken chaos.TransformReport) {
	tr := newTraffic(t, testbed.Fake(t), 1)
	tr.send(1000, troubled)
	source := tr.finish()
	with, without := newGroup(tr, classicTransform), newGroup(tr, plainTransform)
	for g, request := range map[*group]kmsg.Key{with: kmsg.TxnOffsetCommit, without: kmsg.OffsetCommit} {
		g.setTrap(1, request, syscall.SIGKILL)
		victim := g.start(g.program)
		g.forget(victim)
		g.awaitTrap(victim)
		g.start(g.program)
	}
	return with.checkTransform(source), without.checkTransform(source)
}
