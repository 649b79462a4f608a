package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// Kafka deletes the commits of a group that has been without members for offsets.retention.minutes.
// The group's next start then goes by auto.offset.reset, and repeats or skips everything.

const (
	defaultCommitRetention = 7 * 24 * hour
	// longestExpiryNotice lets a warning that comes on a Friday evening still be in time on Monday morning.
	longestExpiryNotice = 3 * 24 * hour
	// expiryCheckDelay is well over how late Kafka deletes commits. Those that outlast it are being renewed unseen.
	expiryCheckDelay = hour
)

// CommitsExpireKey names the evidence that tells a retention_risk of the commits from one of the records.
const CommitsExpireKey = "commits_expire_in_seconds"

func (w *Window) observeEmptiness() {
	switch {
	case w.group.Members == nil:
	case *w.group.Members > 0:
		w.memberlessSince = time.Time{}
	case w.memberlessSince.IsZero():
		w.memberlessSince = w.time
	}
}

// expiryClockStart returns the earliest and the latest time from which Kafka may be counting the commits' age.
func (e *exam) expiryClockStart() (earliest, latest float64) {
	emptied := seconds(e.memberlessSince)
	committed := seconds(e.lastCommit)
	switch {
	case e.lastCommit.IsZero(), e.hadMembers && e.group.Type == lag.Classic:
		return emptied, emptied
	case committed > emptied:
		return committed, committed
	default:
		// The newer protocols count from each commit, and committing the same offset again cannot be seen.
		return committed, emptied
	}
}

// commitsExpiring warns before Kafka deletes an idle group's commits.
func (e *exam) commitsExpiring() {
	committed := where(e.parts, func(p *part) bool { return p.Committed != nil })
	recordsAtRisk := slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Cause == RetentionRisk })
	if !e.memberless() || e.group.Type == lag.Share || e.group.Detail == nil || len(committed) == 0 || recordsAtRisk {
		return
	}
	retention := valueOr(e.group.Detail.CommitRetentionSeconds, defaultCommitRetention)
	earliest, latest := e.expiryClockStart()
	left := max(0, earliest+retention-e.now)
	if left > min(retention/2, longestExpiryNotice) || e.now > latest+retention+expiryCheckDelay {
		return
	}
	when := "in " + show.Seconds(left)
	if left == 0 {
		when = "at any moment"
	}
	kept := fmt.Sprintf("The brokers keep an idle group's commits for %s.", show.Seconds(retention))
	if e.group.Detail.CommitRetentionSeconds == nil {
		kept = "By default the brokers keep an idle group's commits for 7 days; their setting could not be read."
	}
	f := Finding{
		Cause: RetentionRisk, Severity: Warning, Confidence: Likely,
		Summary: fmt.Sprintf("Kafka may delete the group's commits %s.", when),
		Explanation: sentences(fmt.Sprintf("The group has had no members for at least %s.", show.Seconds(e.now-seconds(e.memberlessSince))), kept,
			"With no commits, its next start repeats or skips every record."),
		Evidence: Evidence{CommitsExpireKey: round(left), "commit_retention_seconds": retention},
		Advice:   "Start a consumer of the group for a moment, or raise offsets.retention.minutes on the brokers. If the group is retired, delete it.",
	}
	// A job with no members renews its commits at each checkpoint, which cannot be seen while its topics are quiet.
	if !e.hadMembers {
		f.Severity = Info
	}
	e.report(committed, f)
}
