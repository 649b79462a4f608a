package dlt

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Latest finds the newest of the dead letters that it is given. It keeps only their places, as each can be very large.
type Latest struct {
	Keep   int
	places []place
}

type place struct {
	time      time.Time
	partition int32
	offset    int64
}

// Add offers a dead letter.
func (n *Latest) Add(l *Letter) {
	n.places = append(n.places, place{l.Timestamp, l.Partition, l.Offset})
	if len(n.places) >= 2*n.Keep {
		n.dropOldest()
	}
}

func (n *Latest) dropOldest() {
	slices.SortFunc(n.places, func(a, b place) int {
		return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	})
	n.places = slices.Delete(n.places, 0, max(0, len(n.places)-n.Keep))
}

// Each reads them again, the oldest first. It passes over one that retention has removed meanwhile.
func (n *Latest) Each(ctx context.Context, t *Topic, visit func(*Letter) error) error {
	n.dropOldest()
	letters := lookup{cluster: t.cluster}
	for _, p := range n.places {
		record, err := letters.at(ctx, t.log, p.partition, p.offset)
		if err != nil {
			return err
		}
		if record == nil {
			continue
		}
		l := Letter{Settled: t.ledger.At(p.partition, p.offset)}
		l.describe(record)
		if err := visit(&l); err != nil {
			return err
		}
	}
	return nil
}
