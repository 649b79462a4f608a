package outbox

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// producer writes waves of records so that when one fails, the later ones of its partition fail too.
// franz-go promises that only for records that it holds already, so a wave is
// buffered whole before it is flushed, and no broker's answer is read meanwhile.
type producer struct {
	client   *kgo.Client
	abort    context.CancelFunc
	timeout  time.Duration
	topicIDs map[string][16]byte

	buffering sync.RWMutex
}

// clientBatchBytes leaves it to the broker to refuse a record. The client would refuse it alone, and send the next.
const clientBatchBytes = 90 << 20

func newProducer(config *RelayConfig) (*producer, error) {
	life, abort := context.WithCancel(context.Background())
	p := &producer{abort: abort, timeout: config.SendTimeout, topicIDs: map[string][16]byte{}}
	defaults := []kgo.Opt{kgo.MetadataMinAge(100 * time.Millisecond), kgo.UnknownTopicRetries(2)}
	ours := []kgo.Opt{
		kgo.WithContext(life), kgo.SeedBrokers(config.Brokers...), kgo.WithHooks(p),
		kgo.RecordPartitioner(partitionerByTopic{config.TopicPartitioners, config.Partitioner}),
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ManualFlushing(), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(clientBatchBytes), kgo.MaxBufferedRecords(2 * roundRows), kgo.MaxBufferedBytes(1 << 30),
		// Only the wave's context gives up on a record, and so on all of them at once.
		kgo.RecordRetries(math.MaxInt32), kgo.RecordDeliveryTimeout(0), kgo.AllowIdempotentProduceCancellation(),
	}
	var err error
	if p.client, err = kgo.NewClient(slices.Concat(defaults, config.Client, ours)...); err != nil {
		abort()
		return nil, err
	}
	return p, nil
}

// OnBrokerRead is called before an answer is acted on.
func (p *producer) OnBrokerRead(kgo.BrokerMetadata, int16, int, time.Duration, time.Duration, error) {
	p.buffering.RLock()
	defer p.buffering.RUnlock()
}

// produce returns each row's result. After a time-out the producer must be closed.
func (p *producer) produce(ctx context.Context, wave []*row) []error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	faults, err := p.findTopicIDs(ctx, wave)
	if err != nil {
		return slices.Repeat([]error{fmt.Errorf("no broker answered: check Brokers and Client: %w", err)}, len(wave))
	}
	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(wave))
	p.buffering.Lock()
	for i, r := range wave {
		if fault := faults[r.record.Topic]; fault != nil {
			answers <- answer{i, fault}
			continue
		}
		p.client.Produce(ctx, r.stamped(p.topicIDs[r.record.Topic]), func(_ *kgo.Record, err error) { answers <- answer{i, err} })
	}
	p.buffering.Unlock()
	_ = p.client.Flush(ctx) // it fails only when ctx ends, which leaves records unanswered

	silence := fmt.Errorf("no broker took it within %v: check the topic's leaders and replicas", p.timeout)
	results := slices.Repeat([]error{silence}, len(wave))
	for range wave {
		var a answer
		select {
		case a = <-answers:
		default:
			select {
			case a = <-answers:
			case <-ctx.Done():
				return results
			}
		}
		results[a.index] = a.err
	}
	return results
}

// forget has the client look a topic up afresh, so that one which is made again is found.
func (p *producer) forget(topic string) {
	delete(p.topicIDs, topic)
	p.client.PurgeTopicsFromProducing(topic)
}

func (p *producer) close() {
	p.abort() // or Close could wait on a broker that is gone
	p.client.Close()
}
