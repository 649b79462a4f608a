// Package collect takes snapshots of consumer lag from Kafka.
//
// It only reads: it joins no group, creates no topic and commits nothing. Each
// request goes to one chosen broker and carries all that is wanted from it, so
// a broker that fails costs its own values and no others.
package collect

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
)

// DefaultTimeout is how long a broker has to answer one request.
const DefaultTimeout = 5 * time.Second

// DefaultReadBudget is the ReadBudget for a collector that keeps running: about 240 records at Java's batch size.
const DefaultReadBudget = 4 << 20

// Options choose what a collector measures. The zero value measures everything, exactly.
type Options struct {
	Groups, Topics lag.Selector
	NoRead         bool          // search by time; never fetch a record
	Timeout        time.Duration // for one request; default DefaultTimeout
	// Progress, if set, hears how many partitions are measured. Any goroutine may call it.
	Progress func(done, total int)

	// ReadBudget is how many bytes a sweep may fetch to time waiting records. The arrival
	// timeline answers for the rest, and for whatever has only just arrived. Zero reads every one.
	ReadBudget int
	// Urgent, if set, picks the groups with no members that can alert. The budget goes first
	// to them, to groups that have members and to those that are named.
	Urgent func(group string) bool
	// Named lists groups that are expected to exist. They are asked for their commits even if no broker lists them.
	Named []string
	// IgnoreUnread, if set, gives the topics and partitions that a group is meant not to read.
	IgnoreUnread func(group string) lag.PartitionSet

	// Detailed adds what a diagnosis needs: lag.GroupDetail and lag.PartitionDetail.
	Detailed bool
	// RedactKeys keeps record keys, and error text that may quote them, out of the details.
	RedactKeys bool
	// DeadLetterTopics names a group's dead-letter topics. If it is nil or names none, they are found by name.
	DeadLetterTopics func(group string) []string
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
	hasSwept bool
	// topicSizes has each topic's count of partitions at the sweep before.
	topicSizes map[topicID]int

	retentions      map[topicID]*retention
	commitRetention retention
	deadTopics      map[string]*deadTopic
	readDenied      sync.Map // topic -> when to try again
}

// New returns a collector on a client made with ClientOptions.
func New(client *kgo.Client, options Options) *Collector {
	c := &Collector{memories: map[logID]*logMemory{}, retentions: map[topicID]*retention{}, deadTopics: map[string]*deadTopic{}}
	c.Reconfigure(options)
	c.Reconnect(client)
	return c
}

// Reconfigure changes the options between two sweeps. It keeps what was learnt, if they allow it.
func (c *Collector) Reconfigure(options Options) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	if options.RedactKeys != c.options.RedactKeys || options.NoRead != c.options.NoRead {
		for _, m := range c.memories {
			m.keys, m.keysDue = nil, time.Time{}
		}
		for _, t := range c.deadTopics {
			for _, share := range t.tallies {
				share.errors = nil
			}
		}
	}
	maps.DeleteFunc(c.groups, func(name string, _ *group) bool { return !options.Groups.Matches(name) })
	c.options = options
}

// Reconnect moves the collector to another client, between two sweeps. It keeps what was learnt,
// but asks again for what was denied. The caller closes the old client.
func (c *Collector) Reconnect(client *kgo.Client) {
	c.client, c.scanners = client, make(chan *records.Scanner, concurrentFetches)
	for range concurrentFetches {
		c.scanners <- records.NewScanner(c.decompressor())
	}
	c.readDenied.Clear()
	for _, r := range c.retentions {
		r.due = r.due.Add(-retentionLifetime)
	}
	c.commitRetention.due = time.Time{}
	for _, t := range c.deadTopics {
		t.due = time.Time{}
	}
}

func (c *Collector) decompressor() kgo.Decompressor {
	return c.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// sweep is the state of one pass over the cluster.
type sweep struct {
	*Collector
	stalled      sync.Map     // broker id -> error; a broker that timed out is not waited for again
	bytesRead    atomic.Int64 // to time waiting records
	brokerStates sync.Map     // broker id -> *brokerState
	finished     atomic.Int64 // logs, for Options.Progress

	time      time.Time
	errors    []lag.Error
	brokers   []int32           // those that listed their groups
	addresses map[int32]string  // of each broker that leads a partition
	others    []string          // the listed groups that are not selected
	current   map[string]*group // this sweep's groups, once dead letters are counted
	topics    map[string]*topic
	logs      map[topicPartition]*partitionLog
	sorted    []*partitionLog // the same logs, by topic and partition
}

type topicPartition struct {
	topic     string
	partition int32
}

func (c *Collector) newSweep() *sweep {
	return &sweep{
		Collector: c,
		errors:    []lag.Error{},
		addresses: map[int32]string{},
		topics:    map[string]*topic{},
		logs:      map[topicPartition]*partitionLog{},
	}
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
		s.forgetRetiredTopics(g)
		s.choosePartitions(g)
	}
	s.measureLogs(ctx)
	if s.options.Detailed {
		s.loadDetails(ctx, groups)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	snapshot := s.assemble(groups)
	s.remember(groups)
	return snapshot, nil
}
