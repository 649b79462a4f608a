// Package lag holds what a sweep measures and the rules that turn offsets and
// timestamps into seconds. It has no I/O and no clock.
//
// The JSON names in this package are a public contract: add, never rename.
package lag

import (
	"cmp"
	"slices"
	"time"
)

// Snapshot is the result of one sweep.
type Snapshot struct {
	Time   time.Time `json:"time"` // when the commits were read; every lag is as of then
	Errors []Error   `json:"errors"`
	Groups []Group   `json:"groups"`

	// Elsewhere has the groups that are left out because they read none of the selected topics. One that was named has an error instead.
	Elsewhere map[string]bool `json:"-"`
}

// Error is something that was asked for and is missing from a snapshot.
type Error struct {
	Group   string `json:"group,omitempty"`
	Broker  *int32 `json:"broker,omitempty"`
	Message string `json:"message"`
	// Unmatched: a pattern or a topic's name matched nothing. It hides no group.
	Unmatched bool `json:"unmatched,omitempty"`
}

// MayHideGroups reports whether any group could be missing because of the error.
func (e Error) MayHideGroups() bool { return e.Group == "" && !e.Unmatched }

// Group types, as Kafka names them.
const (
	Classic  = "classic"
	Consumer = "consumer" // KIP-848
	Share    = "share"
	Streams  = "streams"
)

// Group is one consumer group. A nil field is unknown.
type Group struct {
	Name       string      `json:"group"`
	Type       string      `json:"type"`
	State      string      `json:"state"`
	Members    *int        `json:"members"`
	LagSeconds *float64    `json:"lag_seconds"` // of the worst partition that is known
	Complete   bool        `json:"complete"`
	Reason     string      `json:"reason,omitempty"` // why partitions may be missing from the list
	Partitions []Partition `json:"partitions"`

	Detail *GroupDetail `json:"detail,omitempty"` // nil too when the group could not be described

	Footprint Footprint `json:"-"`
}

// Footprint is what a group is known to use, whether or not it can be seen now. Kafka leaves what is denied
// out of its answers, so only this tells a revoked ACL from a deletion. It is stored as JSON.
type Footprint struct {
	Topics           []string   `json:"topics,omitempty"`
	DeadLetterTopics []string   `json:"dead_letter_topics,omitempty"`
	Readership       Readership `json:"readership,omitzero"`
}

// Equal reports whether both hold the same.
func (f Footprint) Equal(other Footprint) bool {
	return slices.Equal(f.Topics, other.Topics) && slices.Equal(f.DeadLetterTopics, other.DeadLetterTopics) &&
		f.Readership.Equal(other.Readership)
}

// Precision says how far a lag in seconds can be trusted.
type Precision string

// Estimated and Unknown always come with a reason.
const (
	Exact     Precision = "exact"
	Estimated Precision = "estimated"
	Unknown   Precision = "unknown"
)

// Partition is one group's progress through one partition. A nil offset or lag is unknown.
type Partition struct {
	Topic        string    `json:"topic"`
	Partition    int32     `json:"partition"`
	Committed    *int64    `json:"committed"`
	Start        *int64    `json:"start"`
	End          *int64    `json:"end"`
	LagOffsets   *int64    `json:"lag_offsets"`
	LostOffsets  *int64    `json:"lost_offsets"`
	LagSeconds   *float64  `json:"lag_seconds"`
	Precision    Precision `json:"precision"`
	ErrorSeconds *float64  `json:"error_seconds,omitempty"`
	Reason       string    `json:"reason,omitempty"`
	Owner        *Owner    `json:"owner"`

	// UnfinishedOffsets is LagOffsets less the work done out of order. Only groups on our library have it.
	UnfinishedOffsets *int64 `json:"unfinished_offsets,omitempty"`
	// WaitingOffset is the record that the group is waiting on, when that record was read.
	WaitingOffset *int64 `json:"waiting_offset,omitempty"`
	// Abandoned: the partition is left out of the group's lag. The group has moved away from the topic, or see Ignored.
	Abandoned bool `json:"abandoned,omitempty"`
	// Ignored: nobody reads the partition, and the user has said that this is intended. It is also Abandoned.
	Ignored bool `json:"ignored,omitempty"`
	// ReaderLeft is when the last member that subscribed to the topic was seen to have left, with none in its place.
	ReaderLeft time.Time `json:"reader_left,omitzero"`
	// NeverRead: the group has no members, and has commits in other partitions of the topic but none here.
	NeverRead bool `json:"never_read,omitempty"`
	// OpenTransaction: the waiting record belongs to a transaction that has not ended.
	OpenTransaction bool `json:"open_transaction,omitempty"`
	// PastEnd: the commit lies beyond the end of the log.
	PastEnd bool `json:"past_end,omitempty"`
	// MaybeMarker: what is left was not read, and may be a transaction marker or aborted records.
	MaybeMarker bool `json:"maybe_marker,omitempty"`
	// AwaitsRead: MaybeMarker is set only because the partition's turn to be read has not come.
	AwaitsRead bool `json:"awaits_read,omitempty"`
	// LowerBound: the lag is at least LagSeconds, and may be anything above it.
	LowerBound bool `json:"lower_bound,omitempty"`
	// BadTimestamp: the waiting record's timestamp is missing or is not when it arrived.
	BadTimestamp bool `json:"bad_timestamp,omitempty"`

	Detail *PartitionDetail `json:"detail,omitempty"`
}

// Owner is the member that a partition is assigned to.
type Owner struct {
	MemberID   string `json:"member_id"`
	InstanceID string `json:"instance_id,omitempty"`
	ClientID   string `json:"client_id"`
	Host       string `json:"host"`
}

// UnreadBacklog reports whether offsets wait that nothing has shown to be records or markers.
// A single offset that can never be read does not count: healthy consumers stop one short, at a transaction's marker.
func (p *Partition) UnreadBacklog() bool {
	return p.MaybeMarker && !p.Abandoned && (p.AwaitsRead || p.LagOffsets != nil && *p.LagOffsets > 1)
}

// Summarize orders the partitions and derives the group's lag and completeness from them.
func (g *Group) Summarize() {
	slices.SortFunc(g.Partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	g.Complete = g.Reason == "" && len(g.Partitions) > 0 && !slices.ContainsFunc(g.Partitions, func(p Partition) bool {
		return (p.LagSeconds == nil || p.LowerBound) && !p.Abandoned
	})
	g.LagSeconds = nil
	if worst := g.Worst(); worst != nil {
		g.LagSeconds = worst.LagSeconds
	} else if g.Complete {
		g.LagSeconds = new(0.0) // every partition is abandoned
	}
}

// Worst returns the partition that sets the group's lag, or nil when none is known.
func (g *Group) Worst() *Partition {
	var worst *Partition
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if p.LagSeconds != nil && !p.Abandoned && (worst == nil || *p.LagSeconds > *worst.LagSeconds) {
			worst = p
		}
	}
	return worst
}
