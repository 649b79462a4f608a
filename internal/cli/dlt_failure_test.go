package cli_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// inBothModes runs a test with transactions and without, on a topic that has a ledger.
func inBothModes(t *testing.T, test func(o *office, flags ...string)) {
	for name, flags := range map[string][]string{"transactions": {"--execute"}, "at least once": {"--execute", "--at-least-once"}} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, testbed.Fake(t), 2)
			o.Produce(append(o.letters(0, 3), o.letters(1, 2)...)...)
			o.CreateTopic(ledger.TopicFor(o.dlt), 1, "cleanup.policy=compact")
			test(o, flags...)
		})
	}
}

func TestReplayThatCannotWriteTheLedgerSendsNothing(t *testing.T) {
	inBothModes(t, func(o *office, flags ...string) {
		name := ledger.TopicFor(o.dlt)
		o.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: name, Err: kerr.TopicAuthorizationFailed})
		o.run("replay", flags...).expect(2, `Write is denied on topic "`+name)
		o.expectRecords(o.topic, 0)
		o.expectNoneAborted()
	})
}

func TestReplayBehindAnotherRunsOpenEntrySendsNothing(t *testing.T) {
	inBothModes(t, func(o *office, flags ...string) {
		other := o.Begin(&kgo.Record{Topic: ledger.TopicFor(o.dlt)})
		o.run("replay", flags...).expect(2, "Replayed 0 of 5", "taken over")
		other.End(kgo.TryAbort)
		o.expectRecords(o.topic, 0)
		o.expectNoneAborted()
	})
}

func TestReplayStoppedByADiscardCountsWhatItSent(t *testing.T) {
	inBothModes(t, func(o *office, flags ...string) {
		o.Produce(o.letters(1, 5000)...)
		stopped := make(chan result, 1)
		go func() { stopped <- o.run("replay", append(flags, "--rate", "20")...) }()
		testbed.Eventually(o.t, func() error {
			if o.written() == 0 {
				return errors.New("the replay has written nothing")
			}
			return nil
		})
		o.run("discard", "--offsets", "1:5001", "--reason", "r", "--execute").expect(0)
		r := <-stopped
		r.expect(2, "taken over", "Replayed "+show.Number(len(o.read(o.topic)))+" of 5,005")
		o.expectNoneAborted()
	})
}

func TestReplayThatFailsSaysWhatMayRepeat(t *testing.T) {
	inBothModes(t, func(o *office, flags ...string) {
		o.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: o.topic, Partitions: []int32{1}, Err: kerr.InvalidRecord})
		o.run("replay", flags...).expect(2, "Replayed 0 of 5", "refuses a record", "(aborted|took) 3 records")
		o.expectCount(5)
	})
}

func TestReplaySaysThatTheLedgerHasLostEntries(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	name := ledger.TopicFor(o.dlt)
	o.Produce(o.letters(0, 3)...)
	o.CreateTopic(name, 1, "retention.ms=-1", "retention.bytes=-1")
	o.run("discard", "--reason", "r", "--execute").expect(0)
	var start kadm.Offsets
	start.AddOffset(name, 0, 1, -1)
	_, err := o.Admin.DeleteRecords(t.Context(), start)
	o.check(err)
	o.run("replay").expect(0, "would replay 3", "oldest entries of "+name+" were deleted")
}
