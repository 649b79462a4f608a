package keepup

import (
	"context"
	"slices"
	"sync"
	"time"
)

// satedPollInterval is how often a consumer with no room polls all the same, to hear of errors.
const satedPollInterval = time.Second

// poller is the state of the goroutine that moves records from the client to the scheduler.
type poller struct {
	polling sync.Mutex // held from before a poll until its records are buffered
	gate    sync.Mutex // held by whoever waits for polling, so that the poller cannot take it straight back

	// Under Consumer.mu.
	cancel context.CancelFunc
	sated  bool // it is waiting for a partition to get hungry

	decoded    decodedBytes
	detachedAt int64
	sizer      fetchSizer
}

// interrupt makes the poller look again at what to fetch.
func (p *poller) interrupt() {
	if p.sated = false; p.cancel != nil {
		p.cancel()
		p.cancel = nil
	}
}

// betweenPolls runs change under mu, at a moment when the poller holds no records.
func (c *Consumer) betweenPolls(change func()) {
	c.holdingPoller(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		change()
	})
}

func (c *Consumer) holdingPoller(change func()) {
	c.poller.gate.Lock()
	defer c.poller.gate.Unlock()
	c.mu.Lock()
	c.poller.interrupt()
	c.mu.Unlock()
	c.poller.polling.Lock()
	defer c.poller.polling.Unlock()
	change()
}

func (c *Consumer) pollLoop(ctx context.Context) {
	c.poller.sizer = newFetchSizer(c.client)
	for ctx.Err() == nil {
		c.pollOnce(ctx)
	}
}

func (c *Consumer) pollOnce(ctx context.Context) {
	poll, cancel := context.WithCancel(ctx)
	defer cancel()
	c.poller.gate.Lock()
	c.poller.polling.Lock()
	defer c.poller.polling.Unlock()
	c.mu.Lock()
	// Not polling costs nothing, while pausing throws away what the client has fetched. So that comes first.
	sated := slices.ContainsFunc(c.partitions, (*partition).Owned) && !slices.ContainsFunc(c.partitions, (*partition).Hungry)
	c.poller.cancel, c.poller.sated = cancel, sated
	c.mu.Unlock()
	c.poller.gate.Unlock()
	if sated {
		select {
		case <-poll.Done():
			return
		case <-time.After(satedPollInterval):
		}
	}
	c.updatePauses()
	c.receive(c.client.PollFetches(poll))
}

func (c *Consumer) updatePauses() {
	pause, resume := map[string][]int32{}, map[string][]int32{}
	c.mu.Lock()
	for _, p := range c.partitions {
		paused := p.wantsPause()
		if paused && !p.fetchPaused {
			pause[p.name.Topic] = append(pause[p.name.Topic], p.name.Partition)
		} else if !paused && p.fetchPaused {
			resume[p.name.Topic] = append(resume[p.name.Topic], p.name.Partition)
		}
		p.fetchPaused = paused
	}
	c.mu.Unlock()
	if len(pause) > 0 {
		c.client.PauseFetchPartitions(pause)
	}
	if len(resume) > 0 {
		c.client.ResumeFetchPartitions(resume)
	}
}
