package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	errCutOff   = errors.New("its leader cannot be reached, though other brokers can")
	errNoAnswer = errors.New("the broker's answer left the partition out")
)

// firstProduceByID is the version of the produce request that names topics by their ids.
const firstProduceByID = 13

// tryAll makes one request to each leader, all at once, and gives every parcel a result.
func (p *producer) tryAll(ctx context.Context, parcels []*parcel) {
	byLeader := map[int32][]*parcel{}
	for _, parcel := range parcels {
		leaders := p.topics[parcel.to.topic].leaders
		if index := int(parcel.to.index); index < len(leaders) && leaders[index] != noLeader {
			byLeader[leaders[index]] = append(byLeader[leaders[index]], parcel)
		} else {
			parcel.result = kerr.LeaderNotAvailable
			parcel.answered = true
		}
	}
	var requests sync.WaitGroup
	for leader, parcels := range byLeader {
		requests.Go(func() { p.try(ctx, leader, parcels) })
	}
	requests.Wait()
}

// try runs beside the tries of other leaders, so it changes nothing but its own parcels.
func (p *producer) try(ctx context.Context, leader int32, parcels []*parcel) {
	patience := time.Until(parcels[0].madeAt.Add(p.config.patience()))
	if slices.ContainsFunc(parcels, func(parcel *parcel) bool { return p.closures.failedLast(parcel.to) }) {
		patience = 0
	}
	// Once the patience is spent, the leader is probed beside the request, which might otherwise hang for long.
	requesting, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	brokers := p.brokers // the probe can outlive this call
	probed := make(chan struct{})
	probe := time.AfterFunc(patience, func() {
		defer close(probed)
		if p.isCutOff(requesting, leader, brokers) {
			abandon(errCutOff)
		}
	})
	response, err := p.client.Broker(int(leader)).Request(p.underLease(requesting), p.requestFor(parcels))
	if err == nil {
		probe.Stop()
		p.readAnswers(response.(*kmsg.ProduceResponse), parcels)
		return
	}
	if patience <= 0 || !probe.Stop() {
		<-probed
	}
	if errors.Is(context.Cause(requesting), errCutOff) {
		err = fmt.Errorf("%w (broker %d)", errCutOff, leader)
	}
	for _, parcel := range parcels {
		parcel.result = err
		parcel.answered = false
		parcel.maybeWritten = true
	}
}

func (p *producer) requestFor(parcels []*parcel) *kmsg.ProduceRequest {
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1
	request.TimeoutMillis = int32(p.client.OptValue(kgo.ProduceRequestTimeout).(time.Duration).Milliseconds())
	places := map[string]int{}
	for _, parcel := range parcels {
		name := parcel.to.topic
		id := p.topics[name].id
		if _, listed := places[name]; !listed {
			places[name] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, TopicID: id})
		}
		topic := &request.Topics[places[name]]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: parcel.to.index, Records: p.encode(parcel, id)})
	}
	return request
}

func (p *producer) readAnswers(response *kmsg.ProduceResponse, parcels []*parcel) {
	names := map[[16]byte]string{}
	for _, parcel := range parcels {
		names[p.topics[parcel.to.topic].id] = parcel.to.topic
	}
	codes := map[partitionName]int16{}
	for _, topic := range response.Topics {
		name := topic.Topic
		if response.Version >= firstProduceByID {
			name = names[topic.TopicID]
		}
		for _, partition := range topic.Partitions {
			codes[partitionName{name, partition.Partition}] = partition.ErrorCode
		}
	}
	for _, parcel := range parcels {
		var code int16
		code, parcel.answered = codes[parcel.to]
		switch {
		case !parcel.answered:
			parcel.result = errNoAnswer
		case code == kerr.DuplicateSequenceNumber.Code: // an earlier try was written
			parcel.result = nil
		default:
			parcel.result = kerr.ErrorForCode(code)
		}
		if parcel.result != nil && !isAny(parcel.result, unwrittenFaults) {
			parcel.maybeWritten = true
		}
	}
}

// firstAskTimeout doubles with each try, so a cluster that is merely slow still gets to answer.
const firstAskTimeout = time.Second

// ask makes a request for which the client picks the broker. The client takes the brokers in turn,
// and would wait ten seconds for one that hangs, so each try is cut short and the next goes to another.
func (p *producer) ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	for timeout := firstAskTimeout; ; timeout *= 2 {
		try, cancel := context.WithTimeout(ctx, timeout)
		response, err := p.client.Request(p.underLease(try), request)
		timedOut := try.Err() != nil
		cancel()
		if err == nil || !timedOut || ctx.Err() != nil {
			return response, err
		}
	}
}

// isCutOff reports whether a leader is silent while some other broker answers. When none does, another relay may be better connected.
func (p *producer) isCutOff(ctx context.Context, leader int32, brokers []kmsg.MetadataResponseBroker) bool {
	began := time.Now()
	probing, cancel := context.WithTimeout(ctx, max(p.config.patience(), firstAskTimeout))
	defer cancel()
	answers := func(node int32) bool {
		_, err := p.client.Broker(int(node)).Request(probing, kmsg.NewPtrApiVersionsRequest())
		return err == nil
	}
	otherAnswered := make(chan bool, len(brokers))
	for _, broker := range brokers {
		go func() { otherAnswered <- broker.NodeID != leader && answers(broker.NodeID) }()
	}
	// A leader that was not given its full time to answer is not to blame.
	if answers(leader) || ctx.Err() != nil || p.throttles.since(leader, began) {
		return false
	}
	for range brokers {
		if <-otherAnswered {
			return true
		}
	}
	return false
}
