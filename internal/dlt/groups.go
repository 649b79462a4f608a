package dlt

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/show"
)

// groupFor returns the group that a replayed record is meant for. Other groups on our library will skip it,
// so a guess could lose it: where there is doubt, it is meant for every group.
func (p *Plan) groupFor(l *Letter, d *Destination) string {
	switch group := l.About.LikelyGroup(); {
	case p.options.ForGroup != "":
		return p.options.ForGroup
	case d.Topic == l.About.Topic && l.About.Group != "", d.isReadBy(group):
		return group
	default:
		return ""
	}
}

func (d *Destination) isReadBy(group string) bool {
	return slices.ContainsFunc(d.readers, func(r collect.Reader) bool { return r.Group == group })
}

func (p *Plan) checkGroups(d *Destination) {
	const flag = "--also-other-groups"
	d.MeantFor = d.meantFor.sorted()
	forAll := d.meantFor[""]
	var others []string
	for _, r := range d.readers {
		// A record for no group in particular is for the topic's reader, if it has only one.
		forOthers, contested := d.Records-forAll-d.meantFor[r.Group], forAll > 0 && len(d.readers) > 1
		switch {
		case contested || forOthers > 0 && !r.OnLibrary:
			d.OtherGroups = append(d.OtherGroups, r.Group)
			if others = append(others, r.Group); r.Members == 0 {
				others[len(others)-1] += " (when it next runs)"
			}
		case forOthers > 0:
			d.SkippingGroups = append(d.SkippingGroups, r.Group)
		}
	}
	switch {
	case len(others) > 0 && forAll > 0 && len(d.readers) > 1:
		p.risk(p.options.AlsoOtherGroups, flag, "No group is named by %s, and all that read %s would process them: %s. "+
			"--for-group names the one that they are meant for.", show.Count(forAll, "dead letter"), d.Topic, show.List(others))
	case len(others) > 0:
		p.risk(p.options.AlsoOtherGroups, flag, "Other groups read %s, and would process records again that are not meant for them: %s.", d.Topic, show.List(others))
	}
	if len(p.doubts) > 0 {
		p.risk(p.options.AlsoOtherGroups, flag, "Other groups may read %s. It cannot be told: %s.", d.Topic, show.List(p.doubts))
	}
	if len(d.readers) == 0 && forAll > 0 {
		p.note("No group is seen to read %s.", d.Topic)
	}
	p.checkAddressees(d)
}

// checkAddressees guards against a record that the ledger calls replayed, and that the group which needs it skips.
func (p *Plan) checkAddressees(d *Destination) {
	var skipping []string
	members := map[string]int{}
	for _, r := range d.readers {
		if members[r.Group] = r.Members; !r.OnLibrary {
			continue
		}
		// With --group, both ends of the change are named.
		if skipping = append(skipping, r.Group); d.redirected[r.Group] > 0 && p.options.Filter.Group == "" {
			p.refuse("--group", "%s failed in %s, which would skip them if they were meant for %s. "+
				"Replay them first without --for-group, or pick them with --group if that is what you mean.",
				show.Count(d.redirected[r.Group], "dead letter"), r.Group, p.options.ForGroup)
		}
	}
	const unseen = "%s is not seen to read %s: it is misspelt, renamed, gone, or hidden by ACLs along with any others. "
	for _, meant := range d.MeantFor {
		running, seen := members[meant.Name]
		name := show.ShortName(meant.Name)
		switch {
		case meant.Name == "":
		case !seen && len(skipping) > 0:
			p.risk(p.options.AllowUnseenGroup, "--allow-unseen-group", unseen+"Its records would count as replayed, and be skipped by %s. "+
				"--for-group names the group that needs them.", name, d.Topic, show.List(skipping))
		case !seen:
			p.note(unseen+"Other groups on Keepup's library will skip its records, unless --for-group names one of them.", name, d.Topic)
		case running == 0 && slices.ContainsFunc(skipping, func(group string) bool { return members[group] > 0 }):
			p.note("%s has no members, so its records wait until it runs. If it was renamed, give --group and --for-group, or they are skipped.", name)
		}
	}
}
