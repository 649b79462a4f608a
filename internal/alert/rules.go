package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// warmUp is how long a diagnosis may need, after a restart, to find again what it had found.
const warmUp = 5 * time.Minute

// byGravity orders an alert's rules.
var byGravity = []Rule{OverLimit, RetentionForecast, PartitionsOffline, Blind, LimitForecast, SlowCatchUp, DeadLetters}

// lagRules are those that a fault of the cluster can explain.
var lagRules = []Rule{OverLimit, LimitForecast, SlowCatchUp}

type verdict int

const (
	no verdict = iota
	yes
	unknown
	off // by the policy
)

// check is one rule's answer at one sweep.
type check struct {
	rule     Rule
	verdict  verdict
	severity diagnose.Severity
}

// reading is one group at one sweep. The report of a group that is missing is empty.
type reading struct {
	Group
	name    string
	letters bool   // it is for the incident of the group's dead letters, and not that of its lag
	dark    string // why the group cannot be measured, if it cannot
	missing bool
	// unreadByGroup says that the group cannot be measured because it does not read a partition, which is no fault of the cluster.
	unreadByGroup bool
	checks        [6]check
}

// judge fills in the checks. The group's incident is nil if it has none.
func (g *reading) judge(now time.Time, i *incident) {
	report, policy := g.Report, g.Policy
	if !g.missing {
		g.dark = g.whyDark(i)
	}
	if g.dark == "" {
		g.dark = g.whyUnread()
		g.unreadByGroup = g.dark != ""
	}
	// What is not found proves nothing if the data is partial, or the diagnosis has forgotten the incident's start.
	var measure, forecast, count verdict
	if g.dark != "" {
		measure, forecast, count = unknown, unknown, unknown
	} else if i != nil && !g.missing {
		forgot := report.WatchedSeconds < min(warmUp, now.Sub(i.Alert.Since)).Seconds()
		improving := report.Trend == diagnose.KeepingUp || report.Trend == diagnose.CatchingUp
		if forgot && !improving || report.Trend == diagnose.TrendUnknown && report.Status == diagnose.OK {
			forecast = unknown
		}
		if forgot && !g.countsAllLetters() || g.lostCount(i.Holding) {
			count = unknown
		}
		if g.unmoved(i) {
			measure = unknown
		}
	}
	answer := func(enabled, found bool, otherwise verdict) verdict {
		switch {
		case found && enabled:
			return yes
		case enabled || g.missing: // a missing group's policy is not known
			return otherwise
		default:
			return off
		}
	}
	forecasts, retention := policy.ForecastHorizon > 0, diagnose.Warning
	soon := func(seconds *float64) bool { return seconds != nil && *seconds <= policy.ForecastHorizon.Seconds() }
	if g.losing() {
		retention = diagnose.Critical
	}
	expiring := soon(report.RetentionInSeconds) || g.fault(diagnose.RetentionRisk) != nil
	g.checks = [...]check{ // by gravity
		{OverLimit, answer(true, report.Status == diagnose.Behind, measure), diagnose.Critical},
		{RetentionForecast, answer(true, g.losing() || forecasts && expiring, forecast), retention},
		{Blind, answer(true, g.dark != "", no), diagnose.Warning},
		{LimitForecast, answer(forecasts, soon(report.LimitInSeconds) && report.Status != diagnose.Behind, forecast), diagnose.Warning},
		{SlowCatchUp, answer(policy.CatchUpLimit > 0, g.slow(), forecast), diagnose.Warning},
		{DeadLetters, answer(policy.DeadLetters, g.fault(diagnose.DeadLetters) != nil, count), diagnose.Warning},
	}
	for k := range g.checks {
		if c := &g.checks[k]; (c.rule == DeadLetters) != g.letters {
			c.verdict = off
		}
	}
}

// trouble returns the gravest rule that is true, or none.
func (g *reading) trouble() Rule {
	for _, c := range g.checks {
		if c.verdict == yes {
			return c.rule
		}
	}
	return ""
}

func (g *reading) losing() bool {
	return g.Report.RetentionInSeconds != nil && *g.Report.RetentionInSeconds <= 0
}

// commitsExpire reports whether retention threatens the group's commits, as opposed to its records.
func (g *reading) commitsExpire() bool {
	risk := g.fault(diagnose.RetentionRisk)
	return risk != nil && risk.Evidence[diagnose.CommitsExpireKey] != nil
}

func (g *reading) slow() bool {
	if seconds := g.Report.CatchUpSeconds; seconds != nil {
		return *seconds > g.Policy.CatchUpLimit.Seconds()
	}
	return g.Report.Trend == diagnose.NotGaining && g.faultBesides(diagnose.DeadLetters, diagnose.IdleMembers)
}

