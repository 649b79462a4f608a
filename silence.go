package keepup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// The client retries most fetch trouble without a word, so a stalled partition looks
// the same as an idle one. These checks tell them apart.

const silenceCheckInterval = 5 * time.Second

var (
	errLeaderSilent = errors.New("its leader does not answer, or it has none")
	errNotArriving  = errors.New("records are waiting in the broker and none arrives")
)

// topicGoneError ends Run: a client never reads a second topic of the same name.
type topicGoneError struct{ topic string }

func (e *topicGoneError) Error() string {
	return fmt.Sprintf("topic %q was deleted: once it exists again, start a new Consumer", e.topic)
}

func (c *Consumer) watchSilence(ctx context.Context) {
	ticker := time.NewTicker(silenceCheckInterval)
	defer ticker.Stop()
	assignmentChecked := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// Left to itself, the group's leader looks for added partitions every five minutes. Only its
			// client knows which topics to look at, as other members may have routes that it lacks.
			c.client.ForceMetadataRefresh()
			if !assignmentChecked {
				assignmentChecked = c.claimUnassigned(ctx)
			}
			c.resumeUnchecked(ctx)
			c.checkPartitions(ctx)
			c.checkTopics(ctx)
		}
	}
}

// checkPartitions asks after the partitions that have had room and no records since the last check.
func (c *Consumer) checkPartitions(ctx context.Context) {
	silent := map[TopicPartition]*ownership{}
	c.mu.Lock()
	for _, p := range c.partitions {
		if !p.Owned() {
			continue
		}
		if o := p.ownership; p.Hungry() && !o.heard {
			silent[p.name] = o
		} else {
			o.heard, o.knownEnd = false, 0
		}
	}
	c.mu.Unlock()
	if len(silent) == 0 {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	ends := listOffsets(bounded, c.client, silent, lastStable)

	var events []ErrorEvent
	c.mu.Lock()
	for name, o := range silent {
		p := c.partitionOf(name.Topic, name.Partition)
		if ctx.Err() != nil || !p.holds(o) || o.heard {
			continue
		}
		end, answered := ends[name]
		switch {
		case !answered:
			o.fetchErr = errLeaderSilent
		case p.Fetched() >= 0 && o.knownEnd > p.Fetched():
			o.fetchErr = cmp.Or(o.fetchErr, errNotArriving)
		case end <= p.Fetched():
			o.fetchErr = nil
		}
		if o.knownEnd = end; o.fetchErr != nil {
			events = append(events, ErrorEvent{TopicPartition: name, Err: fmt.Errorf("consume: %w", o.fetchErr)})
		}
	}
	c.mu.Unlock()
	notify(c, func(o *Observer) func(ErrorEvent) { return o.OnError }, events...)
}

func (c *Consumer) checkTopics(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, silenceCheckInterval)
	defer cancel()
	for _, r := range c.routes {
		topic, err := awaitTopic(ctx, c.client, r.Topic, settleTime)
		var none [16]byte // an upgrade of old brokers gives topics their first id
		if errors.Is(err, errNoSuchTopic) || err == nil && topic.TopicID != r.topicID && r.topicID != none && topic.TopicID != none {
			c.mu.Lock()
			for _, p := range r.partitions {
				c.disown(p) // its offsets must not be committed to a new topic of that name
			}
			c.mu.Unlock()
			c.fail(&topicGoneError{r.Topic})
		}
	}
}
