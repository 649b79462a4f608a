package outbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func openProducer(t *testing.T, config RelayConfig) *producer {
	t.Helper()
	config, err := config.withDefaults()
	if err != nil {
		t.Fatal(err)
	}
	p, err := newProducer(&config, "name", func(ctx context.Context) context.Context { return ctx })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.close)
	if err := p.renewIdentity(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p
}

// readOrders returns the records of the topic "orders", which has one partition.
func readOrders(t *testing.T, broker *kfake.Cluster) (records []*kgo.Record) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ConsumeTopics("orders"), kgo.FetchMaxWait(50*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for int64(len(records)) < broker.PartitionInfo("orders", 0).HighWatermark && ctx.Err() == nil {
		records = append(records, client.PollFetches(ctx).Records()...)
	}
	return records
}

func expectValues(t *testing.T, broker *kfake.Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, r := range readOrders(t, broker) {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the topic has %q, want %q", got, want)
	}
}

func oneBroker(t *testing.T) *kfake.Cluster {
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	t.Cleanup(broker.Close)
	return broker
}

func send(t *testing.T, p *producer, value string) error {
	return p.produce(t.Context(), []*row{{id: "id", record: kgo.Record{Topic: "orders", Value: []byte(value)}}})[0]
}

// lossyConn loses the answer to a produce request, which the broker has acted on.
type lossyConn struct {
	net.Conn
	toLose   *atomic.Int32
	produced atomic.Bool
}

func (c *lossyConn) Write(request []byte) (int, error) {
	c.produced.Store(request[4] == 0 && request[5] == byte(kmsg.Produce))
	return c.Conn.Write(request)
}

func (c *lossyConn) Read(answer []byte) (int, error) {
	n, err := c.Conn.Read(answer)
	if c.produced.Load() && c.toLose.Add(-1) >= 0 {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return n, err
}

func losing(toLose *atomic.Int32) []kgo.Opt {
	return []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &lossyConn{Conn: conn, toLose: toLose}, nil
	})}
}

func TestABatchWhoseAnswerIsLostIsWrittenOnce(t *testing.T) {
	broker := oneBroker(t)
	var toLose atomic.Int32
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Client: losing(&toLose)})
	for _, value := range []string{"a", "b"} {
		toLose.Store(2)
		if err := send(t, p, value); err != nil {
			t.Fatal(err)
		}
	}
	expectValues(t, broker, "a", "b")
}

// With the same sequence number, the broker would acknowledge "b" as a repeat of "a" and never write it.
func TestABatchInDoubtNeverLendsItsSequenceNumber(t *testing.T) {
	broker := oneBroker(t)
	var toLose atomic.Int32
	toLose.Store(1)
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Client: losing(&toLose)})
	p.closures.length = 0
	broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if toLose.Load() > 0 { // the first try is written
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic: "orders", TopicID: request.(*kmsg.ProduceRequest).Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.UnknownServerError.Code}},
		}}
		return response, nil, true
	})
	for _, value := range []string{"a", "b"} {
		if _, closed := errors.AsType[*closure](send(t, p, value)); !closed {
			t.Fatalf("%q was not set aside", value)
		}
	}
	if !p.identity.isDue() {
		t.Fatal("the identity is not due to be renewed")
	}
	if err := errors.Join(p.renewIdentity(t.Context()), send(t, p, "b")); err != nil {
		t.Fatal(err)
	}
	expectValues(t, broker, "a", "b")
}

func TestALookupDoesNotWaitForABrokerThatHangs(t *testing.T) {
	broker := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"))
	t.Cleanup(broker.Close)
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Client: []kgo.Opt{kgo.RequestTimeoutOverhead(10 * time.Minute)}})
	broker.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, nil, true // the first request is never answered
	})
	if err := send(t, p, "a"); err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsSentOnceTheLeaseMayHaveEnded(t *testing.T) {
	broker := oneBroker(t)
	p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs()})
	term, end := context.WithCancelCause(t.Context())
	defer end(nil)
	held := &lease{length: time.Hour}
	p.underLease = func(ctx context.Context) context.Context { return leasedContext{ctx, held, end} }
	for _, age := range []time.Duration{time.Minute, time.Hour} {
		held.renewedAt.Store(new(time.Now().Add(-age)))
		p.produce(term, []*row{{record: kgo.Record{Topic: "orders", Value: fmt.Append(nil, age)}}})
	}
	if cause := context.Cause(term); !errors.Is(cause, errLeaseLapsed) {
		t.Errorf("the term ended with %v", cause)
	}
	expectValues(t, broker, "1m0s")
}

func TestEveryCodecAndPartitionerWorks(t *testing.T) {
	long := strings.Repeat("kettle ", 1000)
	partitioners := []kgo.Partitioner{
		kgo.RoundRobinPartitioner(), kgo.LeastBackupPartitioner(), kgo.UniformBytesPartitioner(1<<10, true, true, nil), kgo.StickyPartitioner(), nil,
	}
	for i, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		broker := oneBroker(t)
		p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Partitioner: partitioners[i], Client: []kgo.Opt{kgo.ProducerBatchCompression(codec)}})
		if err := send(t, p, long); err != nil {
			t.Fatal(err)
		}
		if r := readOrders(t, broker)[0]; string(r.Value) != long || int(r.Attrs.CompressionType()) != i {
			t.Errorf("codec %d: got %d bytes in codec %d", i, len(r.Value), r.Attrs.CompressionType())
		}
	}
}

func TestABrokerBeforeZstdGetsTheNextCodec(t *testing.T) {
	for want, versions := range map[kgo.CompressionCodecType]*kversion.Versions{kgo.CodecGzip: kversion.V2_0_0(), kgo.CodecZstd: kversion.V2_1_0()} {
		broker := oneBroker(t)
		p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Client: []kgo.Opt{
			kgo.MaxVersions(versions), kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()),
		}})
		if err := send(t, p, strings.Repeat("kettle ", 1000)); err != nil {
			t.Fatal(err)
		}
		if got := kgo.CompressionCodecType(readOrders(t, broker)[0].Attrs.CompressionType()); got != want {
			t.Errorf("got codec %d, want %d", got, want)
		}
	}
}
