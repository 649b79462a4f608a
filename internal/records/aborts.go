package records

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// aborts follows which producers are inside an aborted transaction as a scan moves on.
type aborts struct {
	ahead  []abortedTransaction // by first offset
	inside map[int64]bool
}

func newAborts(listed []abortedTransaction) *aborts {
	byFirstOffset := func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }
	return &aborts{ahead: slices.SortedFunc(slices.Values(listed), byFirstOffset), inside: map[int64]bool{}}
}

// hide reports whether a batch is a marker or was aborted. It must see every batch, in order.
func (a *aborts) hide(batch *kmsg.RecordBatch, lastOffset int64) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= lastOffset {
		a.inside[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if batch.Attributes&control != 0 {
		delete(a.inside, batch.ProducerID)
		return true
	}
	return batch.Attributes&transactional != 0 && a.inside[batch.ProducerID]
}
