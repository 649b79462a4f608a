package diagnose

import (
	"fmt"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// loop is a run of members leaving, each time from the same seat.
type loop struct {
	cycles       int
	since, until float64
	member       string // empty when the rebalances fell between sweeps
}

func (l loop) period() float64 { return (l.until - l.since) / float64(l.cycles-1) }

// findLoop tells a loop from a rolling deploy, which empties each seat once.
func (e *exam) findLoop() (found loop) {
	consider := func(l loop) {
		if l.cycles >= 2 && l.cycles >= found.cycles && e.now-l.until < 2*l.period()+grace {
			found = l
		}
	}
	if unseen := e.roster.unseen; len(unseen) > 2 {
		consider(loop{cycles: len(unseen), since: unseen[0], until: unseen[len(unseen)-1]})
	}
	for _, d := range e.roster.departures {
		consider(loop{cycles: d.vacated, since: d.firstVacatedAt, until: d.at, member: who(d.Owner)})
	}
	return found
}

func (e *exam) rebalanceLoop() {
	l := e.findLoop()
	if l.cycles == 0 {
		return
	}
	// Members that catch up each time they come are a scheduled job, or two deploys in a row.
	starved := e.unexplained(func(p *part) bool {
		return p.known && p.lag > e.now-l.until+min(l.period(), 2*max(0, e.usualWait)+grace)
	})
	if len(starved) == 0 {
		return
	}
	var arrived, consumed float64
	for _, p := range starved {
		arrived, consumed = arrived+p.samples.inputRate(l.since, e.now), consumed+p.samples.consumeRate(l.since, e.now)
	}
	if l.period() > upheavalGap && consumed > arrived/2 {
		return
	}
	seen := fmt.Sprintf("The group has rebalanced %d times with no lasting change of members", l.cycles)
	if l.member != "" {
		seen = fmt.Sprintf("%s, or the member in its place, has left %d times", l.member, l.cycles)
	}
	f := Finding{
		Cause: RebalanceLoop, Severity: e.severity(starved), Confidence: Likely,
		Summary: fmt.Sprintf("Members leave and return about every %s (likely a batch that outlasts max.poll.interval.ms, or a crash loop).", show.Seconds(l.period())),
		Explanation: fmt.Sprintf("%s in %s. Meanwhile %s got %s and committed %s.",
			seen, show.Seconds(e.now-l.since), show.Count(len(starved), "partition"), Rate(arrived), Rate(consumed)),
		Evidence: Evidence{"cycles": l.cycles, "period_seconds": round(l.period()), "input_rate": round(arrived), "consume_rate": round(consumed)},
		Advice: "See whether the process restarts. If it does, fix the crash. If not, make a poll's work fit max.poll.interval.ms: " +
			"take fewer records a poll (max.poll.records in Java) and put a time-out on each call. More consumers will not help.",
	}
	e.report(starved, f)
	e.growing = append(e.growing, starved...)
	// One partition that no owner gets past, while the others move, is what brings each owner down.
	if frozen := where(starved, func(p *part) bool { return p.stillSince <= l.since }); len(frozen) == 1 && len(starved) == 1 && len(e.parts) > 1 &&
		frozen[0].owners > 1 && e.lastCommit.Unix() > int64(l.since) {
		e.stuckPartition(frozen)
		e.demoted[RebalanceLoop] = StuckPartition
	}
	// Unless every rebalance stops them, members that keep their place and commit can have troubles of their own.
	kept := func(p *part) bool { return p.Owner != nil && p.ownedSince < l.since }
	for _, c := range e.crews {
		working := !e.eager() && slices.ContainsFunc(c.parts, func(p *part) bool { return kept(p) && p.moves[1] > l.since && !p.overdue })
		e.explain(where(c.parts, func(p *part) bool { return !working || !kept(p) }))
	}
	e.looping = true
}

func (e *exam) deployRebalance() {
	r := &e.roster
	if r.disturbedAt == 0 || e.group.Type != lag.Classic {
		return
	}
	began, quiet := r.upheavalSince, e.now-r.disturbedAt
	left := len(where(r.departures, func(d departure) bool { return d.at >= began && !d.returned }))
	joined := len(where(r.joins, func(at float64) bool { return at >= began }))
	// While members come and go, it may be one short rebalance after another.
	stalled := r.rebalancingSince != 0 && e.now-max(r.rebalancingSince, r.changedAt) > grace
	if !stalled && (!e.eager() || left == 0 || joined == 0) || e.members() == 0 && quiet > grace {
		return
	}
	waiting := e.unexplained(func(p *part) bool { return p.known })
	lagging := where(waiting, isLagging)
	// Once it is over, it explains only a backlog that it built and that is draining.
	usual, seen := e.peakLag(began-minute, began-1)
	peak, _ := e.peakLag(began, e.now)
	over := quiet > leastSpan
	built := slices.ContainsFunc(lagging, func(p *part) bool { return p.behindSince <= r.disturbedAt+leastSpan+e.commitInterval(p) })
	if len(waiting) == 0 || over && (len(lagging) == 0 && quiet > upheavalGap || len(lagging) > 0 && (!built || e.catchUp(lagging) == nil)) ||
		seen && usual > 2*max(0, e.usualWait)+grace && peak < 2*usual && !stalled {
		return
	}
	f := Finding{
		Cause: DeployRebalance, Severity: e.severity(waiting), Confidence: Likely,
		Summary: "Members are being replaced, and each eager rebalance stops every partition.",
		Explanation: fmt.Sprintf("%s left and %d joined in %s, under the %s assignor. The lag peaked at %s.",
			show.Count(left, "member"), joined, show.Seconds(r.disturbedAt-began), e.assignorName(), show.Seconds(peak)),
		Evidence: Evidence{"members_left": left, "members_joined": joined, "assignor": r.assignor, "peak_lag_seconds": round(peak), "duration_seconds": round(r.disturbedAt - began)},
		Advice:   e.rebalanceAdvice(),
	}
	if seen {
		f.Evidence["lag_before_seconds"] = round(usual)
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("Before, it stayed under %s.", show.Seconds(usual)))
	}
	switch {
	case stalled:
		f.Summary = fmt.Sprintf("The group has been rebalancing for %s, waiting for a member that is busy or gone.", show.Seconds(e.now-r.rebalancingSince))
		f.Advice = sentences("It ends when that member polls or times out. Close consumers on shutdown, and keep batches short.", f.Advice)
		e.cannotTell("Whether this rebalance is one of a loop.")
	case over:
		f.Summary = fmt.Sprintf("Members were replaced %s ago, and each eager rebalance stopped every partition.", show.Seconds(quiet))
	}
	paused := r.pausedAt >= began || peak > usual+shortGrace || left+joined > 2
	if f.Severity == Warning && (over || !paused || stalled && len(lagging) == 0) {
		f.Severity = Info
	}
	e.report(waiting, f)
	// A commit that was frozen before the deploy, or has stayed so after it, has a cause of its own.
	e.explain(where(waiting, func(p *part) bool { return !p.overdue || stalled || !e.late(p, max(began-p.stillSince, quiet)) }))
}

func (e *exam) assignorName() string {
	if e.roster.assignor == "" {
		return "group's"
	}
	return e.roster.assignor
}

func (e *exam) rebalanceAdvice() string {
	advice := "From Kafka 4.0, group.protocol=consumer moves partitions with no pause for the whole group."
	if e.roster.assignor == "stream" {
		advice = "Standby replicas (num.standby.replicas) shorten a move, and group.protocol=streams, where the brokers have it, needs no pause for the whole group."
	}
	if e.eager() {
		advice = "Move to the cooperative-sticky assignor (CooperativeStickyAssignor in Java), or from Kafka 4.0 to group.protocol=consumer, " +
			"so that only the partitions that move are paused."
	}
	if !e.roster.static() {
		advice = sentences(advice, "With a group.instance.id, a quick restart causes no rebalance at all.")
	}
	if slices.ContainsFunc(e.parts, func(p *part) bool { return noteOf(p.Partition) != nil }) && e.eager() {
		return "Once every member is on Keepup's library, drop Config.Balancers: the default is cooperative."
	}
	return advice
}
