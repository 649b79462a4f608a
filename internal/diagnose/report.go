// Package diagnose turns a window of one group's snapshots into rates, events
// and findings with evidence. It has no I/O and no clock.
//
// The JSON names in this package are a public contract: add, never rename.
package diagnose

import "time"

// Report is all that is known about one group at one sweep. A nil number is unknown.
type Report struct {
	Group  string    `json:"group"`
	Time   time.Time `json:"time"`
	Status Status    `json:"status"`
	// LagSeconds is that of the worst partition that is known.
	LagSeconds   *float64 `json:"lag_seconds"`
	LimitSeconds float64  `json:"limit_seconds"`
	Complete     bool     `json:"complete"`
	// Reason says why the group is not complete.
	Reason string `json:"reason,omitempty"`
	// Inactive says that the group has no members and was never seen to have any or to commit.
	Inactive bool `json:"inactive"`

	// InputRate and ConsumeRate are in offsets a second.
	InputRate   *float64 `json:"input_rate"`
	ConsumeRate *float64 `json:"consume_rate"`
	Trend       Trend    `json:"trend"`
	// CatchUpSeconds is nil when the group is not gaining, and 0 when it has no backlog to clear.
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
	// LimitInSeconds is when the lag will pass the limit. It is set only while a fault makes the lag grow.
	LimitInSeconds *float64 `json:"limit_in_seconds"`
	// RetentionInSeconds is when unread records will be deleted: 0 if they are already, nil if no loss is in sight.
	RetentionInSeconds *float64 `json:"retention_in_seconds"`
	Members            *int     `json:"members"`
	// MembersNeeded would keep up with the input. It is nil unless members were seen at full stretch.
	MembersNeeded *int `json:"members_needed"`
	// MemberCapacity is what one member gets done in a second. It is nil unless some are at full stretch.
	MemberCapacity *float64 `json:"member_capacity"`

	// Findings has the root cause first.
	Findings       []Finding `json:"findings"`
	WatchedSeconds float64   `json:"watched_seconds"`
	// TooShortToTell lists, in sentences, what a longer watch would settle.
	TooShortToTell []string `json:"too_short_to_tell"`
	// Partitions leaves out the abandoned ones.
	Partitions []Flow `json:"partitions"`
}

// Status is a group's lag against its limit.
type Status string

// A group with an unknown partition can be Behind, never OK.
const (
	OK      Status = "ok"
	Behind  Status = "behind"
	Unknown Status = "unknown"
)

// Trend says where a group's backlog is heading.
type Trend string

// The trends. A group takes that of its worst partition.
const (
	KeepingUp    Trend = "keeping_up"  // no backlog beyond what the commit interval explains
	CatchingUp   Trend = "catching_up" // every backlog is shrinking
	NotGaining   Trend = "not_gaining" // at these rates it never catches up
	TrendUnknown Trend = "unknown"
)

// Flow is one partition's lag and rates.
type Flow struct {
	Partition
	LagSeconds  *float64 `json:"lag_seconds"`
	LagOffsets  *int64   `json:"lag_offsets"`
	InputRate   *float64 `json:"input_rate"`
	ConsumeRate *float64 `json:"consume_rate"`
}

// Partition names one partition.
type Partition struct {
	Topic  string `json:"topic"`
	Number int32  `json:"partition"`
}
