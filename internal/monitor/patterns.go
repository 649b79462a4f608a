package monitor

import (
	"cmp"
	"slices"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Warnings lists the settings that were accepted and will lose pages.
func (v *View) Warnings() []string {
	if v.Config == nil {
		return nil
	}
	if !v.knowsAllGroups() {
		return v.Config.Slips(nil)
	}
	var groups []string
	for _, c := range v.Clusters {
		for _, g := range c.Groups {
			groups = append(groups, g.Group.Name)
		}
	}
	return v.Config.Slips(groups)
}

// MuteWarning says why a mute silences nothing just now. It is empty for one that matches a group.
func (v *View) MuteWarning(mute alert.Mute) string {
	if mute.OfAllGroups() || v.matchesAGroup(mute) {
		return ""
	}
	fault := config.PatternFault(mute.Group)
	switch {
	case fault != "":
		return "the group " + fault
	case v.knowsAllGroups():
		return "no watched group matches it"
	default:
		return ""
	}
}

// tidyMute trims a new mute's patterns, and refuses one that is surely a slip.
// A pattern that matches a group stays as it is, since Kafka allows any character in a group's name.
func (v *View) tidyMute(mute alert.Mute) (alert.Mute, error) {
	cluster := config.TrimPattern(mute.Cluster)
	if cluster == "" && mute.Cluster != "" {
		return mute, refuse(ErrInvalid, "the cluster is blank: give a name, or * for all")
	}
	mute.Cluster = cluster
	if fault := config.PatternFault(mute.Cluster); fault != "" {
		return mute, refuse(ErrInvalid, "the cluster %q %s", mute.Cluster, fault)
	}
	if mute.Group == "" || v.matchesAGroup(mute) {
		return mute, nil
	}
	mute.Group = config.TrimPattern(mute.Group)
	if mute.Group == "" {
		return mute, refuse(ErrInvalid, "the group is blank: give a name, or * for all")
	}
	fault := config.PatternFault(mute.Group)
	if fault != "" && !v.matchesAGroup(mute) {
		return mute, refuse(ErrInvalid, "the group %q matches no watched group, and %s", mute.Group, fault)
	}
	return mute, nil
}

// matchesAGroup counts a group that has an alert too, since one that is gone or nameless may be listed nowhere else.
func (v *View) matchesAGroup(mute alert.Mute) bool {
	clusters := lag.Select(cmp.Or(mute.Cluster, "*"))
	groups := lag.Select(mute.Group)
	for _, c := range v.Clusters {
		if clusters.Matches(c.Name) && slices.ContainsFunc(c.Groups, func(g GroupView) bool { return groups.Matches(g.Group.Name) }) {
			return true
		}
	}
	return slices.ContainsFunc(v.Alerts, func(a alert.Alert) bool {
		return a.Group != "" && clusters.Matches(a.Cluster) && groups.Matches(a.Group)
	})
}

func (v *View) knowsAllGroups() bool {
	return !slices.ContainsFunc(v.Clusters, func(c ClusterView) bool { return c.LastSweep.IsZero() })
}
