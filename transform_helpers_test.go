package keepup_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// pipeline is a stage with a topic for outputs. Each output's value names the record that it came from.
type pipeline struct {
	*stage
	out string

	counted sync.Mutex
	runs    map[string]int
}

func newPipeline(t *testing.T, kafka *testbed.Cluster, partitions int32, outputConfigs ...string) *pipeline {
	return &pipeline{stage: stageOn(t, kafka, partitions), out: kafka.Topic(2, outputConfigs...), runs: map[string]int{}}
}

func nameOf(partition int32, offset int64) string { return fmt.Sprintf("%d/%06d", partition, offset) }

// transform has one output for each record, which change may alter or fail.
func (p *pipeline) transform(change func(context.Context, message, *keepup.Output) error) keepup.Route {
	return keepup.Route{Topic: p.topic, Retry: quickRetry, Handler: keepup.Transform(keepup.Raw, func(ctx context.Context, m message) (outputs []keepup.Output, err error) {
		name := nameOf(m.Partition, m.Offset)
		outputs = []keepup.Output{{Topic: p.out, Key: m.Key, Value: []byte(name)}}
		if change != nil {
			err = change(ctx, m, &outputs[0])
		}
		p.counted.Lock()
		defer p.counted.Unlock()
		p.runs[name]++
		return outputs, err
	})}
}

// ran returns how many calls have returned, and how many of those were for a record that had run before.
func (p *pipeline) ran() (calls, repeats int) {
	p.counted.Lock()
	defer p.counted.Unlock()
	for _, n := range p.runs {
		calls += n
	}
	return calls, calls - len(p.runs)
}

func (p *pipeline) awaitCalls(n int) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		if calls, _ := p.ran(); calls < n {
			return fmt.Errorf("%d calls, want %d", calls, n)
		}
		return nil
	})
}

// expectOutputs checks that the records up to the partitions' ends have one output each, in each key's order, but for these.
func (p *pipeline) expectOutputs(ends []int64, without ...string) {
	p.t.Helper()
	var got, want []string
	for partition, end := range ends {
		for offset := range end {
			if name := nameOf(int32(partition), offset); !slices.Contains(without, name) {
				want = append(want, name)
			}
		}
	}
	latest := map[string]string{}
	for _, record := range p.readCommitted(p.out) {
		name := string(record.Value[:len(nameOf(0, 0))])
		lane := name[:2] + string(record.Key)
		if name < latest[lane] {
			p.t.Errorf("key %s: %s came after %s", lane, name, latest[lane])
		}
		got, latest[lane] = append(got, name), name
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		p.t.Errorf("outputs are %v, want %v", got, want)
	}
}

// readCommitted waits for the transactions that are open on a topic, and returns what was committed.
func (s *stage) readCommitted(topic string) (records []*kgo.Record) {
	s.t.Helper()
	listed, err := s.Admin.ListEndOffsets(s.t.Context(), topic)
	if err != nil {
		s.t.Fatal(err)
	}
	ends := listed.Offsets().KOffsets()[topic]
	maps.DeleteFunc(ends, func(_ int32, end kgo.Offset) bool { return end.EpochOffset().Offset == 0 })
	reader := s.Client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(quickRetry.MaxBackoff))
	defer reader.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbed.Patience)
	defer cancel()
	for len(ends) > 0 {
		if ctx.Err() != nil {
			s.t.Fatalf("%s is not readable up to %v", topic, ends)
		}
		for record := range reader.PollFetches(ctx).RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= ends[record.Partition].EpochOffset().Offset {
				delete(ends, record.Partition)
			}
		}
	}
	return records
}

func (s *stage) expectDeadLetters(keys ...string) []*kgo.Record {
	s.t.Helper()
	letters := s.readCommitted(s.topic + "-dlt")
	var got []string
	for _, letter := range letters {
		got = append(got, string(letter.Key))
	}
	if slices.Sort(got); !slices.Equal(got, keys) {
		s.t.Fatalf("dead letters have the keys %v, want %v", got, keys)
	}
	return letters
}
