package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Expired reports whether the mute's time is up.
func (m Mute) Expired(now time.Time) bool { return !m.Until.IsZero() && !now.Before(m.Until) }

// mutes are those in force for one cluster.
type mutes struct {
	all    bool
	groups []lag.Selector
}

func activeMutes(s Sweep) (active mutes) {
	for _, m := range s.Mutes {
		switch {
		case m.Expired(s.Now) || !lag.Select(cmp.Or(m.Cluster, "*")).Matches(s.Cluster):
		case m.Group == "" || m.Group == "*":
			active.all = true
		default:
			active.groups = append(active.groups, lag.Select(m.Group))
		}
	}
	return active
}

// silence reports whether an alert is muted. That of a cluster is when each of its groups is.
func (m mutes) silence(a *Alert) bool {
	heard := func(group string) bool {
		return !slices.ContainsFunc(m.groups, func(s lag.Selector) bool { return s.Matches(group) })
	}
	if a.Group != "" {
		return m.all || !heard(a.Group)
	}
	return m.all || len(a.Groups) > 0 && !slices.ContainsFunc(a.Groups, heard)
}
