package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Settings is what applies to one group.
type Settings struct {
	Limit time.Duration
	alert.Policy
	// DeadLetterTopics replaces the search by name.
	DeadLetterTopics []string
	// IgnoreUnread has the topics and partitions that the group is meant not to read.
	IgnoreUnread lag.PartitionSet
	// LimitGiven says that someone chose the limit, for this group or for all.
	LimitGiven bool
}

// For returns a group's settings. Each comes from the most specific entry that matches and gives it.
func (c *Config) For(cluster, group string) Settings {
	s := c.Defaults
	for _, r := range c.rules {
		if r.clusters.Matches(cluster) && r.groups.Matches(group) {
			r.apply(&s)
			s.Named = s.Named || r.group == group
		}
	}
	s.Named = s.Named || slices.ContainsFunc(c.Clusters, func(in Cluster) bool {
		return in.Name == cluster && slices.Contains(in.Groups, group)
	})
	return s
}

// NamedGroups returns the groups that have an entry under groups by their full name, and so are expected to exist.
func (c *Config) NamedGroups(cluster string) (names []string) {
	for _, r := range c.rules {
		if r.clusters.Matches(cluster) {
			names = append(names, r.groups.Names()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IdleEntries returns the keys under groups, and the receivers' group patterns, that match no group, as a misspelt one would.
// groups is by cluster.
func (c *Config) IdleEntries(groups map[string][]string) (idle []string) {
	check := func(clusters lag.Selector, pattern string) {
		if !slices.ContainsFunc(c.Clusters, func(in Cluster) bool {
			return clusters.Matches(in.Name) && slices.ContainsFunc(groups[in.Name], lag.Select(pattern).Matches)
		}) {
			idle = append(idle, pattern)
		}
	}
	for _, r := range c.rules {
		check(r.clusters, r.group)
	}
	for _, r := range c.Notify.Receivers {
		for _, pattern := range r.Groups {
			check(lag.Select(r.Clusters...), pattern)
		}
	}
	return idle
}

// rule is one entry under groups.
type rule struct {
	group, cluster   string
	groups, clusters lag.Selector
	order            int
	overrides
}

// compareRules puts the weaker first.
func compareRules(a, b rule) int {
	return cmp.Or(
		cmp.Compare(specificity(a.group), specificity(b.group)),
		cmp.Compare(specificity(a.cluster), specificity(b.cluster)),
		cmp.Compare(b.order, a.order))
}

// specificity ranks a full name above any pattern, and patterns by their characters other than * and ?.
func specificity(pattern string) int {
	wildcards := strings.Count(pattern, "*") + strings.Count(pattern, "?")
	if wildcards == 0 {
		return maxFileKiB << 10
	}
	return utf8.RuneCountInString(pattern) - wildcards
}

func (f *file) readRules(rules value) {
	rules.pairs("lines such as shipping: 2m", func(key, entries value) {
		var group string
		pattern(&group)(key)
		groups, lines := lag.Select(group), map[string]int{}
		entries.oneOrEach(func(v value) {
			r := rule{group: group, groups: groups, cluster: "*", order: len(f.rules)}
			known := r.fields()
			if v.node.Kind == yaml.MappingNode {
				known["cluster"] = f.clusterPattern(&r.cluster)
				known["dead_letter_topics"] = listOf(&r.deadLetterTopics, topicName)
				known["ignore_unread"] = partitionSet(&r.ignoreUnread)
				v.mapping(known)
			} else {
				known["limit"](v)
			}
			if first, repeated := lines[r.cluster]; repeated {
				v.failf("line %d is for the same cluster: join the two, or give each its cluster", first)
			}
			if lines[r.cluster] = v.line; r.cluster != "*" {
				r.clusters = lag.Select(r.cluster)
			}
			f.rules = append(f.rules, r)
		})
	})
}

// overrides is the part of Settings that one place in the file gives.
type overrides struct {
	limit, hold, blindHold, clearHold, catchUpLimit, forecastHorizon *time.Duration
	alertOnDeadLetters                                               *bool
	deadLetterTopics                                                 []string
	ignoreUnread                                                     lag.PartitionSet
}

func partitionSet(into *lag.PartitionSet) func(value) {
	var entries []string
	return listOf(&entries, func(entry *string) func(value) {
		return scalar(entry, lag.PartitionRangeForms, func(text string) (string, bool) {
			parsed, err := lag.ParsePartitionRange(text)
			*into = append(*into, parsed)
			return text, err == nil
		})
	})
}

func (o *overrides) fields() fields {
	optional := func(into **time.Duration, least time.Duration) func(value) {
		return func(v value) {
			*into = new(time.Duration)
			duration(*into, least)(v)
		}
	}
	return fields{
		"limit":            optional(&o.limit, time.Millisecond),
		"hold":             optional(&o.hold, 0),
		"blind_hold":       optional(&o.blindHold, 0),
		"clear_hold":       optional(&o.clearHold, 0),
		"catch_up_limit":   optional(&o.catchUpLimit, 0),
		"forecast_horizon": optional(&o.forecastHorizon, 0),
		"alert_on_dead_letters": func(v value) {
			o.alertOnDeadLetters = new(bool)
			boolean(o.alertOnDeadLetters)(v)
		},
	}
}

func (o *overrides) apply(s *Settings) {
	s.Limit, s.LimitGiven = *cmp.Or(o.limit, &s.Limit), s.LimitGiven || o.limit != nil
	s.Hold = *cmp.Or(o.hold, &s.Hold)
	s.BlindHold = *cmp.Or(o.blindHold, &s.BlindHold)
	s.ClearHold = *cmp.Or(o.clearHold, &s.ClearHold)
	s.CatchUpLimit = *cmp.Or(o.catchUpLimit, &s.CatchUpLimit)
	s.ForecastHorizon = *cmp.Or(o.forecastHorizon, &s.ForecastHorizon)
	s.DeadLetters = *cmp.Or(o.alertOnDeadLetters, &s.DeadLetters)
	if o.deadLetterTopics != nil {
		s.DeadLetterTopics = o.deadLetterTopics
	}
	if o.ignoreUnread != nil {
		s.IgnoreUnread = o.ignoreUnread
	}
}
