package alert

import (
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// symptom is one thing that a sweep found wrong with the cluster.
type symptom struct {
	// name is the same at every sweep and on every replica.
	name  string
	kind  symptomKind
	since time.Time
	// reason says what cannot be measured. An offline partition has none.
	reason string
	// struck has the groups that it holds up. It is empty when it concerns them all.
	struck []*reading
}

// symptomKind is stored with the alerts' state.
type symptomKind string

const (
	unreachable       symptomKind = "unreachable"
	noGroupsShown     symptomKind = "no_groups"
	groupsMayBeHidden symptomKind = "groups_may_be_hidden"
	partitionOffline  symptomKind = "partition_offline"
	groupUnknown      symptomKind = "group_unknown"
)

// blinds reports whether a symptom of this kind keeps every other from being seen.
func (k symptomKind) blinds() bool { return k == unreachable || k == noGroupsShown }

// blindSymptom is all that a sweep shows when it has measured nothing.
func (r *round) blindSymptom(reason string) symptom {
	if r.Failure == "" {
		return symptom{name: "no groups", kind: noGroupsShown, since: r.Now, reason: reason}
	}
	return symptom{name: "unreachable", kind: unreachable, since: r.Now, reason: reason}
}

// symptoms lists what a sweep that saw something found wrong, the gravest first.
func (r *round) symptoms(readings, struck []*reading) (all []symptom) {
	for _, e := range r.Errors {
		if !e.MayHideGroups() {
			continue
		}
		name := "offsets topic"
		if e.Broker != nil {
			name = fmt.Sprint("broker ", *e.Broker)
		}
		all = append(all, symptom{name: name, kind: groupsMayBeHidden, since: r.Now, reason: e.Message})
	}
	places := map[diagnose.Partition]int{}
	for _, g := range readings {
		offline := g.fault(diagnose.PartitionOffline)
		if offline == nil || g.letters {
			continue
		}
		for _, p := range offline.Partitions {
			if _, listed := places[p]; !listed {
				places[p] = len(all)
				all = append(all, symptom{name: p.String(), kind: partitionOffline, since: r.Now})
			}
			all[places[p]].struck = append(all[places[p]].struck, g)
		}
	}
	for _, g := range struck {
		if i := r.Incidents[g.name]; i != nil && g.fault(diagnose.PartitionOffline) == nil {
			all = append(all, symptom{name: "group " + g.name, kind: groupUnknown, since: i.TrueSince[Blind], reason: g.dark, struck: []*reading{g}})
		}
	}
	return all
}

// groupsStruckBy returns each group once, or none if a symptom concerns them all.
func groupsStruckBy(symptoms []symptom) (names []string) {
	for _, s := range symptoms {
		if len(s.struck) == 0 {
			return nil
		}
		for _, g := range s.struck {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
