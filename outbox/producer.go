package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// producer writes a wave as one batch for each partition, so a partition takes all its rows or none.
//
// It makes its own produce requests. franz-go's producer takes a shared producer id only with
// transactions, and cannot give up on one partition while it goes on safely with the others.
type producer struct {
	config *RelayConfig
	client *kgo.Client
	abort  context.CancelFunc
	// underLease wraps the context of each request that a relay may make only while it holds the lease.
	underLease func(context.Context) context.Context

	transactionalID string
	identity        identity
	brokers         []kmsg.MetadataResponseBroker
	topics          map[string]*topic
	closures        closures
	throttles       *throttles
	// beforeZstd is set for brokers that would refuse a batch in that codec.
	beforeZstd bool
}

// parcel is a wave's rows for one partition.
type parcel struct {
	to     partitionName
	rows   []*row
	places []int // of the rows in their wave
	madeAt time.Time

	result       error // of the latest try
	answered     bool  // the result is the leader's word, or the brokers' that there is no leader
	maybeWritten bool  // some try failed in a way that leaves it open
}

const retryWait = 100 * time.Millisecond

var (
	// These are nobody's fault for long: someone creates the topic or grants the right.
	topicFaults = []error{kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.TopicAuthorizationFailed}
	// These concern the relay and not one partition. They end the term, and the next has a new identity.
	relayFaults = []error{
		kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidProducerIDMapping, kerr.InvalidTxnState, kerr.ClusterAuthorizationFailed,
	}
	fencedFaults = []error{kerr.InvalidProducerEpoch, kerr.ProducerFenced}
	// A broker gives these before it writes anything.
	unwrittenFaults = slices.Concat(recordFaults, topicFaults, []error{kerr.InvalidTimestamp, kerr.NotEnoughReplicas})
)

func newProducer(config *RelayConfig, outboxName string, underLease func(context.Context) context.Context) (*producer, error) {
	life, abort := context.WithCancel(context.Background())
	throttled := &throttles{until: map[int32]time.Time{}}
	// The client puts its own acks into every produce request.
	ours := []kgo.Opt{kgo.WithContext(life), kgo.SeedBrokers(config.Brokers...), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.WithHooks(throttled)}
	client, err := kgo.NewClient(slices.Concat(config.Client, ours)...)
	if err != nil {
		abort()
		return nil, err
	}
	return &producer{
		config: config, client: client, abort: abort, underLease: underLease, transactionalID: config.TransactionalIDPrefix + outboxName,
		topics: map[string]*topic{}, closures: closures{length: config.recheck(), byTopic: map[string]map[int32]*closure{}}, throttles: throttled,
	}, nil
}

// produce returns each row's result: nil, a *closure, one of recordFaults, or an error that must end the term.
func (p *producer) produce(ctx context.Context, wave []*row) []error {
	ctx, cancel := context.WithTimeout(ctx, p.config.SendTimeout)
	defer cancel()
	results := make([]error, len(wave))
	parcels, err := p.pack(ctx, wave, results)
	if err != nil {
		return slices.Repeat([]error{err}, len(wave))
	}
	p.deliver(ctx, parcels)
	for _, parcel := range parcels {
		for _, place := range parcel.places {
			results[place] = parcel.result
		}
	}
	return results
}

// pack sorts a wave's rows into parcels. It gives a result to each row that cannot be sent now.
func (p *producer) pack(ctx context.Context, wave []*row, results []error) (parcels []*parcel, err error) {
	closedTopics, placers, err := p.openTopics(ctx, wave)
	if err != nil {
		return nil, err
	}
	byPartition := map[partitionName]*parcel{}
	for i, r := range wave {
		to := partitionName{topic: r.record.Topic}
		if results[i] = closedTopics[to.topic]; results[i] != nil {
			continue
		}
		if to.index, err = placers[to.topic].place(&r.record); err != nil {
			return nil, err
		}
		if byPartition[to] == nil {
			byPartition[to] = &parcel{to: to, madeAt: time.Now()}
			parcels = append(parcels, byPartition[to])
		}
		parcel := byPartition[to]
		parcel.rows = append(parcel.rows, r)
		parcel.places = append(parcel.places, i)
	}
	return parcels, nil
}

