package diagnose

import "time"

// Event is something that happened to a group. Group, Kind, Time and Subject
// identify it: one that is given again replaces the earlier version.
type Event struct {
	Group string    `json:"group"`
	Kind  EventKind `json:"kind"`
	Time  time.Time `json:"time"`
	// Subject is the member's id, the topic, or the deploy's text.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// Until is when a rebalance was first seen to be over.
	Until *time.Time `json:"until,omitempty"`
	// Cost is set for a deploy.
	Cost *Cost `json:"cost,omitempty"`
}

// EventKind names a kind of event.
type EventKind string

// The kinds of event.
const (
	Rebalanced      EventKind = "rebalance"
	MemberJoined    EventKind = "member_joined"
	MemberLeft      EventKind = "member_left"
	OffsetsReset    EventKind = "offset_reset"
	PartitionsAdded EventKind = "partitions_added"
	Deployed        EventKind = "deploy"
)

// Cost is what a deploy did to a group's lag.
type Cost struct {
	// PeakLagSeconds is nil until a lag has been measured.
	PeakLagSeconds *float64 `json:"peak_lag_seconds"`
	// RecoverSeconds runs from the deploy until the lag was back to what it had been. It is nil until then.
	RecoverSeconds *float64 `json:"recover_seconds"`
}
