package keepup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// maxTransactionBytes keeps transactions short. Each one that fails halves it, so that a slow broker still sees some through.
const maxTransactionBytes = 4 << 20

// share is one partition's part in a transaction: a commit, and the product of every record from the last commit up to it.
type share struct {
	draft
	products []*product
}

// sendTransaction is sendCommit for Transform routes.
func (c *Consumer) sendTransaction(ctx context.Context, partitions []*partition) (map[TopicPartition]int64, error) {
	saved, err := c.transact(ctx, partitions)
	if err != nil && !errors.Is(err, errNothingToCommit) {
		err = c.transactor.explain(err)
		c.recordFailure(partitions, err)
	}
	return saved, err
}

// transact tries again for as long as it learns of outputs that Kafka refuses.
func (c *Consumer) transact(ctx context.Context, partitions []*partition) (map[TopicPartition]int64, error) {
	x, now := c.transactor, c.clock.now()
	var ceilings map[*ownership]int64 // nil on the first try
	for {
		if err := x.open(ctx); err != nil {
			return nil, err
		}
		if err := c.rewindStale(ctx, partitions); err != nil {
			return nil, err
		}
		shares := c.draftShares(partitions, ceilings, now)
		if len(shares) == 0 {
			return nil, errNothingToCommit
		}
		refusals, err := x.write(ctx, shares)
		if err == nil && len(refusals) == 0 {
			return c.endTransaction(ctx, shares)
		}
		x.close()
		c.answerRefusals(ctx, refusals)
		if err != nil {
			x.budget /= 2
			return nil, err
		}
		// The next try takes nothing new, which might be refused in its turn for ever.
		ceilings = map[*ownership]int64{}
		for _, s := range shares {
			ceilings[s.ownership] = s.note.Offset
		}
	}
}

func (c *Consumer) draftShares(partitions []*partition, ceilings map[*ownership]int64, now sched.Time) (shares []share) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var waiting int64
	for _, p := range partitions {
		waiting += min(1, int64(len(p.Due())))
	}
	for _, p := range partitions {
		ceiling, tried := ceilings[p.ownership]
		if !p.Owned() || p.Fetched() < 0 || p.ownership.stale || ceilings != nil && !tried {
			continue
		}
		note := wire.Note{Offset: p.Watermark(), Blocked: p.Blocked()}
		if tried {
			note.Offset = min(note.Offset, ceiling)
		}
		var s share
		room := c.transactor.budget / max(1, waiting)
		p.ownership.refused = nil
		for _, output := range p.Due() {
			made := output.Value.(*product)
			if made.retryAt > now {
				note.Blocked = made.blocked()
				p.ownership.refused = note.Blocked
			}
			if room < 0 {
				signal(p.route.committer.soon)
			}
			if made.retryAt > now || room < 0 || output.Offset >= note.Offset {
				note.Offset = min(note.Offset, output.Offset)
				break
			}
			s.products, room = append(s.products, made), room-made.recordBytes()
		}
		if s.draft = c.draftOf(p, note); s.due || len(s.products) > 0 {
			shares = append(shares, s)
		}
	}
	return longestWaitingLocked(shares)
}

// longestWaitingLocked keeps as many shares as one commit may hold. The next transaction takes the rest.
func longestWaitingLocked(shares []share) []share {
	if len(shares) == 0 {
		return nil
	}
	m := shares[0].partition.route.committer
	n := m.size.partitions(len(shares))
	if n < len(shares) {
		slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(a.ownership.saved.at, b.ownership.saved.at) })
		signal(m.soon)
	}
	return shares[:n]
}

// recordFailure shows an error in Health until each partition's next commit, which it makes due.
func (c *Consumer) recordFailure(partitions []*partition, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range partitions {
		if p.Owned() {
			p.ownership.commitErr, p.ownership.saved.written = err, false
		}
	}
}