// openTopics returns, for each of a wave's topics, either why it takes nothing or a placer.
func (p *producer) openTopics(ctx context.Context, wave []*row) (closed map[string]error, placers map[string]*placer, err error) {
	closed = map[string]error{}
	var open []string
	seen := map[string]bool{}
	for _, r := range wave {
		name := r.record.Topic
		if seen[name] {
			continue
		}
		seen[name] = true
		if closure := p.closures.current(partitionName{name, wholeTopic}); closure != nil {
			closed[name] = closure
		} else {
			open = append(open, name)
		}
	}
	faults, err := p.findTopics(ctx, open)
	if err != nil {
		return nil, nil, err
	}
	placers = map[string]*placer{}
	for _, name := range open {
		switch fault := faults[name]; {
		case fault == nil:
			placers[name] = p.newPlacer(name)
		case isAny(fault, recordFaults):
			closed[name] = fault
		default:
			closed[name] = p.closures.close(partitionName{name, wholeTopic}, fault)
		}
	}
	return closed, placers, nil
}

// deliver tries each parcel until it has a final result.
func (p *producer) deliver(ctx context.Context, parcels []*parcel) {
	var pending []*parcel
	for _, parcel := range parcels {
		if closed := cmp.Or(p.closures.current(parcel.to), p.identity.inDoubt[parcel.to]); closed != nil {
			parcel.result = closed
		} else {
			pending = append(pending, parcel)
		}
	}
	for len(pending) > 0 {
		p.tryAll(ctx, pending)
		pending = slices.DeleteFunc(pending, p.conclude)
		if len(pending) == 0 {
			return
		}
		if err := p.prepareRetry(ctx, pending); err != nil {
			for _, parcel := range pending {
				// The parcel's own error is only quoted, so that it is not taken for the record's fault.
				parcel.result = fmt.Errorf("%w; the last try gave: %s", err, parcel.result.Error())
			}
			return
		}
	}
}

// prepareRetry waits a moment, and learns the partitions' new leaders.
func (p *producer) prepareRetry(ctx context.Context, pending []*parcel) error {
	if !sqlbox.Sleep(ctx, retryWait) {
		return fmt.Errorf("no broker took it within %v: check the topic's leaders and replicas", p.config.SendTimeout)
	}
	var names []string
	for _, parcel := range pending {
		p.topics[parcel.to.topic].seenAt = time.Time{}
		names = append(names, parcel.to.topic)
	}
	slices.Sort(names)
	// A topic that has gone keeps its old leaders, and they then refuse its parcels.
	_, err := p.findTopics(ctx, slices.Compact(names))
	return err
}

// conclude acts on a parcel's latest result, and reports whether that is final.
func (p *producer) conclude(parcel *parcel) (final bool) {
	err := parcel.result
	outOfPatience := p.closures.failedLast(parcel.to) || time.Since(parcel.madeAt) >= p.config.patience()
	switch {
	case err == nil:
		next := int64(p.identity.sequences[parcel.to]) + int64(len(parcel.rows))
		p.identity.sequences[parcel.to] = int32(next & math.MaxInt32) // Kafka's sequences wrap to 0
		p.closures.forget(parcel.to)
		return true
	case errors.Is(err, errCutOff):
		parcel.result = p.closures.close(parcel.to, err)
	case !parcel.answered: // the fault may be this relay's own connection
		return false
	case isAny(err, fencedFaults):
		parcel.result = fmt.Errorf("this relay is fenced: its lease has passed to another relay, or a copy of the database has a relay too: %w", err)
	case isAny(err, relayFaults), isAny(err, recordFaults):
	case kerr.IsRetriable(err) && !outOfPatience:
		return false
	case isAny(err, topicFaults):
		parcel.result = p.closures.close(partitionName{parcel.to.topic, wholeTopic}, err)
	default:
		parcel.result = p.closures.close(parcel.to, err)
	}
	if parcel.maybeWritten {
		p.identity.inDoubt[parcel.to] = &closure{reason: fmt.Sprintf("partition %d: %v", parcel.to.index, err)}
	}
	return true
}

func (p *producer) close() {
	p.abort() // or Close could wait on a broker that is gone
	p.client.Close()
}
