package diagnose

import (
	"fmt"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// turnCanTake is how long a partition may wait while its owner works through a fetch from another.
const turnCanTake = 10 * minute

// stuck sorts frozen commits into those of a stuck member, a stuck partition, and a queue.
func (e *exam) stuck() {
	var partitions []*part
	var members []*crew
	for _, c := range e.crews {
		frozen := where(c.parts, e.frozenUnderOwner)
		blocked := where(c.parts, func(p *part) bool { return !p.explained && e.blocked(p) != nil && (p.overdue || p.frozen > grace) })
		partitions = append(partitions, blocked...)
		if frozen = where(frozen, func(p *part) bool { return !slices.Contains(blocked, p) }); len(frozen) == 0 {
			continue
		}
		since := e.now - slices.Min(each(frozen, func(p *part) float64 { return p.frozen }))
		moving := where(c.parts, func(p *part) bool { return p.moves[0] > since && !e.late(p, e.now-p.moves[0]) })
		switch {
		case len(moving) > 0:
			partitions = append(partitions, where(frozen, func(p *part) bool { return e.passedOver(p, moving) })...)
		case len(frozen) > 1 && c.owner != nil:
			members = append(members, c)
		case !slices.ContainsFunc(c.parts, func(p *part) bool { return !p.explained && p != frozen[0] && p.frozen > frozen[0].frozen/2 }) || c.owner == nil:
			partitions = append(partitions, frozen...)
		default: // its other partitions are about to be overdue too
			members = append(members, c)
		}
	}
	e.stuckMembers(members)
	e.stuckPartition(worstFirst(partitions))
	if e.usualWait < 0 && len(e.unexplained(func(p *part) bool { return p.frozen > 0 })) > 0 {
		e.cannotTell(stuckOrFarApart)
	}
}

// frozenUnderOwner gives a new owner its own time to commit, unless the partition has already outlasted others.
func (e *exam) frozenUnderOwner(p *part) bool {
	if p.explained || !p.overdue {
		return false
	}
	settled := max(p.ownedSince, e.roster.pausedAt)
	return settled <= e.first || e.late(p, min(p.frozen, e.now-settled)) || p.owners > 1 && e.late(p, (p.frozen-p.unseenFor-p.unownedFor)/3)
}

// passedOver tells a stuck partition from one that waits its turn: a busy consumer
// works through all that it has fetched from one partition before it starts on the next.
func (e *exam) passedOver(p *part, moving []*part) bool {
	since, halfway := e.now-p.frozen, e.now-p.frozen/2
	// A sibling that is on to newer records has been fetched again, and so have two that take turns.
	refetched := func(m *part) bool { return m.moves[0] > halfway && (m.delay == 0 && !m.lagging || m.lag < p.frozen/2) }
	takesTurns := func(m *part) bool {
		return m.moves[2] > since && slices.ContainsFunc(moving, func(n *part) bool {
			return n != m && n.moves[2] > since && m.moves[0] > n.moves[2] && n.moves[0] > m.moves[2]
		})
	}
	if p.frozen > turnCanTake || slices.ContainsFunc(moving, refetched) || len(moving) == len(p.crew.parts)-1 && len(where(moving, takesTurns)) == len(moving) {
		return true
	}
	e.cannotTell("Whether a partition that stands still is stuck, or waits its turn behind its member's other backlogs.")
	return false
}

func (e *exam) stuckPartition(stuck []*part) {
	if len(stuck) == 0 {
		return
	}
	p := stuck[0]
	at, arrived := valueOr(p.WaitingOffset, p.commit), p.end-p.endThen
	atLeast := "at least "
	if p.hasMoved() {
		atLeast = ""
	}
	f := Finding{
		Cause: StuckPartition, Severity: e.severity(stuck), Confidence: Likely,
		Summary:     fmt.Sprintf("%s is stuck at offset %s (likely a poison record or a hung call).", p.id, show.Number(at)),
		Explanation: fmt.Sprintf("No commit for %s%s while %s arrived.", atLeast, show.Seconds(p.frozen), show.Count(arrived, "offset")),
		Evidence:    Evidence{"offset": at, "frozen_seconds": round(p.frozen), "arrived_offsets": arrived, "owners": p.owners},
		Advice: fmt.Sprintf("More consumers will not help. Look at the record (%s), then dead-letter it or fix the handler. "+
			"Bounded retries and a time-out keep it from coming back.", e.peekCommand(p)),
	}
	if at < 0 {
		f.Summary = fmt.Sprintf("%s has never been committed (likely a poison record, a hung call, or a consumer that does not commit).", p.id)
		delete(f.Evidence, "offset")
	}
	if e.group.Type == lag.Share {
		f.Summary = fmt.Sprintf("%s is not being worked on (likely hung calls).", p.id)
		f.Advice = "The broker's delivery limit gets past a poison record, so look at the members: take a thread dump, and check what they call."
	}
	moving := len(where(p.crew.parts, func(other *part) bool { return other.moves[0] > p.stillSince }))
	f.Evidence["owner_partitions_moving"] = moving
	if p.Owner != nil {
		f.Evidence["member"] = who(*p.Owner)
		if moving > 0 {
			f.Explanation = sentences(f.Explanation, fmt.Sprintf("The same member's %s %s moving.", show.Count(moving, "other partition"), agree(moving, "is", "are")))
		}
	}
	if p.owners > 1 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("%d owners in turn have failed to get past it.", p.owners))
	}
	if e.addWhatTheLibrarySays(&f, p); f.Confidence != Certain {
		f.Explanation = sentences(f.Explanation, e.doubtIfUnproven())
	}
	if others := stuck[1:]; len(others) > 0 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("%s %s stuck too.", names(others), agree(len(others), "is", "are")))
	}
	e.add(stuck, f)
}

func (e *exam) stuckMembers(members []*crew) {
	if len(members) == 0 {
		return
	}
	stuck := e.unexplained(func(p *part) bool { return slices.Contains(members, p.crew) && p.frozen > 0 })
	p, named := stuck[0], each(members, func(c *crew) string { return who(*c.owner) })
	others := len(where(e.crews, func(c *crew) bool {
		return slices.ContainsFunc(c.parts, func(other *part) bool { return other.moves[0] > e.now-p.frozen/2 })
	}))
	f := Finding{
		Cause: StuckMember, Severity: e.severity(stuck), Confidence: Likely,
		Summary: fmt.Sprintf("%s %s in the group but %s stopped committing (likely a hung call or a poison record).",
			list(named), agree(len(members), "is", "are"), agree(len(members), "has", "have")),
		Explanation: fmt.Sprintf("No commit on %s for %s, with %s waiting.", names(stuck), show.Seconds(p.frozen), show.Count(int64(sum(stuck, backlogOf)), "offset")),
		Evidence:    Evidence{"member_names": named, "frozen_seconds": round(p.frozen), "waiting_offsets": int64(sum(stuck, backlogOf)), "members_moving": others},
		Advice:      fmt.Sprintf("Look at the waiting records (%s) and take a thread dump, then restart it. Put a time-out on each call.", e.peekCommand(p)),
	}
	switch {
	case others > 0:
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("%s %s committing.", show.Count(others, "other member"), agree(others, "is", "are")))
	case len(members) > 1:
		f.Advice = sentences("As all have stopped, check first what they all call.", f.Advice)
	}
	f.Explanation = sentences(f.Explanation, e.doubtIfUnproven())
	if p.Owner.InstanceID != "" {
		f.Advice = sentences(f.Advice, "A static member that is down keeps its partitions until its session times out.")
	}
	e.add(stuck, f)
}
