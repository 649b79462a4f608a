package collect_test

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	week         = 7 * 24 * time.Hour
	keepForEver  = "retention.ms=-1"
	busyMachine  = time.Minute // a request time-out that a loaded CI machine does not reach
	searchMargin = time.Second
)

var (
	ago     = testbed.Ago
	records = testbed.Records
)

// probe is a collector that counts its requests.
type probe struct {
	*collect.Collector
	t *testing.T

	mu       sync.Mutex
	requests map[kmsg.Key]int
	largest  int // response, in bytes
}

func newProbe(t *testing.T, connect func(...kgo.Opt) *kgo.Client, options collect.Options) *probe {
	p := &probe{t: t, requests: map[kmsg.Key]int{}}
	if options.Timeout == 0 {
		options.Timeout = busyMachine
	}
	p.Collector = collect.New(connect(append(collect.ClientOptions(options.Timeout), kgo.WithHooks(p))...), options)
	return p
}

func watch(t *testing.T, kafka *testbed.Cluster, groups ...string) *probe {
	return newProbe(t, kafka.Client, collect.Options{Groups: lag.Select(groups...)})
}

func (p *probe) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[kmsg.Key(key)]++
	p.largest = max(p.largest, e2e.BytesRead)
}

// sent returns the requests made since it was last called.
func (p *probe) sent() map[kmsg.Key]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer clear(p.requests)
	return maps.Clone(p.requests)
}

type swept struct {
	*lag.Snapshot
	t *testing.T
}

func (p *probe) sweep() swept {
	p.t.Helper()
	snapshot, err := p.Sweep(p.t.Context())
	if err != nil {
		p.t.Fatal(err)
	}
	return swept{snapshot, p.t}
}

// await sweeps until a group is stable, with so many members and an owner for so many partitions.
func (p *probe) await(name string, members, owned int) (s swept) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		s = p.sweep()
		for _, g := range s.Groups {
			owners := 0
			for _, partition := range g.Partitions {
				if partition.Owner != nil {
					owners++
				}
			}
			if g.Name == name && g.Members != nil && *g.Members == members && owners == owned && (members == 0 || g.State == "Stable") {
				return nil
			}
		}
		return fmt.Errorf("want %d members owning %d partitions, got %+v", members, owned, s.Snapshot)
	})
	return s
}

func (s swept) group(name string) lag.Group {
	s.t.Helper()
	for _, g := range s.Groups {
		if g.Name == name {
			return g
		}
	}
	s.t.Fatalf("no group %s in %+v", name, s.Snapshot)
	return lag.Group{}
}

type measured struct {
	lag.Partition
	swept
}

func (s swept) partition(group, topic string, partition int32) measured {
	s.t.Helper()
	for _, p := range s.group(group).Partitions {
		if p.Topic == topic && p.Partition == partition {
			return measured{p, s}
		}
	}
	s.t.Fatalf("no partition %s/%d in %+v", topic, partition, s.group(group))
	return measured{}
}

func (m measured) String() string {
	return fmt.Sprintf("%s/%d: %v s (%s %s), %v offsets", m.Topic, m.Partition.Partition,
		value(m.LagSeconds), m.Precision, m.Reason, value(m.LagOffsets))
}

func value[T any](pointer *T) any {
	if pointer == nil {
		return nil
	}
	return *pointer
}

// waitsSince checks the lag to the millisecond.
func (m measured) waitsSince(stamped time.Time, offsets int64) {
	m.t.Helper()
	m.isExactly(float64(m.Time.Sub(stamped).Milliseconds())/1000, offsets)
}

func (m measured) isCaughtUp() {
	m.t.Helper()
	m.isExactly(0, 0)
}

func (m measured) isExactly(seconds float64, offsets int64) {
	m.t.Helper()
	if m.Precision != lag.Exact || value(m.LagSeconds) != seconds || value(m.LagOffsets) != offsets {
		m.t.Errorf("got %s, want exactly %v s and %d offsets", m, seconds, offsets)
	}
}

func (m measured) isEstimatedSince(stamped time.Time, margin time.Duration, reason string) {
	m.t.Helper()
	want := m.Time.Sub(stamped)
	if m.Precision != lag.Estimated || !strings.Contains(m.Reason, reason) ||
		(time.Duration(*m.LagSeconds*float64(time.Second))-want).Abs() > margin {
		m.t.Errorf("got %s, want an estimate within %s of %s because of %q", m, margin, want, reason)
	}
}

func (m measured) isUnknown(reason string) {
	m.t.Helper()
	if m.Precision != lag.Unknown || m.LagSeconds != nil || m.Reason == "" || !strings.Contains(m.Reason, reason) {
		m.t.Errorf("got %s, want unknown because of %q", m, reason)
	}
}

// secondApart returns records whose timestamps rise by a second each, the last a minute ago.
func secondApart(topic string, partition int32, n int) []*kgo.Record {
	all, last := records(topic, partition, n, time.Time{}), ago(time.Minute)
	for i, record := range all {
		record.Timestamp = last.Add(time.Duration(i-n+1) * time.Second)
	}
	return all
}

// produceAsBatches sends each partition's records in as few batches as the options allow.
func produceAsBatches(t *testing.T, kafka *testbed.Cluster, all []*kgo.Record, options ...kgo.Opt) {
	t.Helper()
	producer := kafka.Producer(append(options, kgo.ManualFlushing(), kgo.MaxBufferedRecords(len(all)+1), kgo.MaxBufferedBytes(1<<30))...)
	defer producer.Close()
	var first kgo.FirstErrPromise
	for _, record := range all {
		producer.Produce(t.Context(), record, first.Promise())
	}
	if err := producer.Flush(t.Context()); err != nil || first.Err() != nil {
		t.Fatal(err, first.Err())
	}
}
