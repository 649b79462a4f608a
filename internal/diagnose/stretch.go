package diagnose

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// fullConcurrency is the share of its calls at which a member on our library can do no more.
const fullConcurrency = 0.9

// memberCapacity is the mean rate of the members that had work waiting throughout, and nothing else in their way.
func (e *exam) memberCapacity() *float64 {
	if e.looping || e.roster.disturbedAt > e.from {
		return nil
	}
	stretched := where(e.crews, func(c *crew) bool {
		return c.consume() > 0 && slices.ContainsFunc(c.parts, e.behindThroughout) && !slices.ContainsFunc(c.parts, e.hindered)
	})
	switch {
	case len(stretched) == 0:
		return nil
	case e.group.Type == lag.Share && e.members() > 0:
		return new(round(stretched[0].consume() / float64(e.members())))
	case slices.ContainsFunc(stretched, func(c *crew) bool { return c.owner == nil }):
		return nil
	default:
		return new(round(sum(stretched, (*crew).consume) / float64(len(stretched))))
	}
}

func (e *exam) behindThroughout(p *part) bool {
	span := e.now - e.from
	return p.delay > trailingBy && (p.lag >= span || p.behindSince <= e.from+span/4)
}

func (e *exam) hindered(p *part) bool {
	note := e.freshNote(p)
	return !p.rated || p.halted || note != nil && float64(note.Running) < fullConcurrency*float64(note.Concurrency)
}
