package lag

import (
	"cmp"
	"slices"
	"time"
)

// Status is a verdict against a limit. A greater status is worse news.
type Status int

// What is over the limit is Behind even when other values are unknown.
const (
	StatusOK Status = iota
	StatusUnknown
	StatusBehind
)

func (s Status) String() string { return [...]string{"ok", "unknown", "behind"}[s] }

// Status judges one partition.
func (p *Partition) Status(limit time.Duration) Status {
	switch {
	case p.Abandoned:
		return StatusOK
	case p.LagSeconds == nil:
		return StatusUnknown
	case *p.LagSeconds <= limit.Seconds() && !p.LowerBound:
		return StatusOK
	case *p.LagSeconds <= limit.Seconds(), p.MaybeMarker:
		return StatusUnknown
	default:
		return StatusBehind
	}
}

// Status judges a group by its worst partition.
func (g *Group) Status(limit time.Duration) Status {
	status := StatusOK
	if !g.Complete {
		status = StatusUnknown
	}
	for i := range g.Partitions {
		status = max(status, g.Partitions[i].Status(limit))
	}
	return status
}

// Status judges a snapshot by its worst group. Seeing nothing is not good news.
func (s *Snapshot) Status(limit time.Duration) Status {
	status := StatusOK
	if len(s.Errors) > 0 || len(s.Groups) == 0 {
		status = StatusUnknown
	}
	for i := range s.Groups {
		status = max(status, s.Groups[i].Status(limit))
	}
	return status
}

// SortWorstFirst orders the groups by status, then lag, then name.
func (s *Snapshot) SortWorstFirst(limit time.Duration) {
	statuses := make(map[string]Status, len(s.Groups))
	for i := range s.Groups {
		statuses[s.Groups[i].Name] = s.Groups[i].Status(limit)
	}
	slices.SortFunc(s.Groups, func(a, b Group) int {
		return cmp.Or(
			cmp.Compare(statuses[b.Name], statuses[a.Name]),
			CompareSeconds(b.LagSeconds, a.LagSeconds),
			cmp.Compare(a.Name, b.Name))
	})
}

// CompareSeconds orders two lags, with an unknown one below every known one.
func CompareSeconds(a, b *float64) int {
	unknown := new(-1.0)
	return cmp.Compare(*cmp.Or(a, unknown), *cmp.Or(b, unknown))
}
