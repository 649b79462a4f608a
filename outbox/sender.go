package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// waveBytes keeps each partition's part of a wave in one batch that a broker with default limits takes.
const waveBytes = 512 << 10

var (
	// A broker gives these for a whole batch, though the fault may be one record's.
	recordFaults = []error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.CorruptMessage, kerr.InvalidTopicException}
	// These are nobody's fault for long: someone creates the topic or grants the right.
	topicFaults = []error{kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.TopicAuthorizationFailed}
)

func isAny(err error, kinds []error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// sender decides each row's fate. No row reaches Kafka unless the earlier rows of its lane have.
type sender struct {
	producer *producer
	// known topics have taken a record. Until then the client partitions records in the
	// background, where one could fail before the next is behind it, so a wave has one row a lane.
	known map[string]bool
	// closed topics refuse everything, and are not asked again for a while, as that takes long.
	closed    map[string]closure
	closedFor time.Duration
}

type closure struct {
	cause error
	at    time.Time
}

func newSender(producer *producer, closedFor time.Duration) *sender {
	return &sender{producer, map[string]bool{}, map[string]closure{}, closedFor}
}

// closure returns why a topic is closed, if it is.
func (s *sender) closure(topic string) error {
	if c, closed := s.closed[topic]; closed && time.Since(c.at) < s.closedFor {
		return c.cause
	}
	return nil
}

// send gives every row a fate, unless it returns an error.
func (s *sender) send(ctx context.Context, b *batch, rows []*row) error {
	for len(rows) > 0 {
		var wave []*row
		wave, rows = s.nextWave(b, rows)
		suspects, err := s.deliver(ctx, b, wave)
		if err != nil {
			return err
		}
		// Halving finds the row at fault in a few steps, and only one that fails alone is refused.
		for half := range slices.Chunk(suspects, max(1, (len(suspects)+1)/2)) {
			if err := s.send(ctx, b, half); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextWave takes rows that can go together off the front, and sets aside those that cannot go at all.
func (s *sender) nextWave(b *batch, rows []*row) (wave, rest []*row) {
	bytes, cautious := 0, map[string]bool{}
	for i, r := range rows {
		topic := r.record.Topic
		if b.holdIfBehind(r) {
			continue
		}
		if !s.known[topic] && r.damage == nil {
			r.damage = checkTopic(topic) // a row may come from plain SQL
		}
		if cause := cmp.Or(r.damage, s.closure(topic)); cause != nil {
			b.refuse(r, cause, r.damage == nil)
			continue
		}
		if bytes += r.size; len(wave) > 0 && bytes > waveBytes || cautious[r.lane] {
			return wave, rows[i:]
		}
		if wave = append(wave, r); !s.known[topic] {
			cautious[r.lane] = true
		}
	}
	return wave, nil
}

// deliver sends a wave, and returns the rows that shared a batch with a bad one.
func (s *sender) deliver(ctx context.Context, b *batch, wave []*row) (suspects []*row, err error) {
	closing := map[string]error{}
	for i, result := range s.producer.produce(ctx, wave) {
		switch r, topic := wave[i], wave[i].record.Topic; {
		case result == nil:
			r.fate, s.known[topic] = sent, true
		case isAny(result, topicFaults):
			closing[topic] = result
			b.refuse(r, result, true)
		case !isAny(result, recordFaults):
			err = cmp.Or(err, fmt.Errorf("produce to %q: %w", topic, result))
		case len(wave) == 1:
			b.refuse(r, result, false)
		default:
			suspects = append(suspects, r)
		}
	}
	for topic, cause := range closing {
		s.closed[topic], s.known[topic] = closure{cause, time.Now()}, false
		s.producer.forget(topic)
	}
	return suspects, err
}
