package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// commitsToPassOver is how often a job must commit without a partition to be taken not to read it.
// The first such commit may be of a checkpoint from before the records came.
const commitsToPassOver = 2

// unreadTopic reports the topics that have lost their last reader while the group has other members.
func (e *exam) unreadTopic() {
	if e.memberless() {
		return
	}
	unread := e.unexplained(func(p *part) bool { return !p.ReaderLeft.IsZero() })
	if len(unread) == 0 {
		e.formerTopics()
		return
	}
	topics := distinct(each(unread, func(p *part) string { return p.Topic }))
	worst := unread[0]
	absence := max(0, e.now-seconds(worst.ReaderLeft))
	backlog := int64(sum(unread, backlogOf))
	f := Finding{
		Cause: UnreadTopic, Severity: e.severity(unread), Confidence: Certain,
		Summary: fmt.Sprintf("No member reads %s any more.", list(topics)),
		Explanation: fmt.Sprintf("The last member that subscribed to %s left %s ago, and no new member has taken its place. %s %s waiting. The group still has %s.",
			worst.Topic, show.Seconds(absence), show.Count(backlog, "offset"), agree(int(backlog), "is", "are"), show.Count(e.members(), "member")),
		Evidence: Evidence{"topics": topics, "unread_seconds": round(absence), "waiting_offsets": backlog, "members": e.members()},
		Advice:   fmt.Sprintf("Start the consumer that read %s. If it was retired on purpose, %s.", list(topics), declare(topics)),
	}
	// A member that restarts is away for a moment, and a single offset may be a transaction's marker.
	waiting := slices.ContainsFunc(unread, func(p *part) bool { return backlogOf(p) > 0 && !p.MaybeMarker })
	if !waiting || f.Severity == Warning && absence <= grace {
		f.Severity = Info
	}
	e.add(unread, f)
}

// formerTopics tells of the backlogs that are left out of the lag. A reader that was lost before the watch began looks just like a move.
func (e *exam) formerTopics() {
	former := where(e.group.Partitions, func(p lag.Partition) bool {
		return p.Abandoned && !p.Ignored && valueOr(p.LagOffsets, 0) > 0
	})
	if len(former) == 0 {
		return
	}
	topics := distinct(each(former, func(p lag.Partition) string { return p.Topic }))
	var backlog int64
	for _, p := range former {
		backlog += *p.LagOffsets
	}
	e.report(nil, Finding{
		Cause: UnreadTopic, Severity: Info, Confidence: Likely,
		Summary: fmt.Sprintf("No member reads %s, which the group used to read.", list(topics)),
		Explanation: fmt.Sprintf("%s %s waiting there, and left out of the lag. Either the group has moved on, or the reader stopped before the watch began.",
			show.Count(backlog, "offset"), agree(int(backlog), "is", "are")),
		Evidence: Evidence{"topics": topics, "waiting_offsets": backlog, "members": e.members()},
		Advice:   fmt.Sprintf("If the group should still read %s, start that consumer. If not, %s.", list(topics), declare(topics)),
	})
}

// unreadPartitions reports the partitions with records in which a job with no members has never committed.
func (e *exam) unreadPartitions() {
	unread := e.unexplained(func(p *part) bool { return p.NeverRead && backlogOf(p) > 0 })
	if len(unread) == 0 {
		return
	}
	// The setting that the advice gives must cover the partitions that are still empty too.
	neverRead := where(e.parts, func(p *part) bool { return p.NeverRead })
	backlog := int64(sum(unread, backlogOf))
	f := Finding{
		Cause: UnreadPartitions, Severity: e.severity(unread), Confidence: Likely,
		Summary: fmt.Sprintf("The group has never committed in %s.", names(unread)),
		Explanation: fmt.Sprintf("It has no members, as with a job that picks its own partitions, and has commits in other partitions of %s. Up to %s %s waiting.",
			unread[0].Topic, show.Count(backlog, "offset"), agree(int(backlog), "is", "are")),
		Evidence: Evidence{"waiting_offsets": backlog, "unread_partitions": len(unread)},
		Advice: "Restart the job, or turn on its discovery of new partitions, and have it read them from the earliest offset. " +
			"If it is meant to read only some partitions, " + declare(partitionRanges(neverRead)) + ".",
	}
	passedOver := slices.ContainsFunc(unread, func(p *part) bool { return p.passedOver >= commitsToPassOver })
	if f.Severity == Warning && !passedOver {
		f.Severity = Info
		e.cannotTell("Whether the next commit will include the partitions that have none.")
	}
	e.add(unread, f)
}

// declare words the setting that marks topics or partitions as unread on purpose.
func declare(entries []string) string {
	const most = 10
	if len(entries) > most {
		entries = append(entries[:most:most], "…")
	}
	return fmt.Sprintf("set ignore_unread: [%s] for this group in the config, or pass --ignore-unread on the command line", strings.Join(entries, ", "))
}

// partitionRanges writes sorted partitions as ignore_unread takes them: orders/2-3.
func partitionRanges(parts []*part) (ranges []string) {
	for len(parts) > 0 {
		first := parts[0].id
		length := 1
		for length < len(parts) && parts[length].id == (Partition{first.Topic, first.Number + int32(length)}) {
			length++
		}
		text := first.String()
		if length > 1 {
			text += fmt.Sprintf("-%d", parts[length-1].id.Number)
		}
		ranges = append(ranges, text)
		parts = parts[length:]
	}
	return ranges
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
