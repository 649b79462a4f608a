package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// waveBytes keeps each partition's part of a wave in one batch that a broker with default limits takes.
const waveBytes = 512 << 10

// A broker gives these for a whole batch, though the fault may be one record's.
var recordFaults = []error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.CorruptMessage, kerr.InvalidTopicException}

func isAny(err error, kinds []error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// sender decides each row's fate. No row reaches Kafka unless the earlier rows of its lane have.
type sender struct {
	producer *producer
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
	bytes := 0
	checkedTopic := ""
	for i, r := range rows {
		if b.holdIfBehind(r) {
			continue
		}
		if topic := r.record.Topic; r.damage == nil && (topic == "" || topic != checkedTopic) {
			r.damage = checkTopic(topic) // a row may come from plain SQL
		}
		if r.damage != nil {
			b.refuse(r, r.damage, false)
			continue
		}
		checkedTopic = r.record.Topic
		if bytes += r.size; len(wave) > 0 && bytes > waveBytes {
			return wave, rows[i:]
		}
		wave = append(wave, r)
	}
	return wave, nil
}

// deliver sends a wave, and returns the rows that shared a batch with a bad one.
func (s *sender) deliver(ctx context.Context, b *batch, wave []*row) (suspects []*row, err error) {
	for i, result := range s.producer.produce(ctx, wave) {
		r := wave[i]
		_, closed := errors.AsType[*closure](result)
		switch {
		case result == nil:
			r.fate = sent
		case closed:
			b.refuse(r, result, true)
		case !isAny(result, recordFaults):
			err = cmp.Or(err, fmt.Errorf("produce to %q: %w", r.record.Topic, result))
		case len(wave) == 1:
			b.refuse(r, result, false)
		default:
			suspects = append(suspects, r)
		}
	}
	return suspects, err
}
