package keepup_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

func TestBatches(t *testing.T) {
	failFirstTime := func(offset int64) func([]message) error {
		return func(batch []message) error {
			if i := slices.IndexFunc(batch, atOffset(offset)); i >= 0 && batch[i].Attempt == 1 {
				return fmt.Errorf("insert: %w", keepup.BatchError{i: errDown})
			}
			return nil
		}
	}
	wholeBatchOnce := func(err error) func([]message) error {
		return func(batch []message) error {
			if len(batch) > 1 && batch[0].Offset == 0 {
				return err
			}
			return nil
		}
	}
	for name, c := range map[string]struct {
		order  keepup.Order
		keys   string // "!" cannot be decoded
		handle func([]message) error
		calls  [][]int64 // sorted
		dead   int
	}{
		"one record per key":             {keepup.ByKey, "aabcdb", failFirstTime(-1), [][]int64{{0, 2, 3}, {1, 4, 5}}, 0},
		"a failed record holds its key":  {keepup.ByKey, "abab", failFirstTime(0), [][]int64{{0}, {0, 1}, {2}, {3}}, 0},
		"an undecodable one is left out": {keepup.ByKey, "a!b", failFirstTime(-1), [][]int64{{0, 2}}, 1},
		"a plain error retries singly":   {keepup.ByKey, "abc", wholeBatchOnce(errDown), [][]int64{{0}, {0, 1, 2}, {1}, {2}}, 0},
		"so does a permanent one":        {keepup.ByKey, "ab", wholeBatchOnce(keepup.Permanent(errDown)), [][]int64{{0}, {0, 1}, {1}}, 0},
		"an index out of range fails all": {keepup.ByKey, "ab", wholeBatchOnce(keepup.BatchError{2: errDown}),
			[][]int64{{0}, {0, 1}, {1}}, 0},
		"a joined error fails all": {keepup.ByKey, "ab", wholeBatchOnce(errors.Join(errDown, keepup.BatchError{0: errDown})),
			[][]int64{{0}, {0, 1}, {1}}, 0},
		"successive records":             {keepup.ByPartition, "aaaaa", failFirstTime(-1), [][]int64{{0, 1, 2}, {3, 4}}, 0},
		"what follows a failure repeats": {keepup.ByPartition, "abcd", failFirstTime(1), [][]int64{{0, 1, 2}, {1}, {2, 3}}, 0},
		"none passes an undecodable one": {keepup.ByPartition, "a!b", failFirstTime(-1), [][]int64{{0}, {2}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			var records []*kgo.Record
			for _, key := range []byte(c.keys) {
				records = append(records, &kgo.Record{Topic: s.topic, Key: []byte{key}, Value: []byte{key}})
			}
			s.Produce(records...)
			decode := func(_ context.Context, value []byte) ([]byte, error) {
				if value[0] == '!' {
					return nil, errors.New("garbage")
				}
				return value, nil
			}
			seen := make(chan []int64, 100)
			config := s.config(keepup.Route{Topic: s.topic, Order: c.order, BatchSize: 3, Retry: quickRetry,
				Handler: keepup.Batch(decode, func(_ context.Context, batch []message) error {
					seen <- offsetsOf(batch)
					return c.handle(batch)
				})})
			config.Concurrency = 1
			s.run(config)

			s.awaitCommits(int64(len(c.keys)))
			var calls [][]int64
			for len(seen) > 0 {
				calls = append(calls, <-seen)
			}
			slices.SortFunc(calls, slices.Compare)
			if diff := cmp.Diff(c.calls, calls); diff != "" || len(s.deadLetters()) != c.dead {
				t.Errorf("%d dead letters; calls:\n%s", len(s.deadLetters()), diff)
			}
		})
	}
}
