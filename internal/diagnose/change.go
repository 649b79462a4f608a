package diagnose

import (
	"fmt"
	"slices"

	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// burstFactor is how many times its baseline makes input a burst.
	burstFactor = 2.5
	// burstLasts is when a burst that goes on has become the new normal.
	burstLasts = 20 * minute
	// slowedTo is the share of its earlier rate under which a member has slowed.
	slowedTo = 0.78
	// leastStretch is the shortest past that a rate is compared with.
	leastStretch = 18
)

// stretch is the rates of some partitions over a span of the past.
type stretch struct {
	from, to       float64
	input, consume float64
	members        int
}

// past cuts the time before the present rates into overlapping stretches, longer as they are older.
func (e *exam) past(parts []*part) (stretches []stretch) {
	least := max(leastStretch, 3*e.calmWait)
	lastEnd := e.now
	for i, end := range slices.Backward(e.outline) {
		length := max(least, (e.now-end.at)/4)
		if end.at > e.from+1 || lastEnd-end.at < length/4 {
			continue
		}
		start := i
		for start > 0 && end.at-e.outline[start].at < length {
			start--
		}
		s := stretch{from: e.outline[start].at, to: end.at, members: max(end.members, e.outline[start].members)}
		if s.to-s.from < least {
			break
		}
		s.input, s.consume = e.ratesOf(parts, s.from, s.to)
		stretches, lastEnd = append(stretches, s), end.at
	}
	return stretches
}

// began is the latest time at which the backlog can have begun.
func (e *exam) began(s *strain) float64 {
	began := e.now
	for _, p := range s.parts {
		began = min(began, e.now-p.lag)
		if p.behindSince != 0 {
			began = min(began, p.behindSince-trailingBy)
		}
	}
	return began
}

func (e *exam) processingSlowed(s *strain) bool {
	if len(s.behind) <= len(s.fine) || s.catchUp != nil {
		return false
	}
	parts := where(e.parts, func(p *part) bool { return p.rated && !p.explained })
	past := e.past(parts)
	if len(past) == 0 {
		e.cannotTell("Whether the input has risen or the members have slowed: both need a view from before the backlog.")
		return false
	}
	input, consume := sum(parts, inputOf), sum(parts, consumeOf)
	var best stretch
	for _, before := range past {
		// With fewer members than then, each must have slowed by itself. More never excuse a lower rate.
		before.consume *= min(1, float64(max(1, e.members()))/float64(max(1, before.members)))
		// A commit that makes up for a pause is no rate that was ever held.
		if before.consume = min(before.consume, max(before.input, input)); before.consume > best.consume {
			best = before
		}
	}
	if consume > slowedTo*best.consume || best.consume*(best.to-best.from) < leastCounted || input > burstFactor*best.input {
		return false
	}
	f := Finding{
		Cause: ProcessingSlowed, Severity: e.gravity(s.parts), Confidence: Likely,
		Summary: fmt.Sprintf("Processing has slowed to %s of what it was.", percent(consume/best.consume)),
		Explanation: fmt.Sprintf("The group gets %s done; %s ago it did %s. The input is %s and was %s.",
			Rate(consume), show.Seconds(e.now-best.to), Rate(best.consume), Rate(input), Rate(best.input)),
		Evidence: Evidence{"consume_rate": round(consume), "consume_rate_before": round(best.consume), "input_rate": round(input), "input_rate_before": round(best.input)},
		Advice:   "Look at what the handler calls, and at what changed then. More members may make a slow downstream worse.",
	}
	if d := e.deployNear(e.began(s)); d != nil {
		f.Evidence["deploy"] = d.Text
		f.Advice = fmt.Sprintf("It follows the deploy %q, %s ago: consider rolling that back. If not that, look at what the handler calls. "+
			"More members may make a slow downstream worse.", d.Text, show.Seconds(max(0, e.now-seconds(d.At))))
	}
	e.needed = nil // at a rate that is itself the fault
	e.add(s.parts, f)
	return true
}

// inputSince returns the latest and the highest input. Input has no sawtooth, so short spans will do.
func (e *exam) inputSince(parts []*part, since float64) (latest, peak float64) {
	const span = 10
	steady := sum(parts, inputOf)
	for _, end := range where(e.outline, func(p point) bool { return p.at >= since }) {
		latest = sum(parts, func(p *part) float64 { return p.samples.inputRate(end.at-span, end.at) })
		if latest*span < leastCounted {
			latest = steady
		}
		peak = max(peak, latest)
	}
	return max(latest, steady), max(peak, steady)
}

func (e *exam) burst(s *strain) bool {
	parts := s.all()
	input, began := sum(parts, inputOf), e.began(s)
	latest, peak := e.inputSince(parts, began)
	baseline := -1.0
	var calm []float64
	for _, before := range e.past(parts) {
		if before.to <= began+1 {
			calm = append(calm, before.input)
		}
	}
	if len(calm) > 0 {
		slices.Sort(calm)
		baseline = calm[(len(calm)-1)/2]
	}
	// The backlog itself tells how fast it came, even to a watch that missed it.
	backlog := sum(parts, backlogOf)
	peak = max(peak, sum(parts, func(p *part) float64 { return backlogOf(p) / max(p.lag, leastStretch) }))
	if s.catchUp != nil && (baseline < 0 || input < baseline) {
		baseline = input
	}
	rising := latest > burstFactor*baseline
	if baseline < 0 || peak <= burstFactor*baseline || backlog < leastCounted ||
		s.catchUp == nil && (e.now-began > burstLasts || s.consume() <= baseline && !rising) {
		return false
	}
	f := Finding{
		Cause: Burst, Severity: e.gravity(s.parts), Confidence: Likely,
		Summary:     fmt.Sprintf("A burst of input has passed, and left %s to work through.", show.Count(int64(backlog), "offset")),
		Explanation: fmt.Sprintf("The input reached %s, against a usual %s. The members get %s done.", Rate(peak), Rate(baseline), Rate(s.consume())),
		Evidence:    Evidence{"input_rate": round(input), "peak_input_rate": round(peak), "baseline_input_rate": round(baseline), "consume_rate": round(s.consume())},
	}
	var clears string
	switch gain := s.consume() - baseline; {
	case s.catchUp != nil:
		clears, f.Evidence["clears_in_seconds"] = fmt.Sprintf("It will clear in about %s.", show.Seconds(*s.catchUp)), *s.catchUp
	case gain > 0:
		clears = fmt.Sprintf("If the input fell back now, it would clear in about %s.", show.Seconds(backlog/gain))
	}
	if rising {
		f.Summary = fmt.Sprintf("The input has burst to %s, from a usual %s.", Rate(latest), Rate(baseline))
	}
	f.Advice = sentences(clears, "The group is sized for the average, not the peak. If such peaks must stay within the limit, add capacity for them.")
	e.add(s.parts, f)
	return true
}
