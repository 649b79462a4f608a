package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// outlook fills in all of a report but its findings.
func (e *exam) outlook(limit time.Duration) Report {
	g := e.group
	r := Report{
		Group: g.Name, Time: e.time, Status: Status(g.Status(limit).String()), LagSeconds: clone(g.LagSeconds), LimitSeconds: e.limit,
		Complete: g.Complete, Reason: g.Reason, Members: clone(g.Members), MembersNeeded: e.needed, MemberCapacity: e.memberCapacity(),
		Inactive:       e.memberless() && !e.Active(),
		WatchedSeconds: round(e.now - e.first), Partitions: make([]Flow, len(e.parts)),
	}
	rated := len(e.parts) > 0 && g.Reason == ""
	for i, p := range e.parts {
		r.Partitions[i] = Flow{Partition: p.id, LagSeconds: clone(p.LagSeconds), LagOffsets: clone(p.LagOffsets)}
		if rated = rated && p.rated; p.rated {
			r.Partitions[i].InputRate, r.Partitions[i].ConsumeRate = new(round(p.input)), new(round(p.consume))
		}
		if r.Reason == "" && (p.LagSeconds == nil || r.Status == Unknown && (p.MaybeMarker || p.NeverRead && p.LowerBound)) {
			r.Reason = fmt.Sprintf("%s: %s", p.id, p.Reason)
		}
	}
	if rated {
		r.InputRate, r.ConsumeRate = new(round(sum(e.parts, inputOf))), new(round(sum(e.parts, consumeOf)))
	}
	r.Trend, r.CatchUpSeconds = e.trend(rated)
	r.LimitInSeconds = e.limitIn(r.Status)
	if r.Trend != KeepingUp && e.members() > 0 && e.now-e.first < 2*defaultPollInterval && e.roster.disturbedAt != 0 &&
		!slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Cause == RebalanceLoop }) {
		e.cannotTell("Whether this rebalance is one of a loop.")
	}
	if e.now == e.first {
		e.untold = []string{"Anything that needs a rate: it has been measured only once."}
	}
	return r
}

// defaultPollInterval is Java's max.poll.interval.ms, and so the usual period of a loop.
const defaultPollInterval = 5 * minute

func (e *exam) trend(rated bool) (Trend, *float64) {
	lagging := where(e.parts, isLagging)
	whole := rated && e.group.Complete && !slices.ContainsFunc(e.parts, e.mayHideBacklog)
	switch {
	case slices.ContainsFunc(e.growing, func(p *part) bool { return p.rated && p.frozen > 0 && p.overdue && e.growth(p) == 1 }):
		return NotGaining, nil
	case len(lagging) > 0 && e.now > e.first && (e.usualWait >= 0 || lagging[0].overdue):
		catchUp := e.catchUp(lagging)
		if catchUp == nil {
			return NotGaining, nil
		}
		if whole {
			return CatchingUp, catchUp
		}
	case len(lagging) == 0 && len(e.growing) == 0 && whole &&
		!slices.ContainsFunc(e.parts, func(p *part) bool { return !p.hasMoved() && p.lag > 2*max(0, e.usualWait)+grace }):
		return KeepingUp, new(0.0)
	}
	return TrendUnknown, nil
}

// mayHideBacklog reports whether offsets that were not read have waited for longer than a commit takes.
func (e *exam) mayHideBacklog(p *part) bool {
	waited := valueOr(p.LagSeconds, 0)
	return p.MaybeMarker && waited > e.limit || p.UnreadBacklog() && waited > 2*max(0, e.usualWait)+grace
}

// growth is the seconds of lag that a partition adds each second.
func (e *exam) growth(p *part) float64 {
	input, consume := p.crew.input(), p.crew.consume()
	switch {
	case p.overdue && (consume == 0 || p.halted):
		return 1
	case input <= consume:
		return 0
	default:
		return 1 - consume/input
	}
}

func (e *exam) limitIn(status Status) (soonest *float64) {
	if status == Behind {
		return nil
	}
	for _, p := range e.growing {
		if growth := e.growth(p); p.known && growth > 0 {
			in := round(max(0, e.limit-p.lag) / growth)
			soonest = new(min(in, *cmp.Or(soonest, &in)))
		}
	}
	return soonest
}

func clone[T any](pointer *T) *T {
	if pointer == nil {
		return nil
	}
	return new(*pointer)
}
