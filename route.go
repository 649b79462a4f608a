package keepup

import (
	"cmp"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// Route joins a topic to its handler, and says how its records run and fail.
type Route struct {
	Topic   string  // required; it must exist
	Handler Handler // required; from Each, Batch, Transform or Dispatch

	// Order defaults to ByKey.
	Order Order
	// Timeout ends each call's context. Default 30s. A call that goes on
	// regardless is reported as a StuckEvent, and holds its key until it returns.
	Timeout time.Duration
	// BatchSize is the most records in one call of a Batch handler. Default 100.
	BatchSize int
	// Concurrency is the most calls of this route at once, within Config.Concurrency. By default a route leaves
	// one call free for every three that it runs, for as long as another route runs under a quarter of
	// Config.Concurrency. So calls that hang cannot stop the other routes, and a lone route can use all.
	Concurrency int
	// RateLimit is the most records started in any second in this process, retries included.
	// A batch is cut to fit it. Default none.
	RateLimit float64

	// Retry is for a record that fails.
	Retry Retry
	// Breaker is for when every record fails. It is on by default.
	Breaker Breaker

	// OnFailure is what becomes of a record that cannot succeed. Default DeadLetter.
	OnFailure FailurePolicy
	// BlockOnBadDeploy pauses the route once 18 of the last 20 records fail to decode, and
	// tries again every Breaker.MaxBackoff. Either way there is a BadDeployEvent.
	BlockOnBadDeploy bool
	// DeadLetterTopic defaults to the topic's name followed by "-dlt". Run creates it if it is missing.
	DeadLetterTopic string
}

// Order says which records of a partition wait for each other.
type Order int

// The orders.
const (
	ByKey       Order = iota // records with the same key; those with no key wait for none
	ByPartition              // all of them
	Unordered                // none
)

// FailurePolicy says what becomes of a record that keeps failing.
type FailurePolicy int

// The failure policies.
const (
	DeadLetter FailurePolicy = iota // write it to the dead-letter topic and go on
	Block                           // retry it for ever, holding back only the records that wait for it
)

// Retry spaces out a record's attempts. Each wait is twice the one before, give or take a quarter.
type Retry struct {
	MaxAttempts int           // including the first; default 4
	Backoff     time.Duration // the first wait; default 500ms
	MaxBackoff  time.Duration // the longest wait; default 30s, or Backoff if that is longer
}

// Breaker tells an outage from bad records. After a run of failed calls with no success
// between them it opens, and the route runs one record at a time as a probe, moving
// through keys and partitions. Only probes spend attempts, and the first success closes it.
// Permanent errors and decode errors do not count.
//
// A handler that returns nil for records which it ignores keeps closing the breaker. It should return Unavailable in an outage.
type Breaker struct {
	Disabled   bool          // it never opens, so an outage dead-letters every record
	Failures   int           // that open it; default Retry.MaxAttempts + 1, and at least 5, so that one bad record cannot
	Backoff    time.Duration // before the first probe, then doubling; default 1s
	MaxBackoff time.Duration // the longest wait; default 30s, or Backoff if that is longer
}

// longestWait keeps every sum of times far from overflowing.
const longestWait = 365 * 24 * time.Hour

func (r Route) withDefaults() (Route, []error) {
	problems := []error{
		require(r.Topic != "", "Topic is empty"),
		require(r.Handler.call != nil, "Handler is missing: make one with keepup.Each, keepup.Batch or keepup.Transform, from a decoder and a function"),
		r.Handler.problem,
		notNegative("Concurrency", r.Concurrency),
		require(r.Order >= ByKey && r.Order <= Unordered, "Order must be ByKey, ByPartition or Unordered"),
		require(r.OnFailure == DeadLetter || r.OnFailure == Block, "OnFailure must be DeadLetter or Block"),
		require(r.Topic == "" || r.DeadLetterTopic != r.Topic, "DeadLetterTopic is the topic itself, so a bad record would loop: name another"),
		require(r.BatchSize <= 1 || r.Handler.batch, "BatchSize is set, but the handler takes one record: use keepup.Batch"),
		require(r.RateLimit <= 0 || r.RateLimit >= 0.001, "RateLimit is below 0.001 records a second"),
		require(max(r.Timeout, r.Retry.Backoff, r.Retry.MaxBackoff, r.Breaker.Backoff, r.Breaker.MaxBackoff) <= longestWait, "a time-out or wait is over a year"),
		notNegative("Timeout", r.Timeout), notNegative("BatchSize", r.BatchSize), notNegative("RateLimit", r.RateLimit),
		notNegative("Retry.MaxAttempts", r.Retry.MaxAttempts), notNegative("Retry.Backoff", r.Retry.Backoff),
		notNegative("Retry.MaxBackoff", r.Retry.MaxBackoff), notNegative("Breaker.Failures", r.Breaker.Failures),
		notNegative("Breaker.Backoff", r.Breaker.Backoff), notNegative("Breaker.MaxBackoff", r.Breaker.MaxBackoff),
	}
	r.Timeout = cmp.Or(r.Timeout, 30*time.Second)
	r.DeadLetterTopic = cmp.Or(r.DeadLetterTopic, r.Topic+"-dlt")
	if r.BatchSize = cmp.Or(r.BatchSize, 100); !r.Handler.batch {
		r.BatchSize = 1
	}
	r.Retry.MaxAttempts = cmp.Or(r.Retry.MaxAttempts, 4)
	r.Retry.Backoff = cmp.Or(r.Retry.Backoff, 500*time.Millisecond)
	r.Retry.MaxBackoff = cmp.Or(r.Retry.MaxBackoff, max(30*time.Second, r.Retry.Backoff))
	r.Breaker.Failures = cmp.Or(r.Breaker.Failures, max(5, r.Retry.MaxAttempts+1))
	r.Breaker.Backoff = cmp.Or(r.Breaker.Backoff, time.Second)
	r.Breaker.MaxBackoff = cmp.Or(r.Breaker.MaxBackoff, max(30*time.Second, r.Breaker.Backoff))
	return r, problems
}

func (r *Route) policy() sched.Policy {
	policy := sched.Policy{
		BatchSize: r.BatchSize, Consecutive: r.Order == ByPartition,
		MaxCalls:    r.Concurrency,
		MaxAttempts: r.Retry.MaxAttempts, Retry: sched.Backoff{First: r.Retry.Backoff, Max: r.Retry.MaxBackoff},
		Block: r.OnFailure == Block, BlockBadDeploy: r.BlockOnBadDeploy,
		Probe: sched.Backoff{First: r.Breaker.Backoff, Max: r.Breaker.MaxBackoff},
	}
	if !r.Breaker.Disabled {
		policy.BreakerFailures = r.Breaker.Failures
	}
	if r.RateLimit > 0 {
		policy.Spacing = time.Duration(float64(time.Second) / r.RateLimit)
	}
	return policy
}
