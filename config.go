package keepup

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Config describes a consumer. Brokers, Group and Routes are required.
// Every other zero value is a safe default, and never means unlimited.
type Config struct {
	Brokers []string // host:port
	Group   string   // the consumer group's id
	Routes  []Route  // one for each topic

	// Concurrency is the most handler calls at once, over all routes. Default 64.
	Concurrency int
	// Buffer bounds the consumer's memory.
	Buffer Buffer

	// StartAt applies to a topic on which the group has no commit. Default Earliest. A partition that is
	// added later is read from its start. A commit that retention has passed goes on from the oldest
	// record left, and is reported as a LossEvent.
	StartAt StartAt
	// StartTime takes the place of StartAt: each partition begins at its first record
	// with this timestamp or a later one, or else at its end. Default none.
	StartTime time.Time
	// AllowLostCommits lets a group whose commits have expired or been deleted begin again as a new one does.
	// Without it, Run refuses to start when a dead letter or a transaction shows that the group has run before.
	AllowLostCommits bool

	// Protocol is the group protocol. Default ClassicProtocol.
	Protocol Protocol
	// Balancers are the assignors offered, in order of preference. Default cooperative-sticky.
	// To join a running group of other clients, include the one that they use, such as kgo.RangeBalancer().
	// While the list holds an eager assignor such as that one, every rebalance drains all of the member's partitions.
	Balancers []kgo.GroupBalancer
	// InstanceID makes the member static: a restart within the session
	// time-out causes no rebalance, and its partitions wait for it. Default none.
	// Under ConsumerProtocol, a restart after a crash must wait for the old session to end.
	InstanceID string

	// CommitInterval is how often progress is saved, and so how much a crash repeats. Default 1s,
	// and 100ms for Transform routes, whose output waits for it.
	CommitInterval time.Duration
	// DrainTimeout is how long running calls get when their partition moves or the consumer
	// stops. Their contexts are then cancelled, and the next owner repeats them. Default 20s.
	DrainTimeout time.Duration
	// TransactionalIDPrefix is for ACLs. With a Transform route, the member's transactional id
	// is this, Group, a slash, and InstanceID or else random text. Default none.
	TransactionalIDPrefix string

	// AppVersion goes into each commit's note, where a monitor reads a change as a deploy. Default none.
	AppVersion string
	// PrivateNotes keeps error text and keys out of the notes, which anyone who may describe the group can read.
	PrivateNotes bool

	// Logger defaults to slog.Default().
	Logger *slog.Logger
	// Observers hear every event, in this order. Default none.
	Observers []Observer

	// Client holds franz-go options for TLS, SASL and tuning. New refuses those that choose what
	// to consume, where to start, or how to commit or transact, and the group's callbacks. The isolation
	// level and acks are always the library's own. A kgo.RecordPartitioner places outputs and
	// hand-offs, and not dead letters.
	Client []kgo.Opt
}

// Buffer bounds the records that are fetched and not yet finished, and a Transform's
// outputs until they are committed. Each partition gets an equal share.
type Buffer struct {
	// MaxRecords is where fetching stops. A partition can pass its share by one fetch. Default 100,000.
	MaxRecords int
	// MaxBytes counts keys, values, headers and about 200 bytes a record. It holds
	// whatever a fetch brings, except that a partition always takes one record. Default 128 MiB.
	MaxBytes int64
}

// StartAt is where a group begins in a topic on which it has no commit.
type StartAt int

// The places to start.
const (
	Earliest StartAt = iota // the oldest record that the broker has
	Latest                  // the next record to be written
)

// Protocol is a Kafka group protocol.
type Protocol int

// The group protocols.
const (
	ClassicProtocol  Protocol = iota // the members assign partitions; every broker has it
	ConsumerProtocol                 // KIP-848; brokers before Kafka 4.0 fall back to the classic one
)

const maxConcurrency = 1_000_000

// withDefaults returns a checked copy with every zero value filled in.
func (c Config) withDefaults() (Config, error) {
	problems := []error{
		notNegative("Concurrency", c.Concurrency),
		notNegative("Buffer.MaxRecords", c.Buffer.MaxRecords), notNegative("Buffer.MaxBytes", c.Buffer.MaxBytes),
		notNegative("CommitInterval", c.CommitInterval), notNegative("DrainTimeout", c.DrainTimeout),
		require(len(c.Brokers) > 0 && !slices.Contains(c.Brokers, ""), "Brokers is empty or has an empty entry: give host:port addresses"),
		require(c.Group != "", "Group is empty: name the consumer group"),
		require(len(c.Routes) > 0, "Routes is empty: give a topic and its handler"),
		require(c.Concurrency <= maxConcurrency, "Concurrency is above %d", maxConcurrency),
		require(c.StartAt == Earliest || c.StartAt == Latest, "StartAt must be Earliest or Latest"),
		require(c.StartTime.IsZero() || c.StartAt == Earliest, "StartTime and StartAt are both set: keep one"),
		require(time.Until(c.StartTime) < time.Minute, "StartTime is in the future: give a time that has passed, or use StartAt: Latest"),
		require(c.Protocol == ClassicProtocol || c.Protocol == ConsumerProtocol, "Protocol must be ClassicProtocol or ConsumerProtocol"),
	}
	c.Concurrency = cmp.Or(c.Concurrency, 64)
	c.Buffer = Buffer{cmp.Or(c.Buffer.MaxRecords, 100_000), cmp.Or(c.Buffer.MaxBytes, 128<<20)}
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 20*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if slices.ContainsFunc(c.Balancers, func(b kgo.GroupBalancer) bool { return b == nil }) {
		problems, c.Balancers = append(problems, require(false, "Balancers holds a nil balancer")), nil
	}
	if len(c.Balancers) == 0 {
		c.Balancers = []kgo.GroupBalancer{kgo.CooperativeStickyBalancer()}
	}
	// Beside any other balancer, franz-go would stay on the classic protocol without a word.
	serverSide := []string{"sticky", "cooperative-sticky", "range"}
	problems = append(problems, require(c.Protocol != ConsumerProtocol || slices.Contains(serverSide, c.Balancers[0].ProtocolName()),
		"ConsumerProtocol has no %q assignor: use a sticky or range balancer, or ClassicProtocol", c.Balancers[0].ProtocolName()))

	c.Routes = slices.Clone(c.Routes)
	for i, route := range c.Routes {
		var routeProblems []error
		c.Routes[i], routeProblems = route.withDefaults()
		routeProblems = append(routeProblems, require(!slices.ContainsFunc(c.Routes[:i], func(r Route) bool { return r.Topic == route.Topic }),
			"an earlier route has the same Topic: give each topic one route"))
		routeProblems = append(routeProblems, require(route.Concurrency <= c.Concurrency,
			"Concurrency is %d, above Config.Concurrency of %d: raise that too", route.Concurrency, c.Concurrency))
		for _, problem := range routeProblems {
			if problem != nil {
				problems = append(problems, fmt.Errorf("in Routes[%d] (%q): %w", i, route.Topic, problem))
			}
		}
	}
	return c, errors.Join(problems...)
}

func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func notNegative[T int | int64 | float64 | time.Duration](field string, value T) error {
	return require(value >= 0, "%s is %v: give a positive value, or 0 for the default", field, value)
}
