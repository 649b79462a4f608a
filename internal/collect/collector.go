// Package collect takes snapshots of consumer lag from Kafka.
//
// It only reads: it joins no group, creates no topic and commits nothing. Each
// request goes to one chosen broker and carries all that is wanted from it, so
// a broker that fails costs its own values and no others.
package collect

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
)

// DefaultTimeout is how long a broker has to answer one request.
const DefaultTimeout = 5 * time.Second

// Options choose what a collector measures. The zero value measures everything, exactly.
type Options struct {
	Groups, Topics lag.Selector
	NoRead         bool          // search by time; never fetch a record
	Timeout        time.Duration // for one request; default DefaultTimeout
	// Progress, if set, hears how many partitions are measured. Any goroutine may call it.
	Progress func(done, total int)
}

// ClientOptions are the options that a collector's client needs: to keep memory
// bounded, to write nothing, and to wait for as long as Options.Timeout allows.
func ClientOptions(timeout time.Duration) []kgo.Opt {
	const longestAllowed = 15 * time.Minute // by franz-go
	patience := min(fetchTimeout(cmp.Or(timeout, DefaultTimeout))+time.Second, longestAllowed)
	return []kgo.Opt{
		kgo.MaxDecompressBatchBytes(records.MaxInflatedBytes), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(max(patience, 2*DefaultTimeout)), // connecting has its own, fixed patience
	}
}

// Collector sweeps one cluster. What one sweep learns makes the next cheaper
// and better informed, so keep it; it runs one sweep at a time.
type Collector struct {
	client   *kgo.Client
	options  Options
	scanners chan *records.Scanner // holding one is the permit to fetch
	groups   map[string]*group     // from the sweep before
	memories map[logID]*logMemory
}

// New returns a collector on a client made with ClientOptions.
func New(client *kgo.Client, options Options) *Collector {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	c := &Collector{client: client, options: options, scanners: make(chan *records.Scanner, concurrentFetches)}
	for range concurrentFetches {
		c.scanners <- records.NewScanner(c.decompressor())
	}
	return c
}

func (c *Collector) decompressor() kgo.Decompressor {
	return c.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// sweep is the state of one pass over the cluster.
type sweep struct {
	*Collector
	stalled sync.Map // broker id -> error; a broker that timed out is not waited for again

	time   time.Time
	errors []lag.Error
	topics map[string]*topic
	logs   map[topicPartition]*partitionLog
}

type topicPartition struct {
	topic     string
	partition int32
}

func (c *Collector) newSweep() *sweep {
	return &sweep{Collector: c, errors: []lag.Error{}, topics: map[string]*topic{}, logs: map[topicPartition]*partitionLog{}}
}

// Sweep measures every selected group. It fails only when no broker answers
// or ctx ends; any lesser trouble is in the snapshot, beside the values it spared.
func (c *Collector) Sweep(ctx context.Context) (*lag.Snapshot, error) {
	return c.newSweep().run(ctx)
}

func (s *sweep) run(ctx context.Context) (*lag.Snapshot, error) {
	groups, err := s.loadGroups(ctx)
	if err != nil {
		return nil, err
	}
	s.loadTopics(ctx, s.topicsOf(groups))
	for _, g := range groups {
		s.choosePartitions(g)
	}
	s.measureLogs(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	snapshot := s.assemble(groups)
	s.remember(groups)
	return snapshot, nil
}
