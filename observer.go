package keepup

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// Observer hears what a consumer does. Every func is optional. They are called
// from many goroutines and hold up the work that they report, so keep them quick.
// They may call Health, Pause and Resume.
type Observer struct {
	OnHandled    func(HandledEvent)
	OnDeadLetter func(DeadLetterEvent)
	OnPause      func(PauseEvent)
	OnStuck      func(StuckEvent)
	OnBadDeploy  func(BadDeployEvent)
	OnRebalance  func(RebalanceEvent)
	OnCommit     func(CommitEvent)
	OnLoss       func(LossEvent)
	OnError      func(ErrorEvent)
}

// HandledEvent is one attempt at one record.
type HandledEvent struct {
	TopicPartition
	Offset    int64
	Timestamp time.Time     // the record's
	Attempt   int           // 1 the first time
	Duration  time.Duration // of the call, which a batch's records share
	Outcome   Outcome
	Err       error // nil for OutcomeOK
}

// Outcome is the kind of a handler's result. Later versions may add more.
type Outcome string

// The outcomes.
const (
	OutcomeOK          Outcome = "ok"          // nil
	OutcomeError       Outcome = "error"       // any other error, a time-out or a panic
	OutcomePermanent   Outcome = "permanent"   // Permanent
	OutcomeUndecodable Outcome = "undecodable" // a decoder's error
	OutcomeUnavailable Outcome = "unavailable" // Unavailable
	OutcomeHandedOff   Outcome = "handed_off"  // HandOff
)

var outcomes = [...]Outcome{
	sched.Succeeded: OutcomeOK, sched.Failed: OutcomeError, sched.Permanent: OutcomePermanent,
	sched.Undecodable: OutcomeUndecodable, sched.Unavailable: OutcomeUnavailable, sched.HandedOff: OutcomeHandedOff,
}

// DeadLetterEvent is one try at writing a dead letter. A Transform's is reported once its transaction has committed.
type DeadLetterEvent struct {
	TopicPartition
	Offset          int64
	DeadLetterTopic string
	Attempts        int   // that the handler had at the record
	Cause           error // why the record failed
	Err             error // nil once the broker has it; until then its key waits and the write is retried
}

// PauseEvent says that a route has paused, or with an empty Reason that it has resumed.
// A pause of under 100 ms may go unreported.
type PauseEvent struct {
	Topic     string
	Reason    PauseReason
	LastError string // the text of the error behind it; empty for PausedManually
}

// PauseReason says why a route is paused. Later versions may add more.
type PauseReason string

// The reasons for a pause.
const (
	PausedManually    PauseReason = "manual"       // by Consumer.Pause
	PausedUnavailable PauseReason = "unavailable"  // a handler returned Unavailable
	PausedBreakerOpen PauseReason = "breaker_open" // only probes run; see Breaker
	PausedBadDeploy   PauseReason = "bad_deploy"   // see Route.BlockOnBadDeploy
)

// StuckEvent is a call that has ignored its time-out for over a second.
type StuckEvent struct {
	TopicPartition
	Offset   int64         // of a batch, the first
	Duration time.Duration // of the call so far
}

// BadDeployEvent says that nearly every record of a topic fails to decode, or that this has ended.
type BadDeployEvent struct {
	Topic string
	Ended bool
}

// RebalanceEvent is a change in the partitions that this member owns.
type RebalanceEvent struct {
	Change     PartitionChange
	Partitions []TopicPartition
}

// PartitionChange is what a rebalance did to some partitions.
type PartitionChange string

// The changes.
const (
	PartitionsAssigned PartitionChange = "assigned" // they are now this member's
	PartitionsRevoked  PartitionChange = "revoked"  // given up, after a drain and a commit
	PartitionsLost     PartitionChange = "lost"     // given up with neither, as the member had dropped out of its group
)

// CommitEvent is one commit request, or one transaction.
type CommitEvent struct {
	Offsets  map[TopicPartition]int64 // that the broker took
	Duration time.Duration
	Err      error // nil when it took them all
}

// LossEvent says that the broker no longer has the offsets from From up to, and not including, To.
type LossEvent struct {
	TopicPartition
	From, To int64
	// Truncated: the log now ends before offsets that were read or committed, and is read again from
	// From. Otherwise retention removed the offsets before the group had handled them.
	Truncated bool
	// DivergenceUnknown: the commit To was past the log's end, From, and Kafka cannot tell where the log was cut.
	// Records below From may have been written since the cut, and they are not handled.
	DivergenceUnknown bool
}

// ErrorEvent is trouble with the cluster that the consumer goes on through. Topic is empty when it concerns no one partition.
type ErrorEvent struct {
	TopicPartition
	Err error
}

func notify[Event any](c *Consumer, pick func(*Observer) func(Event), events ...Event) {
	for _, event := range events {
		for i := range c.observers {
			if observe := pick(&c.observers[i]); observe != nil {
				observe(event)
			}
		}
	}
}

func (c *Consumer) reportCall(call *call, duration time.Duration) {
	var failures []HandledEvent
	for i, t := range call.tasks {
		outcome := call.results[i].Outcome
		if outcome == sched.NotRun {
			continue
		}
		event := HandledEvent{
			TopicPartition: call.partition.name, Offset: t.Offset, Timestamp: t.Record.Timestamp,
			Attempt: t.Attempts + 1, Duration: duration, Outcome: outcomes[outcome], Err: call.errs[i],
		}
		if outcome != sched.Succeeded && outcome != sched.HandedOff {
			failures = append(failures, event)
		}
		notify(c, func(o *Observer) func(HandledEvent) { return o.OnHandled }, event)
	}
	if len(failures) > 0 {
		c.log.logFailedCall(failures)
	}
}

func (c *Consumer) reportRebalance(change PartitionChange, partitions []TopicPartition) {
	if len(partitions) > 0 {
		slices.SortFunc(partitions, compareNames)
		notify(c, func(o *Observer) func(RebalanceEvent) { return o.OnRebalance }, RebalanceEvent{change, partitions})
	}
}

func (c *Consumer) reportError(event ErrorEvent) {
	notify(c, func(o *Observer) func(ErrorEvent) { return o.OnError }, event)
}

func compareNames(a, b TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}
