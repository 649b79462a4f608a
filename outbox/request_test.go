package outbox

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The client keeps every request to a broker behind one that waits out a throttle, so a probe finds that broker silent.
func TestALeaderThatThrottlesIsNotCutOff(t *testing.T) {
	t.Parallel()
	broker := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"))
	t.Cleanup(broker.Close)
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs()})
	throttle := 2*p.config.patience() + time.Second
	broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.ThrottleMillis = int32(throttle.Milliseconds())
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic: "orders", TopicID: request.(*kmsg.ProduceRequest).Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{}},
		}}
		return response, nil, true
	})
	if err := send(t, p, "over the quota"); err != nil {
		t.Fatal(err)
	}
	clear(p.identity.sequences) // the answer was made up, so the partition is still empty
	if err := send(t, p, "a"); err != nil {
		t.Fatal(err)
	}
	expectValues(t, broker, "a")
}

func TestAShortSendTimeoutDoesNotBlameASlowLeader(t *testing.T) {
	t.Parallel()
	broker := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"))
	t.Cleanup(broker.Close)
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs()})
	if err := send(t, p, "a"); err != nil {
		t.Fatal(err)
	}
	leader := broker.LeaderFor("orders", 0)
	broker.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		return nil, nil, broker.CurrentNode() == leader // it never answers
	})
	p.config.SendTimeout = 400 * time.Millisecond
	err := send(t, p, "b")
	if _, closed := errors.AsType[*closure](err); closed || err == nil {
		t.Errorf("got %v, want a time-out that sets no row aside", err)
	}
}
