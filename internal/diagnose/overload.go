package diagnose

import (
	"math"
	"slices"
)

// strain is the members that have more to do than they get done, beside those that do not.
type strain struct {
	parts        []*part // lagging, the latest first
	behind, fine []*crew
	// catchUp is nil when some backlog is not shrinking.
	catchUp *float64
}

// overload explains the backlogs that are being worked on.
func (e *exam) overload() {
	if e.hotPartition(); e.looping || len(e.unexplained(isLagging)) == 0 {
		return
	}
	s := e.measureStrain()
	if s == nil {
		return
	}
	if e.now-e.roster.disturbedAt < leastSpan && e.gravity(s.parts) == Info {
		e.cannotTell("Whether the members keep up: they have only just rebalanced.")
		return
	}
	if s.catchUp != nil { // a backlog that is draining leaves nothing to fix, unless retention gets there first
		for _, cause := range []Cause{Burst, PartitionCeiling, SlowConsumers} {
			e.demoted[cause] = RetentionRisk
		}
	}
	if len(s.behind) > len(s.fine) {
		e.needed = e.membersNeeded(s)
	}
	_ = e.processingSlowed(s) || e.burst(s) || e.unevenAssignment(s) || e.slowMember(s) || e.shortOfCapacity(s)
}

func (e *exam) measureStrain() *strain {
	s := &strain{parts: e.unexplained(func(p *part) bool { return p.lagging && p.rated })}
	if !slices.ContainsFunc(s.parts, func(p *part) bool { return p.crew.consume() > 0 }) {
		e.cannotTell("How fast it consumes: it has not committed twice.")
		return nil
	}
	worst := s.parts[0].lag
	for _, c := range e.crews {
		open := where(c.parts, func(p *part) bool { return !p.explained && p.rated })
		// Members that are all short of capacity do not all cross the line at the same sweep.
		nearly := func(p *part) bool { return p.lagging || p.lag > worst/2 && p.lag > e.commitInterval(p) && p.delay > 0 }
		switch {
		case slices.ContainsFunc(open, nearly):
			s.behind = append(s.behind, c)
		case len(open) == len(c.parts) && c.input() > 0:
			s.fine = append(s.fine, c)
		}
	}
	s.catchUp = e.catchUp(s.parts)
	return s
}

// catchUp is how long the slowest member needs to clear its backlog. A member's partitions share its time.
func (e *exam) catchUp(lagging []*part) *float64 {
	const leastGain = 0.02 // of the input; less is noise
	longest := 0.0
	for _, c := range e.crews {
		if !slices.ContainsFunc(lagging, func(p *part) bool { return p.crew == c }) {
			continue
		}
		gain := c.consume() - c.input()
		if gain <= leastGain*c.input() {
			return nil
		}
		longest = max(longest, sum(c.parts, backlogOf)/gain)
	}
	return new(round(longest))
}

// gravity is the severity of a backlog that is being worked on. Within the limit, it is a fault only while it grows.
func (e *exam) gravity(parts []*part) Severity {
	severity := e.severity(parts)
	if severity == Critical {
		return severity
	}
	// The rates of a member that has just started, or just rebalanced, say nothing yet.
	since := max(e.from, e.roster.disturbedAt)
	if !slices.ContainsFunc(parts, func(p *part) bool { return p.moves[1] > e.roster.disturbedAt }) {
		return Info
	}
	// Rates that differ by chance do not make the waiting record older.
	const leastGrowth = 0.1
	if e.level() || !slices.ContainsFunc(parts, func(p *part) bool { return p.frozen > e.commitInterval(p) || p.samples.lagGrowth(since) > leastGrowth }) {
		return Info
	}
	input, consume := e.ratesOf(where(e.parts, func(p *part) bool {
		return p.rated && !p.explained && slices.ContainsFunc(parts, func(named *part) bool { return named.crew == p.crew })
	}), since, e.now)
	// Commits come in steps, so the shorter the span, the plainer the loss must be.
	const surely, noiseSeconds = 0.97, 3
	if consume >= (surely-noiseSeconds/(e.now-since))*input {
		return Info
	}
	return Warning
}

// level reports whether the lag has held for minutes, as it does where records are delayed on purpose.
func (e *exam) level() bool {
	before, seen := e.peakLag(e.now-4*minute, e.now-2*minute)
	lately, _ := e.peakLag(e.now-minute, e.now)
	return seen && e.behindFor() > 3*minute && math.Abs(lately-before) <= trailingBy
}

// capacity is what one member at full stretch gets done.
func (s *strain) capacity() float64 { return sum(s.behind, (*crew).consume) / float64(len(s.behind)) }

func (s *strain) input() float64   { return sum(s.behind, (*crew).input) }
func (s *strain) consume() float64 { return sum(s.behind, (*crew).consume) }

// all returns every partition of the members that are behind.
func (s *strain) all() (parts []*part) {
	for _, c := range s.behind {
		parts = append(parts, where(c.parts, func(p *part) bool { return p.rated && !p.explained })...)
	}
	return parts
}