// ownCause reports whether the group has a reason to lag that a fault of the cluster does not leave behind.
// A group that drains at full stretch looks slow, so only one that does not gain counts.
func (g *reading) ownCause() bool {
	return g.Report.Trend != diagnose.CatchingUp && g.faultBesides(diagnose.PartitionOffline, diagnose.Burst,
		diagnose.RetentionLoss, diagnose.RetentionRisk, diagnose.DeadLetters, diagnose.IdleMembers)
}

// fault returns the finding of a cause, if it is above info.
func (g *reading) fault(cause diagnose.Cause) *diagnose.Finding {
	for i := range g.Report.Findings {
		if f := &g.Report.Findings[i]; f.Cause == cause && f.Severity.Rank() > 0 {
			return f
		}
	}
	return nil
}

func (g *reading) faultBesides(causes ...diagnose.Cause) bool {
	return slices.ContainsFunc(g.Report.Findings, func(f diagnose.Finding) bool {
		return f.Severity.Rank() > 0 && !slices.Contains(causes, f.Cause)
	})
}

// whyDark passes over a partition that was never committed, which may stay unknown for good
// with nothing wrong, unless it is the one that was late.
func (g *reading) whyDark(i *incident) string {
	if f := g.fault(diagnose.PartitionOffline); f != nil {
		return cmp.Or(f.Summary, "a partition has no leader")
	}
	reason := cmp.Or(g.Report.Reason, "a partition's lag is unknown")
	if g.Measured == nil || g.Measured.Reason != "" || len(g.Measured.Partitions) == 0 {
		if g.Report.Complete {
			return ""
		}
		return reason
	}
	for k := range g.Measured.Partitions {
		p := &g.Measured.Partitions[k]
		uncommitted := p.Committed == nil && p.LagOffsets != nil
		wasLate := i != nil && i.Late == diagnose.Partition{Topic: p.Topic, Number: p.Partition}
		looksLate := p.LagSeconds != nil && *p.LagSeconds > g.Report.LimitSeconds
		switch {
		case p.Abandoned:
		case p.UnreadBacklog() && g.Report.Status == diagnose.Unknown && looksLate:
			return partitionName(p.Topic, p.Partition) + " looks " + show.Seconds(*p.LagSeconds) +
				" behind, and has not been read to rule out transaction markers: raise read_budget"
		case p.LagSeconds == nil && (!uncommitted || wasLate),
			// A restart forgets when records arrived, and so starts such a lag again from nothing.
			wasLate && p.LowerBound && *p.LagSeconds <= g.Report.LimitSeconds:
			return partitionName(p.Topic, p.Partition) + ": " + cmp.Or(p.Reason, reason)
		}
	}
	return ""
}

// unread returns the finding that a topic or a partition with records has no reader, if there is one.
func (g *reading) unread() *diagnose.Finding {
	return cmp.Or(g.fault(diagnose.UnreadTopic), g.fault(diagnose.UnreadPartitions))
}

// whyUnread tells of records that nobody reads, and whose wait is unknown since the group has no commit beside them.
func (g *reading) whyUnread() string {
	f := g.unread()
	if f == nil || g.Report.Status != diagnose.Unknown {
		return ""
	}
	for _, id := range f.Partitions {
		if g.measured(id).LagSeconds == nil {
			return "it has no commit in " + id.String() + ", which holds records"
		}
	}
	return ""
}

// unmoved reports whether the commit is still where a record was seen to wait. Without Read, that may look like a marker.
func (g *reading) unmoved(i *incident) bool {
	p := g.measured(i.Late)
	return p.MaybeMarker && !p.Abandoned && p.Committed != nil && i.LateCommit != nil && *p.Committed == *i.LateCommit && !g.recreated(i)
}

// recreated reports whether the topic that was late has given way to another of its name.
func (g *reading) recreated(i *incident) bool {
	id := topicID(g.measured(i.Late))
	return id != "" && i.LateTopicID != "" && id != i.LateTopicID
}

// measured returns an empty partition if the group lacks this one.
func (g *reading) measured(id diagnose.Partition) *lag.Partition {
	if g.Measured != nil {
		for k := range g.Measured.Partitions {
			if p := &g.Measured.Partitions[k]; p.Topic == id.Topic && p.Partition == id.Number {
				return p
			}
		}
	}
	return &lag.Partition{}
}

func topicID(p *lag.Partition) string {
	if p.Detail == nil {
		return ""
	}
	return p.Detail.TopicID
}

// latest returns the partition with the most lag, among those that can make the group late.
func (g *reading) latest() diagnose.Partition {
	var worst diagnose.Flow
	for _, f := range g.Report.Partitions {
		if (worst.Topic == "" || lag.CompareSeconds(f.LagSeconds, worst.LagSeconds) > 0) && !g.measured(f.Partition).MaybeMarker {
			worst = f
		}
	}
	return worst.Partition
}

func (g *reading) lists(p diagnose.Partition) bool {
	return slices.ContainsFunc(g.Report.Partitions, func(f diagnose.Flow) bool { return f.Partition == p })
}
