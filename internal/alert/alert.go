// Package alert decides when an incident begins and ends: pending, firing, resolved.
// It has no I/O and no clock.
//
// The JSON names in this package are a public contract: add, never rename.
package alert

import (
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// Alert is one incident: of one group, of its dead letters, or of a whole cluster.
type Alert struct {
	// ID is the same from the incident's start to its end, through restarts.
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// Group is empty for an incident of the whole cluster.
	Group string `json:"group,omitempty"`
	// Groups lists those that an incident of the whole cluster stands for.
	// It is empty when the incident concerns them all.
	Groups []string `json:"groups,omitempty"`
	// Fault names a fault of the cluster that began while its own incident was open, and so is an incident apart.
	Fault string `json:"fault,omitempty"`
	// Rules lists each rule that has fired in this incident, the gravest first.
	Rules    []Rule            `json:"rules"`
	State    State             `json:"state"`
	Severity diagnose.Severity `json:"severity"`
	Summary  string            `json:"summary"`
	// Findings is the latest diagnosis that was made while the incident lasted.
	// At the end it is again that of the cause which the alert fired or rose with.
	Findings     []diagnose.Finding `json:"findings"`
	LagSeconds   *float64           `json:"lag_seconds"`
	LimitSeconds *float64           `json:"limit_seconds"`
	Muted        bool               `json:"muted"`
	Since        time.Time          `json:"since"`
	FiredAt      time.Time          `json:"fired_at,omitzero"`
	ResolvedAt   time.Time          `json:"resolved_at,omitzero"`
	// Ending is set once the alert is resolved.
	Ending Ending `json:"ending,omitempty"`
}

// Subject is what an incident is about. Each has one incident at a time.
type Subject struct {
	Cluster, Group string
	// DeadLetters are apart from their group's lag: they can trickle for weeks, and must not hide its next stall.
	DeadLetters bool
	// Fault is as in Alert.
	Fault string
}

// Subject returns what the alert is about.
func (a Alert) Subject() Subject {
	return Subject{Cluster: a.Cluster, Group: a.Group, DeadLetters: slices.Contains(a.Rules, DeadLetters), Fault: a.Fault}
}

// Rule names a reason to alert.
type Rule string

// The rules.
const (
	OverLimit         Rule = "over_limit"
	SlowCatchUp       Rule = "slow_catch_up"
	LimitForecast     Rule = "limit_forecast"
	RetentionForecast Rule = "retention_forecast"
	DeadLetters       Rule = "dead_letters"
	Blind             Rule = "blind"
	PartitionsOffline Rule = "partitions_offline"
)

// State is how far an incident has come.
type State string

// A pending incident that ends has told no one, and leaves no trace.
const (
	Pending  State = "pending"
	Firing   State = "firing"
	Resolved State = "resolved"
)

// Ending says why an incident is over. Only Recovered is good news.
type Ending string

// The endings.
const (
	Recovered  Ending = "recovered"
	Gone       Ending = "gone"        // the group, or its place in the partition that was late, no longer exists
	Unwatched  Ending = "unwatched"   // the cluster, the group or the rule is no longer watched
	HandedOver Ending = "handed_over" // a cluster's fault is over, and groups still in trouble alert by themselves
)

// Mute silences the notifications of matching groups. Their alerts are still tracked.
type Mute struct {
	ID string `json:"id"`
	// Cluster and Group are patterns. An empty one matches all.
	Cluster string `json:"cluster,omitempty"`
	Group   string `json:"group,omitempty"`
	Reason  string `json:"reason"`
	// Until is zero only for a mute from the config file, which may last for ever.
	Until time.Time `json:"until,omitzero"`
	// FromConfig mutes cannot be removed through the API.
	FromConfig bool `json:"from_config"`
}
