package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (e *exam) memberless() bool { return e.group.Members != nil && *e.group.Members == 0 }

func (e *exam) noConsumers() {
	if !e.memberless() {
		return
	}
	waiting := e.unexplained(func(p *part) bool { return p.known && p.lag > 0 })
	still := e.now - max(e.first, seconds(e.lastCommit))
	if len(waiting) == 0 {
		return
	}
	p := waiting[0]
	// A job that assigns itself partitions has no members either. Its commits show that it lives.
	stopped := e.late(p, min(still, p.lag)) && p.lag > 2*e.roster.longestAbsence
	left := e.roster.everJoined && seconds(e.lastCommit) <= e.roster.emptySince
	severity := e.severity(waiting)
	// A job's first wait, if it had only just started, is shorter than the rest.
	regular := e.roster.everJoined || p.moves[1] != 0
	switch {
	case stopped && (regular || severity == Critical), (severity == Critical || len(e.lost()) > 0) && (left || e.usualWait < 0):
	case left && e.roster.longestAbsence == 0 && min(e.now-e.roster.emptySince, p.lag) > grace:
	case left || stopped || e.usualWait < 0:
		severity = Info
		e.cannotTell("Whether it has stopped, or is a job that commits now and then.")
	default:
		return
	}
	backlog := int64(sum(waiting, backlogOf))
	f := Finding{
		Cause: NoConsumers, Severity: severity, Confidence: Likely,
		Summary:  "The group has no members and is not committing.",
		Evidence: Evidence{"members": 0, "waiting_offsets": backlog, "oldest_seconds": round(p.lag), "no_commit_seconds": round(still)},
		Advice:   "Start the consumers. If the group is no longer used, delete it or mute it.",
	}
	since := fmt.Sprintf("No commit in the %s watched.", show.Seconds(still))
	if !e.lastCommit.IsZero() {
		still = e.now - seconds(e.lastCommit)
		f.Evidence["no_commit_seconds"], f.Evidence["last_commit"] = round(still), e.lastCommit.UTC().Format(time.RFC3339)
		since = fmt.Sprintf("It was last seen to commit %s ago.", show.Seconds(still))
	}
	if left {
		f.Confidence, f.Evidence["empty_seconds"] = Certain, round(e.now-e.roster.emptySince)
		f.Summary = fmt.Sprintf("The group's last member left %s ago.", show.Seconds(e.now-e.roster.emptySince))
	}
	f.Explanation = sentences(since, fmt.Sprintf("%s %s waiting, the oldest for %s.", show.Count(backlog, "offset"), agree(int(backlog), "is", "are"), show.Seconds(p.lag)))
	if !left && severity != Info {
		f.Explanation = sentences(f.Explanation, e.doubtIfUnproven())
	}
	e.add(waiting, f)
}

// assigned reports whether the group has settled on an assignment that we can see all of.
func (e *exam) assigned() bool {
	return e.group.State == "Stable" && e.group.Type != lag.Share && e.group.Detail != nil && e.now > e.first &&
		(e.roster.disturbedAt == 0 || e.now-e.roster.disturbedAt > grace) &&
		slices.ContainsFunc(e.crews, func(c *crew) bool { return c.owner != nil })
}

func (e *exam) unownedPartition() {
	if !e.assigned() {
		return
	}
	unowned := e.unexplained(func(p *part) bool {
		return p.Owner == nil && (p.ownedSince == e.first || e.now-p.ownedSince > grace) && p.moves[0] <= p.ownedSince
	})
	if len(unowned) == 0 {
		return
	}
	backlog, since := int64(sum(unowned, backlogOf)), e.now-unowned[0].ownedSince
	f := Finding{
		Cause: UnownedPartition, Severity: e.severity(unowned), Confidence: Certain,
		Summary:     fmt.Sprintf("No member owns %s, though the group is stable.", names(unowned)),
		Explanation: fmt.Sprintf("That has been so for at least %s, with %s waiting.", show.Seconds(since), show.Count(backlog, "offset")),
		Evidence:    Evidence{"unowned_seconds": round(since), "waiting_offsets": backlog, "members": e.members(), "assignor": e.roster.assignor},
		Advice: "Restart one member to force a rebalance. New partitions wait for the members' metadata.max.age.ms; " +
			"if these are not new, check the assignor and that all members subscribe alike.",
	}
	if e.group.Type != lag.Classic {
		f.Advice = "The broker assigns this group's partitions. Restart one member to force a new assignment, and check the coordinator's log."
	}
	if backlog == 0 {
		f.Severity = Info
	}
	e.add(unowned, f)
}

func (e *exam) idle() []lag.Owner {
	if !e.assigned() || e.group.Reason != "" {
		return nil
	}
	busy := make(map[string]bool, len(e.crews))
	for _, c := range e.crews {
		busy[valueOr(c.owner, lag.Owner{}).MemberID] = true
	}
	return where(e.group.Detail.Members, func(m lag.Owner) bool { return !busy[m.MemberID] })
}

func (e *exam) idleMembers() {
	idle := e.idle()
	if len(idle) == 0 {
		return
	}
	advice := fmt.Sprintf("Remove %s, unless kept as spares.", show.Count(len(idle), "member"))
	if len(e.parts) > e.members()-len(idle) && e.roster.assignor == "range" {
		advice = sentences(advice, "Or put them to work: the range assignor deals out each topic alone.", e.evenAssignorAdvice())
	}
	e.report(nil, Finding{
		Cause: IdleMembers, Severity: Info, Confidence: Certain,
		Summary:     fmt.Sprintf("%d of %s %s no partition.", len(idle), show.Count(e.members(), "member"), agree(len(idle), "owns", "own")),
		Explanation: fmt.Sprintf("The group reads %s. Idle: %s.", show.Count(len(e.parts), "partition"), list(each(idle, who))),
		Evidence:    Evidence{"idle_members": len(idle), "members": e.members(), "partitions": len(e.parts)},
		Advice:      advice,
	})
}
