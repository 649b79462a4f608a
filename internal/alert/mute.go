package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Expired reports whether the mute's time is up.
func (m Mute) Expired(now time.Time) bool { return !m.Until.IsZero() && !now.Before(m.Until) }

// OfAllGroups reports whether the mute is of whole clusters, and so of their own alerts too.
func (m Mute) OfAllGroups() bool { return m.Group == "" || m.Group == "*" }

// MuteSet is mutes that are ready to be matched. The zero value mutes nothing.
type MuteSet struct{ mutes []compiledMute }

type compiledMute struct {
	Mute
	clusters, groups lag.Selector
}

// NewMuteSet may be given mutes that have expired.
func NewMuteSet(mutes []Mute) MuteSet {
	var set MuteSet
	for _, m := range mutes {
		clusters := lag.Select(cmp.Or(m.Cluster, "*"))
		groups := lag.Select(cmp.Or(m.Group, "*"))
		set.mutes = append(set.mutes, compiledMute{m, clusters, groups})
	}
	return set
}

// Covers reports whether an alert is muted. That of a cluster is when each of its groups is.
func (s MuteSet) Covers(now time.Time, a *Alert) bool {
	inForce := func(m compiledMute) bool { return !m.Expired(now) && m.clusters.Matches(a.Cluster) }
	heard := func(group string) bool {
		return !slices.ContainsFunc(s.mutes, func(m compiledMute) bool { return m.groups.Matches(group) && inForce(m) })
	}
	switch {
	case a.Group != "":
		return !heard(a.Group)
	case len(a.Groups) > 0:
		return !slices.ContainsFunc(a.Groups, heard)
	default:
		return slices.ContainsFunc(s.mutes, func(m compiledMute) bool { return m.OfAllGroups() && inForce(m) })
	}
}

// ApplyMutes brings every alert's Muted up to date between sweeps, and returns the firing alerts that it changed.
func (e *Engine) ApplyMutes(now time.Time, mutes []Mute) (changed []Alert) {
	set := NewMuteSet(mutes)
	apply := func(i *incident) {
		muted := set.Covers(now, &i.Alert)
		if muted == i.Alert.Muted {
			return
		}
		i.Alert.Muted = muted
		if i.firing() {
			changed = append(changed, i.Alert)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.clusters)) {
		c := e.clusters[name]
		if c.Own != nil {
			apply(c.Own)
		}
		for _, i := range c.Later {
			apply(i)
		}
		for _, book := range []incidents{c.Incidents, c.Letters} {
			for _, group := range slices.Sorted(maps.Keys(book)) {
				apply(book[group])
			}
		}
	}
	return changed
}
