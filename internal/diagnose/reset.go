package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// newsFor is how long a finding outlives something that happened once.
	newsFor = 10 * minute
	// A leap is work at so many times the pace that members at full stretch had shown. Where they
	// have not been stopped it takes far more, since a downstream that recovers speeds them up too.
	leapFactor, liveLeapFactor = 8, 50
	leastLeap                  = 20
)

// jump is a commit that moved by some other means than work.
type jump struct {
	at       float64
	from, to int64
	// Only a leap by a group with no members can be a job that ran late. That depends on its limit.
	lagBefore   float64
	mayBeJobRun bool
}

// observeJump reports whether a move of the commit was a jump, and keeps it if it is news.
func (t *track) observeJump(w *Window, p *lag.Partition, commit int64) bool {
	last := t.samples.last()
	found := &jump{at: w.now, from: t.commit, to: commit, lagBefore: t.lag}
	if commit < t.commit {
		// A member that has just lost a partition can commit over the new owner's first steps.
		// A new coordinator gives the commit before the last until its followers have fetched.
		unsettled := max(w.roster.disturbedAt, w.roster.movedAt) >= last.at || w.group.Detail == nil
		if stale := t.pace() * (t.longestWait() + trailingBy); !unsettled || float64(t.commit-commit) > stale {
			t.jump = found
		}
		return true
	}
	if noteOf(p) != nil || w.group.Type == lag.Share || commit-t.commit < leastLeap || t.startedOver(w, p) {
		return false
	}
	unattended := w.roster.emptySince != 0 && w.roster.emptySince <= last.at && w.group.Detail != nil && !w.missed(t)
	switch {
	case unattended && w.roster.everJoined && w.roster.longestAbsence == 0 && w.roster.emptySince < last.at && t.lag > trailingBy:
	case unattended && !w.roster.everJoined && !t.hasMoved():
		found.mayBeJobRun = true
	case t.behindSince != 0 && t.moves[1] >= t.behindSince && valueOr(p.LagSeconds, 0) < t.lag/2 && w.outran(t):
	default:
		return false
	}
	t.jump = found
	return !found.mayBeJobRun
}

// outran looks at all of the last owner's partitions, since a member may give one of them all its time.
func (w *Window) outran(of *track) bool {
	var advance, pace float64
	for _, t := range w.current {
		if t.owner == of.owner && len(t.samples) > 0 {
			from, to := max(w.before-minute, of.behindSince), w.before-1
			advance, pace = advance+float64(t.advance), pace+max(t.samples.consumeRate(from, to), t.samples.inputRate(from, to))
		}
	}
	factor := float64(leapFactor)
	if _, stayed := w.roster.members[of.owner]; stayed {
		factor = liveLeapFactor
	}
	return pace > 0 && advance > factor*pace*(w.now-of.stillSince)
}

// resetEvents gives one event for each topic whose commits jumped at this sweep.
func (w *Window) resetEvents() (events []Event) {
	jumped := where(w.current, func(t *track) bool { return t.jump != nil && t.jump.at == w.now && !t.jump.mayBeJobRun })
	for _, topic := range slices.Compact(each(jumped, func(t *track) string { return t.id.Topic })) {
		ofTopic := where(jumped, func(t *track) bool { return t.id.Topic == topic })
		moves := each(ofTopic, func(t *track) string { return fmt.Sprintf("%s from %d to %d", t.id, t.jump.from, t.jump.to) })
		events = append(events, w.event(OffsetsReset, topic, "Offsets were reset: "+strings.Join(moves, ", ")+"."))
	}
	return events
}

func (e *exam) offsetReset() {
	if past := e.unexplained(func(p *part) bool { return p.PastEnd }); len(past) > 0 {
		p := past[0]
		e.add(past, Finding{
			Cause: OffsetReset, Severity: Critical, Confidence: Certain,
			Summary:     fmt.Sprintf("The commit of %s is past the end of the log.", names(past)),
			Explanation: fmt.Sprintf("%s is committed at %s and ends at %s.", p.id, show.Number(p.commit), show.Number(*p.End)),
			Evidence:    Evidence{"committed": p.commit, "end": *p.End},
			Advice:      "Records written up to that commit may be skipped. Stop the group, and reset its offsets into the log.",
		})
		return
	}
	jumped := e.unexplained(func(p *part) bool {
		j := p.jump
		return j != nil && (!j.mayBeJobRun || j.lagBefore > e.limit) && (e.now-j.at < newsFor || p.lagging && p.commit < j.from)
	})
	if len(jumped) == 0 {
		return
	}
	var back, forward int64
	var ago float64
	before := map[string]int64{}
	for _, p := range jumped {
		back, forward = back+max(0, p.jump.from-p.jump.to), forward+max(0, p.jump.to-p.jump.from)
		ago, before[p.id.String()] = max(ago, e.now-p.jump.at), p.jump.from
	}
	f := Finding{
		Cause: OffsetReset, Severity: e.severity(jumped), Confidence: Certain,
		Summary:  fmt.Sprintf("The commits of %s jumped back by %s, %s ago.", names(jumped), show.Count(back, "offset"), show.Seconds(ago)),
		Evidence: Evidence{"committed_before": before, "rewound_offsets": back, "skipped_offsets": forward, "seconds_ago": round(ago)},
		Explanation: "Before the jump: " + list(each(jumped, func(p *part) string {
			return fmt.Sprintf("%s at %s", p.id, show.Number(p.jump.from))
		})) + ".",
		Advice: "If that was not meant, stop the group and restore those offsets with kafka-consumer-groups --reset-offsets.",
	}
	if forward > back {
		f.Confidence = Likely
		f.Summary = fmt.Sprintf("The commits of %s leapt over %s, %s ago, that the group seems not to have read.",
			names(jumped), show.Count(forward, "offset"), show.Seconds(ago))
	}
	if jumped[0].jump.mayBeJobRun {
		f.Explanation = sentences(f.Explanation, "A job that commits less often than its limit looks the same, until it commits again.")
	}
	e.report(jumped, f)
	// Work that is being done again explains its member's lag, but only while it is being done.
	for _, p := range where(jumped, func(p *part) bool { return p.commit < p.jump.from }) {
		e.explain(where(p.crew.parts, func(p *part) bool { return !p.overdue }))
	}
}
