package keepup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/sched"
)

const (
	commitTimeout = 10 * time.Second
	commitPause   = 100 * time.Millisecond // between tries of a last commit
	// lastTransactionTries is low because each may leave aborted records, and giving up only repeats work.
	lastTransactionTries = 5
)

var errNothingToCommit = errors.New("nothing to commit")

// committer saves the progress of some routes. Transform routes have their own, so that neither kind waits for the other.
type committer struct {
	transactional bool
	send          func(ctx context.Context, partitions []*partition) (map[TopicPartition]int64, error)
	interval      time.Duration
	timeout       time.Duration // of a commit that is not the last
	soon          chan struct{}

	turn chan struct{} // held through a commit, so that none overtakes another
	size commitSize
}

func (c *Consumer) committerFor(r Route) *committer {
	for _, m := range c.committers {
		if m.transactional == r.Handler.transform {
			return m
		}
	}
	m := &committer{
		transactional: r.Handler.transform, send: c.sendCommit, interval: cmp.Or(c.config.CommitInterval, time.Second), timeout: commitTimeout,
		soon: make(chan struct{}, 1), turn: make(chan struct{}, 1), size: newCommitSize(),
	}
	if m.transactional {
		m.send, m.interval, c.transactor = c.sendTransaction, cmp.Or(c.config.CommitInterval, 100*time.Millisecond), newTransactor(c.config)
	}
	c.committers = append(c.committers, m)
	return m
}

func (m *committer) among(partitions []*partition) []*partition {
	return slices.DeleteFunc(slices.Clone(partitions), func(p *partition) bool { return p.route.committer != m })
}

func (c *Consumer) commitSoon() {
	for _, m := range c.committers {
		signal(m.soon)
	}
}

func (c *Consumer) commitLoop(ctx context.Context, m *committer) {
	ticker := time.NewTicker(m.interval)
	defer ticker.Stop()
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.soon:
		}
		if err := c.commitAll(ctx, m); err == nil || !m.transactional {
			failures = 0
			continue
		}
		select { // each try writes the output again
		case <-ctx.Done():
		case <-time.After(sched.Backoff{First: commitPause / 4, Max: 2 * time.Second}.After(failures)):
			failures++
		}
	}
}

func (c *Consumer) commitAll(ctx context.Context, m *committer) error {
	c.mu.Lock()
	partitions := m.among(c.partitions)
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	if err := c.commit(ctx, m, partitions); !errors.Is(err, errNothingToCommit) {
		return err
	}
	return nil
}

// commitLast is a partition's last chance, so it outlasts a rebalance or a coordinator's move.
func (c *Consumer) commitLast(partitions []*partition) {
	ctx, cancel := context.WithTimeout(c.commits, commitTimeout)
	defer cancel()
	var committing sync.WaitGroup
	for _, m := range c.committers {
		if own := m.among(partitions); len(own) > 0 {
			committing.Go(func() { c.commitToTheEnd(ctx, m, own) })
		}
	}
	committing.Wait()
}

func (c *Consumer) commitToTheEnd(ctx context.Context, m *committer, partitions []*partition) {
	for failures := 0; ctx.Err() == nil; {
		err := c.commit(ctx, m, partitions)
		switch {
		case errors.Is(err, errNothingToCommit):
			return
		case m.transactional && err == nil: // more may be due than one transaction holds
			continue
		case m.transactional:
			if failures++; failures == lastTransactionTries {
				return
			}
		case !kerr.IsRetriable(err) && !isRebalancing(err):
			return
		}
		time.Sleep(commitPause)
	}
}

// commit saves the progress of those partitions that are owned and have news.
func (c *Consumer) commit(ctx context.Context, m *committer, partitions []*partition) error {
	started := time.Now()
	var sent map[TopicPartition]int64
	var err error
	select {
	case <-ctx.Done():
		err = fmt.Errorf("an earlier commit has not ended: %w", ctx.Err())
	case m.turn <- struct{}{}:
		_, generation := c.client.GroupMetadata()
		m.size.expire(generation)
		sent, err = m.send(ctx, partitions)
		for errors.Is(err, kerr.OffsetMetadataTooLarge) && m.size.metadataBytes > 0 {
			m.size.metadataBytes /= 2 // this broker allows less than the default
			sent, err = m.send(ctx, partitions)
		}
		<-m.turn
	}
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	if !isAny(err, errNothingToCommit, context.Canceled) {
		notify(c, func(o *Observer) func(CommitEvent) { return o.OnCommit }, CommitEvent{Offsets: sent, Duration: time.Since(started), Err: err})
	}
	return err
}
