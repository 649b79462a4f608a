package effects_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// byFirstDigit sends the key "2" to partition 2.
var byFirstDigit = kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
	return func(r *kgo.Record, _ int) int { return int(r.Key[0] - '0') }
})

// stall is a topic, one of whose partitions takes no records until it is mended.
type stall struct {
	topic      string
	stuck      int32
	partitions int32
	reason     string
	mend       func()
}

// outlast shows that only the stuck partition's keys wait, even when they fill whole rounds, and that they then go out in order.
func (w *world[Tx]) outlast(kafka *testbed.Cluster, client []kgo.Opt, stalls ...stall) {
	w.t.Helper()
	const behind = 1100
	var want []map[string][]string
	for _, s := range stalls {
		records, values := numbered(s.topic, fmt.Sprint(s.stuck), behind)
		w.add(records...)
		want = append(want, map[string][]string{fmt.Sprint(s.stuck): values})
	}
	addToOthers := func(value string) {
		for i, s := range stalls {
			for partition := range s.partitions {
				if key := fmt.Sprint(partition); partition != s.stuck {
					w.add(record(s.topic, key, value))
					want[i][key] = append(want[i][key], value)
				}
			}
		}
	}
	awaitOnlyTheStuck := func() {
		testbed.Eventually(w.t, func() error {
			refused := must(w.box.Refused(w.t.Context()))
			for _, s := range stalls {
				if !slices.ContainsFunc(refused, func(r outbox.Refusal) bool {
					return r.Topic == s.topic && r.WillRetry && strings.Contains(r.Reason, s.reason)
				}) {
					return fmt.Errorf("no row is set aside for %s: %v", s.reason, refused)
				}
			}
			return differs("unsent", w.unsent(), fmt.Sprint(behind*len(stalls)))
		})
	}
	addToOthers("first")
	w.relay(kafka, outbox.RelayConfig{Partitioner: byFirstDigit, Lease: 3 * time.Second, SendTimeout: 4 * time.Second, Client: client})
	awaitOnlyTheStuck()
	addToOthers("second")
	awaitOnlyTheStuck()

	for _, s := range stalls {
		s.mend()
	}
	w.awaitDrained(0, 0)
	for i, s := range stalls {
		equal(w.t, s.reason, published(w.t, kafka, s.topic), want[i])
	}
}

func stallContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"a partition that refuses everything holds up only its own keys": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			var stalls []stall
			var mended atomic.Bool
			codes := map[[16]byte]int16{}
			for _, fault := range []*kerr.Error{kerr.InvalidTimestamp, kerr.NotEnoughReplicas, kerr.UnknownServerError} {
				topic := kafka.Topic(2)
				// The stuck partitions are alone on their broker, whose answers are then made up whole.
				check(w.t, kafka.Fake.MoveTopicPartition(topic, 0, 0))
				check(w.t, kafka.Fake.MoveTopicPartition(topic, 1, 1))
				codes[kafka.Fake.TopicInfo(topic).TopicID] = fault.Code
				stalls = append(stalls, stall{topic, 1, 2, "partition 1: " + fault.Message, func() { mended.Store(true) }})
			}
			kafka.Fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				kafka.Fake.KeepControl()
				response := request.ResponseKind().(*kmsg.ProduceResponse)
				for _, topic := range request.(*kmsg.ProduceRequest).Topics {
					response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{
						TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: 1, ErrorCode: codes[topic.TopicID]}},
					})
				}
				return response, nil, kafka.Fake.CurrentNode() == 1 && !mended.Load()
			})
			w.outlast(kafka, nil, stalls...)
		},

		"a leader that cannot be reached holds up only its own keys": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(2)
			check(w.t, kafka.Fake.MoveTopicPartition(topic, 0, 0))
			check(w.t, kafka.Fake.MoveTopicPartition(topic, 1, 1))
			var mended atomic.Bool
			dial := func(ctx context.Context, network, address string) (net.Conn, error) {
				if address == kafka.Fake.ListenAddrs()[1] && !mended.Load() {
					return nil, &net.OpError{Op: "dial", Net: network, Err: errHandler}
				}
				return new(net.Dialer).DialContext(ctx, network, address)
			}
			w.outlast(kafka, []kgo.Opt{kgo.Dialer(dial)}, stall{topic, 1, 2, "cannot be reached", func() { mended.Store(true) }})
		},
	}
}

type slowConn struct{ net.Conn }

func (c slowConn) Write(request []byte) (int, error) {
	time.Sleep(3 * time.Millisecond)
	return c.Conn.Write(request)
}

func dialSlowly(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return slowConn{conn}, nil
}

func TestARealOutageOfSomePartitionsHoldsUpOnlyTheirKeys(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newSchema, openSmallPgxPool)
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Properties: quickFailover})
	const victim = 3
	create := func(replicas [][]int32, setting, value string) string {
		topic := kmsg.CreateTopicsRequestTopic{
			Topic: testbed.Name("topic"), NumPartitions: -1, ReplicationFactor: -1,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: setting, Value: &value}},
		}
		for partition, nodes := range replicas {
			topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: nodes})
		}
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = append(request.Topics, topic)
		check(t, kerr.ErrorForCode(must(request.RequestWith(t.Context(), kafka.Client())).Topics[0].ErrorCode))
		awaitRecords(t, kafka, topic.Topic, 0)
		return topic.Topic
	}
	offline := create([][]int32{{1}, {victim}}, "min.insync.replicas", "1")
	underReplicated := create([][]int32{{1, 2}, {1, victim}}, "min.insync.replicas", "2")
	// Over a slowConn, a record's timestamp is always too old for this topic.
	strict := create([][]int32{{2}}, "message.timestamp.before.max.ms", "0")
	kafka.Apache.Node(victim).Kill()

	w.outlast(kafka, []kgo.Opt{kgo.Dialer(dialSlowly)},
		stall{offline, 1, 2, "LEADER_NOT_AVAILABLE", func() { check(t, kafka.Apache.Restart(t.Context(), victim)) }},
		stall{underReplicated, 1, 2, "NOT_ENOUGH_REPLICAS", func() {}},
		stall{strict, 0, 1, "INVALID_TIMESTAMP", func() {
			must(kafka.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "message.timestamp.before.max.ms", Value: new("3600000")}}, strict))
		}})
}
