package staging

import (
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// scenario is a story from production. Its play returns once the fault is in place, or has run its course.
type scenario struct {
	name   string
	play   func(*run)
	causes []diagnose.Cause
}

func story(name string, play func(*run), causes ...diagnose.Cause) scenario {
	return scenario{name, play, causes}
}

var scenarios = []scenario{
	story("broker_dies", brokerDies, diagnose.PartitionOffline),
	story("rewind", rewind, diagnose.OffsetReset),
	story("skip_to_latest", skipToLatest, diagnose.OffsetReset),
	story("hung_producer", hungProducer, diagnose.OpenTransaction),
	story("database_down", databaseDown, diagnose.Backpressure),
	story("poll_interval_loop", pollIntervalLoop, diagnose.RebalanceLoop),
	story("restart_loop", restartLoop, diagnose.RebalanceLoop),
	story("eager_deploy_java", eagerDeploy(java), diagnose.DeployRebalance),
	story("eager_deploy", eagerDeploy(librdkafka, franzGo), diagnose.DeployRebalance),
	story("scaled_to_zero", scaledToZero, diagnose.NoConsumers),
	story("partitions_unnoticed", partitionsUnnoticed, diagnose.UnownedPartition),
	story("faulty_assignor", faultyAssignor, diagnose.UnownedPartition),
	story("reader_lost", readerLost, diagnose.UnreadTopic),
	story("job_misses_partitions", jobMissesPartitions, diagnose.UnreadPartitions),
	story("hung_call", hungCall, diagnose.StuckMember),
	story("poison_record", poisonRecord, diagnose.StuckPartition),
	story("blocked_key", blockedKey, diagnose.StuckPartition),
	story("hot_key", hotTenant, diagnose.HotPartition),
	story("slow_downstream", slowDownstream, diagnose.ProcessingSlowed),
	story("long_burst", longBurst, diagnose.Burst),
	story("short_burst", shortBurst, diagnose.Burst),
	story("range_over_small_topics", rangeOverSmallTopics, diagnose.UnevenAssignment),
	story("bad_host", badHost, diagnose.SlowMember),
	story("too_few_partitions", tooFewPartitions, diagnose.PartitionCeiling),
	story("too_few_members", tooFewMembers, diagnose.SlowConsumers),
	story("backlog_deleted", backlogDeleted, diagnose.RetentionLoss),
	story("bulk_load_ages", bulkLoadAges, diagnose.RetentionRisk),
	story("invalid_records", invalidRecords, diagnose.DeadLetters),
	story("too_many_members", tooManyMembers, diagnose.IdleMembers),

	story("poison_and_invalid", poisonAndInvalid, diagnose.StuckPartition, diagnose.DeadLetters),
	story("poison_and_hot_key", poisonAndHotTenant, diagnose.StuckPartition, diagnose.HotPartition),
	story("poison_and_too_few", poisonAndTooFew, diagnose.StuckPartition, diagnose.SlowConsumers),
	story("stopped_past_retention", stoppedPastRetention, diagnose.NoConsumers, diagnose.RetentionLoss),

	story("sawtooth", sawtooth),
	story("rare_commits", rareCommits),
	story("checkpointing_job", checkpointingJob),
	story("idle_topic", idleTopic),
	story("trailing_marker", trailingMarker),
	story("skew_that_keeps_up", skewThatKeepsUp),
	story("cooperative_deploy", cooperativeDeploy),
	story("draining", draining),
	story("backfill", backfill),
}
