package diagnose

// Finding is one cause of lag. A report has at most one of each cause.
// Its text may quote Kafka, so it must be escaped wherever it is shown.
// It may quote a record's key or a handler's error, so only Public may go into a notification or the log.
type Finding struct {
	Cause      Cause       `json:"cause"`
	Severity   Severity    `json:"severity"`
	Confidence Confidence  `json:"confidence"`
	Partitions []Partition `json:"partitions"`
	Summary    string      `json:"summary"`
	// Explanation is the evidence in sentences.
	Explanation string   `json:"explanation"`
	Evidence    Evidence `json:"evidence"`
	Advice      string   `json:"advice"`
}

// Evidence holds what was measured: numbers, and names such as a key or a host.
type Evidence map[string]any

// Severity says how soon someone should look.
type Severity string

// A healthy group has no finding above Info.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"  // a fault, with the lag still within the limit
	Critical Severity = "critical" // the lag is over the limit, or records are lost
)

// Rank orders severities, the gravest highest.
func (s Severity) Rank() int {
	switch s {
	case Critical:
		return 2
	case Warning:
		return 1
	default:
		return 0
	}
}

// Confidence says whether a cause was reported or inferred.
type Confidence string

// Certain needs the word of the broker, or a fresh note from our library.
const (
	Certain Confidence = "certain"
	Likely  Confidence = "likely"
)

// Cause names a kind of finding.
type Cause string

// The causes. docs/findings.md gives the signs of each.
const (
	PartitionOffline Cause = "partition_offline"
	OffsetReset      Cause = "offset_reset"
	OpenTransaction  Cause = "open_transaction"
	Backpressure     Cause = "backpressure"
	RebalanceLoop    Cause = "rebalance_loop"
	UnreadTopic      Cause = "unread_topic"
	DeployRebalance  Cause = "deploy_rebalance"
	NoConsumers      Cause = "no_consumers"
	UnreadPartitions Cause = "unread_partitions"
	UnownedPartition Cause = "unowned_partition"
	StuckMember      Cause = "stuck_member"
	StuckPartition   Cause = "stuck_partition"
	HotPartition     Cause = "hot_partition"
	ProcessingSlowed Cause = "processing_slowed"
	Burst            Cause = "burst"
	UnevenAssignment Cause = "uneven_assignment"
	SlowMember       Cause = "slow_member"
	PartitionCeiling Cause = "partition_ceiling"
	SlowConsumers    Cause = "slow_consumers"
	RetentionLoss    Cause = "retention_loss"
	RetentionRisk    Cause = "retention_risk"
	DeadLetters      Cause = "dead_letters"
	IdleMembers      Cause = "idle_members"
)

// Causes lists every cause, each above those that can be its symptom.
var Causes = []Cause{
	PartitionOffline, OffsetReset, OpenTransaction, Backpressure, RebalanceLoop, UnreadTopic, DeployRebalance, NoConsumers,
	UnreadPartitions, UnownedPartition, StuckMember, StuckPartition, HotPartition, ProcessingSlowed, Burst, UnevenAssignment,
	SlowMember, PartitionCeiling, SlowConsumers, RetentionLoss, RetentionRisk, DeadLetters, IdleMembers,
}
