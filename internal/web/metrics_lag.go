package web

import (
	"iter"
	"math"
	"strconv"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

// groupsOf yields every group with its cluster's name.
func groupsOf(view *monitor.View) iter.Seq2[string, monitor.GroupView] {
	return func(yield func(string, monitor.GroupView) bool) {
		for _, c := range view.Clusters {
			for _, g := range c.Groups {
				if !yield(c.Name, g) {
					return
				}
			}
		}
	}
}

func writeGroups(e *exposition, view *monitor.View) {
	e.gauge("keepup_group_status", "1 for the group's lag against its limit: ok, behind or unknown.")
	for cluster, g := range groupsOf(view) {
		for _, status := range []diagnose.Status{diagnose.OK, diagnose.Behind, diagnose.Unknown} {
			e.sample(truth(g.Report.Status == status), "cluster", cluster, "group", g.Group.Name, "status", string(status))
		}
	}

	type group = monitor.GroupView
	each := func(name, help string, read func(group) value) {
		e.gauge(name, help)
		for cluster, g := range groupsOf(view) {
			e.sample(read(g), "cluster", cluster, "group", g.Group.Name)
		}
	}
	each("keepup_group_lag_seconds", "How long the oldest uncommitted record has waited, in the worst partition that is known.",
		func(g group) value { return ifKnown(g.Report.LagSeconds) })
	each("keepup_group_lag_offsets", "Offsets left to read. Absent unless every partition's are known.",
		func(g group) value { return total(g.Group, offsetsLeft) })
	each("keepup_group_lost_offsets", "Offsets that retention removed before the group read them.",
		func(g group) value {
			return total(g.Group, func(p *lag.Partition) value { return ifKnown(p.LostOffsets) })
		})
	each("keepup_group_limit_seconds", "The lag that the group may have.",
		func(g group) value { return known(g.Report.LimitSeconds) })
	each("keepup_group_complete", "0 when the lag of some partition is unknown, so that the group's may be worse than shown.",
		func(g group) value { return truth(g.Report.Complete) })
	each("keepup_group_inactive", "1 when the group was never seen to have members or to commit.",
		func(g group) value { return truth(g.Report.Inactive) })
	each("keepup_group_input_offsets_per_second", "The rate at which offsets arrive.",
		func(g group) value { return ifKnown(g.Report.InputRate) })
	each("keepup_group_consumed_offsets_per_second", "The rate at which offsets are committed.",
		func(g group) value { return ifKnown(g.Report.ConsumeRate) })
	each("keepup_group_catch_up_seconds", "The time to clear the backlog: +Inf when the group is not gaining.", catchUp)
	each("keepup_group_limit_in_seconds", "The time until the lag passes the limit, while a fault makes it grow.",
		func(g group) value { return ifKnown(g.Report.LimitInSeconds) })
	each("keepup_group_retention_in_seconds", "The time until unread records are deleted, when that is in sight.",
		func(g group) value { return ifKnown(g.Report.RetentionInSeconds) })
	each("keepup_group_members", "The group's members.",
		func(g group) value { return ifKnown(g.Report.Members) })
	each("keepup_group_members_needed", "The members that would keep up, once they have been seen at full stretch.",
		func(g group) value { return ifKnown(g.Report.MembersNeeded) })

	eachFinding := func(name, help string, read func(diagnose.Severity) int) {
		e.gauge(name, help)
		for cluster, g := range groupsOf(view) {
			for _, f := range g.Report.Findings {
				e.sample(known(read(f.Severity)), "cluster", cluster, "group", g.Group.Name, "cause", string(f.Cause))
			}
		}
	}
	eachFinding("keepup_group_finding", "1 for each cause found.", func(diagnose.Severity) int { return 1 })
	eachFinding("keepup_group_finding_severity", "The finding's severity: 0 info, 1 warning, 2 critical.", diagnose.Severity.Rank)
}

func catchUp(g monitor.GroupView) value {
	if g.Report.Trend == diagnose.NotGaining {
		return known(math.Inf(1))
	}
	return ifKnown(g.Report.CatchUpSeconds)
}

// offsetsLeft is unknown for a commit past the end, where 0 would read as caught up.
func offsetsLeft(p *lag.Partition) value {
	if p.PastEnd {
		return value{}
	}
	return ifKnown(p.LagOffsets)
}

// total is unknown if any part is, or if partitions may be missing from the list.
func total(g *lag.Group, read func(*lag.Partition) value) value {
	sum := value{known: g.Reason == "" && len(g.Partitions) > 0}
	for i := range g.Partitions {
		if p := &g.Partitions[i]; !p.Abandoned {
			part := read(p)
			sum = value{sum.number + part.number, sum.known && part.known}
		}
	}
	return sum
}

func writePartitions(e *exposition, view *monitor.View) {
	type partition = *lag.Partition
	each := func(name, help string, read func(partition) value) {
		e.gauge(name, help)
		for cluster, g := range groupsOf(view) {
			for i := range g.Group.Partitions {
				if p := &g.Group.Partitions[i]; !p.Abandoned {
					e.sample(read(p), "cluster", cluster, "group", g.Group.Name, "topic", p.Topic, "partition", numberOf(p))
				}
			}
		}
	}
	each("keepup_partition_lag_seconds", "How long the oldest uncommitted record has waited.",
		func(p partition) value { return ifKnown(p.LagSeconds) })
	each("keepup_partition_lag_unknown", "1 while keepup_partition_lag_seconds is missing, or is only a lower bound.",
		func(p partition) value { return value{1, p.LagSeconds == nil || p.LowerBound} })
	each("keepup_partition_lag_offsets", "Offsets left to read.", offsetsLeft)
	each("keepup_partition_committed_offset", "The group's commit.",
		func(p partition) value { return ifKnown(p.Committed) })

	e.gauge("keepup_partition_end_offset", "The offset that the next record will get.")
	for _, c := range view.Clusters {
		for _, p := range logsOf(c) {
			e.sample(ifKnown(p.End), "cluster", c.Name, "topic", p.Topic, "partition", numberOf(p))
		}
	}
}

func numberOf(p *lag.Partition) string { return strconv.Itoa(int(p.Partition)) }

// logsOf returns each partition once, however many groups read it, with its bounds if any group has them.
func logsOf(c monitor.ClusterView) []*lag.Partition {
	most := 0
	for _, g := range c.Groups {
		most += len(g.Group.Partitions)
	}
	logs, places := make([]*lag.Partition, 0, most), make(map[diagnose.Partition]int, most)
	for _, g := range c.Groups {
		for i := range g.Group.Partitions {
			p := &g.Group.Partitions[i]
			key := diagnose.Partition{Topic: p.Topic, Number: p.Partition}
			if place, seen := places[key]; !seen {
				places[key], logs = len(logs), append(logs, p)
			} else if p.End != nil {
				logs[place] = p
			}
		}
	}
	return logs
}
