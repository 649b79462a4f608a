package diagnose

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// crew is one member's partitions. Those with no owner form one crew, as a job's or a share group's do.
type crew struct {
	owner *lag.Owner
	parts []*part
}

func (c *crew) input() float64   { return sum(c.parts, inputOf) }
func (c *crew) consume() float64 { return sum(c.parts, consumeOf) }

// shift is a span of a member's work. It runs from commit to commit where both ends are
// near one, since a span that cuts the sawtooth anywhere else is out by up to a tooth.
type shift struct{ from, to, seconds float64 }

func (s shift) rate(p *part) float64 {
	return perSecond(p.samples.by(s.to).consumed-p.samples.by(s.from).consumed, s.seconds)
}

func (e *exam) shiftOf(c *crew, from, to float64) shift {
	var began, ended, firstCommit, lastCommit, interval float64
	opening := to // the first commit that the watch saw
	for _, p := range c.parts {
		if !p.rated {
			continue
		}
		a, b := p.samples.by(from), p.samples.by(to)
		if began == 0 || a.at < began {
			began = a.at
		}
		if a.consumed > 0 {
			firstCommit = max(firstCommit, a.committedAt)
		} else if i := slices.IndexFunc(p.samples, func(s sample) bool { return s.consumed > 0 }); i > 0 {
			opening = min(opening, p.samples[i].at)
		}
		ended, lastCommit, interval = max(ended, b.at), max(lastCommit, b.committedAt), max(interval, e.commitInterval(p))
	}
	switch {
	case ended-lastCommit > interval:
	case firstCommit == 0 && opening-began <= interval && opening < lastCommit:
		return shift{opening, to, lastCommit - opening}
	case began-firstCommit <= interval && firstCommit < lastCommit:
		return shift{from, to, lastCommit - firstCommit}
	}
	return shift{from, to, ended - began}
}

// ratesOf returns the input and the consumption of some rated partitions over a span.
func (e *exam) ratesOf(parts []*part, from, to float64) (input, consume float64) {
	shifts := map[*crew]shift{}
	for _, p := range parts {
		if _, known := shifts[p.crew]; !known {
			shifts[p.crew] = e.shiftOf(p.crew, from, to)
		}
		input, consume = input+p.samples.inputRate(from, to), consume+shifts[p.crew].rate(p)
	}
	return input, consume
}
