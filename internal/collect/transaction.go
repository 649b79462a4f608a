package collect

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// openTransaction is what holds one last stable offset back.
type openTransaction struct {
	lastStable int64
	found      *lag.Transaction
	settled    bool // there is no more to learn
	due        time.Time
}

// heldBack reports whether the last stable offset has stood below the end for this sweep and the one before.
func (l *partitionLog) heldBack() bool {
	before := l.memory.bounds
	return l.bounds != nil && before != nil && before.LastStable < before.End &&
		l.bounds.LastStable == before.LastStable && l.bounds.LastStable < l.bounds.End
}

func (l *partitionLog) transaction() *lag.Transaction {
	if !l.heldBack() {
		return nil
	}
	return l.memory.transaction.found
}

func (s *sweep) loadTransactions(ctx context.Context) {
	var unnamed []*partitionLog
	for _, l := range filter(s.sorted, (*partitionLog).heldBack) {
		t := &l.memory.transaction
		if t.lastStable != l.bounds.LastStable {
			*t = openTransaction{lastStable: l.bounds.LastStable}
		}
		if !t.settled && !s.time.Before(t.due) && !s.deniedRead(l.topic) {
			t.due = s.time.Add(retryDetailAfter)
			unnamed = append(unnamed, l)
		}
	}
	eachBroker(unnamed, leaderOf, func(broker int32, logs []*partitionLog) { s.describeProducers(ctx, broker, logs) })

	unnamed = filter(unnamed, func(l *partitionLog) bool { return l.memory.transaction.found != nil })
	if len(unnamed) == 0 {
		return
	}
	ids, complete := s.transactionalIDs(ctx, unnamed)
	for _, l := range unnamed {
		t := &l.memory.transaction
		// Earlier snapshots share the old value.
		t.found = &lag.Transaction{ProducerID: t.found.ProducerID, ID: ids[t.found.ProducerID]}
		t.settled = complete || t.found.ID != ""
	}
}

func (s *sweep) describeProducers(ctx context.Context, broker int32, logs []*partitionLog) {
	request := kmsg.NewPtrDescribeProducersRequest()
	for run := range byTopic(logs) {
		t := kmsg.DescribeProducersRequestTopic{Topic: run[0].topic}
		for _, l := range run {
			t.Partitions = append(t.Partitions, l.partition)
		}
		request.Topics = append(request.Topics, t)
	}
	response, err := ask[*kmsg.DescribeProducersResponse](ctx, s, broker, aside{request})
	if err != nil {
		return
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			s.noteDenial(t.Topic, kerr.ErrorForCode(p.ErrorCode))
			l := findLog(logs, topicPartition{t.Topic, p.Partition})
			for _, producer := range p.ActiveProducers {
				// It starts below the last stable offset if retention has taken its first records.
				if start := producer.CurrentTxnStartOffset; l != nil && start >= 0 && start <= l.bounds.LastStable {
					l.memory.transaction.found = &lag.Transaction{ProducerID: producer.ProducerID}
				}
			}
		}
	}
}

// transactionalIDs asks every broker, as any may be the coordinator. A denied id is left out in silence.
func (s *sweep) transactionalIDs(ctx context.Context, logs []*partitionLog) (ids map[int64]string, complete bool) {
	var producers []int64
	for _, l := range logs {
		producers = append(producers, l.memory.transaction.found.ProducerID)
	}
	responses := make([]*kmsg.ListTransactionsResponse, len(s.brokers))
	var asking sync.WaitGroup
	for i, broker := range s.brokers {
		asking.Go(func() {
			request := kmsg.NewPtrListTransactionsRequest()
			request.ProducerIDFilters = producers
			responses[i], _ = ask[*kmsg.ListTransactionsResponse](ctx, s, broker, aside{request}) // nil tells enough
		})
	}
	asking.Wait()
	ids, complete = map[int64]string{}, true
	for _, response := range responses {
		if response == nil || response.ErrorCode != 0 {
			complete = false
			continue
		}
		for _, state := range response.TransactionStates {
			ids[state.ProducerID] = state.TransactionalID
		}
	}
	return ids, complete
}
