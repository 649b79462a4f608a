package keepup_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Between a refusal and the next try, the partition goes to another member and comes back further on.
func TestRetriedTransactionDoesNotRewindALaterOwnership(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1, "max.message.bytes=4000")
	refused, retry, rejoin := newGate(t), newGate(t), newGate(t)
	var away atomic.Bool
	config := p.config(p.transform(padded))
	config.Observers = []keepup.Observer{{OnError: func(e keepup.ErrorEvent) {
		if e.Topic == p.topic && strings.Contains(e.Err.Error(), "MESSAGE_TOO_LARGE") {
			refused.open()
			<-retry.opened
		}
	}}}
	config.Client = append(config.Client, tampering(kmsg.JoinGroup, func() (send, answer bool) {
		if away.Load() {
			<-rejoin.opened
		}
		return true, true
	}))
	p.send(0, "huge")
	m := p.run(config)
	<-refused.opened

	away.Store(true)
	p.expel(keepup.ClassicProtocol)
	awaitEvent(m, func(e keepup.RebalanceEvent) bool { return e.Change == keepup.PartitionsLost })
	p.send(0, "theirs", "theirs", "ours")
	var theirs kadm.Offsets
	theirs.AddOffset(p.topic, 0, 3, -1)
	testbed.Eventually(t, func() error { return p.Admin.CommitAllOffsets(t.Context(), p.group, theirs) })
	rejoin.open()
	p.awaitCalls(2)

	retry.open()
	p.awaitCommits(4)
	m.stop()
	for _, e := range eventsOf[keepup.CommitEvent](m) {
		if e.Offsets[keepup.TopicPartition{Topic: p.topic}] == 1 {
			t.Error("the first ownership's limit took the commit back from 3 to 1")
		}
	}
	p.expectOutputs([]int64{4}, nameOf(0, 0), nameOf(0, 1), nameOf(0, 2))
	p.expectDeadLetters()
}
