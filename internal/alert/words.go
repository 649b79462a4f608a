package alert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

const noGroups = "it shows no groups, though it had some: they were deleted, or it has lost them"

// Each of these follows a group's name.
const (
	notRecovered     = " It was not seen to recover."
	noLongerSelected = " is no longer selected by the config." + notRecovered
	topicUnselected  = ", which the config no longer selects." + notRecovered
	notNamed         = " is inactive, and the config does not name it." + notRecovered
	noLongerListed   = " is no longer listed by Kafka: it was deleted, or its offsets expired." + notRecovered
)

// describe brings a group's alert up to date. An old lag never passes for a current one.
func (i *incident) describe(g *reading) {
	a, trouble := &i.Alert, g.trouble()
	a.LagSeconds = g.Report.LagSeconds
	if !g.missing {
		a.LimitSeconds = new(g.Report.LimitSeconds)
	}
	if trouble == DeadLetters {
		a.Findings = []diagnose.Finding{*g.fault(diagnose.DeadLetters)}
	} else if trouble != "" && len(g.Report.Findings) > 0 {
		a.Findings = g.Report.Findings
	}
	switch {
	case trouble == Blind:
		a.Summary = cannotMeasure(g.name, g.dark, i.LastTrouble)
	case g.letters && len(i.Holding) > 0 && (trouble == "" || len(g.holding(nil)) == 0):
		a.Summary = g.name + " had dead letters outstanding. The alert ends once they are seen to be gone."
	case trouble != "":
		a.Summary = g.name + g.complaint(trouble)
		// The group has members or commits, so its name alone would send people to look at the part that works.
		if f := g.unread(); f != nil && !g.letters {
			a.Summary += " " + f.Summary
		}
		i.LastTrouble = a.Summary
	case g.letters:
		a.Summary = g.name + " had dead letters arriving. The alert ends once they are seen to have stopped."
	case g.missing:
		a.Summary = g.name + noLongerListed
	default:
		a.Summary = g.name + " is " + g.standing() + ". The alert ends once it is seen to stay well."
	}
}

func cannotMeasure(group, reason, lastKnown string) string {
	summary := sentence(group + " cannot be measured: " + reason)
	if lastKnown != "" {
		summary += " Last known: " + lastKnown
	}
	return summary
}

func (g *reading) complaint(rule Rule) string {
	report, lead := g.Report, " is "+g.standing()
	switch {
	case rule == DeadLetters && len(g.holding(nil)) > 0:
		return " has dead letters outstanding."
	case rule == DeadLetters:
		return " has dead letters arriving."
	case g.losing():
		return lead + " and has lost unread records to retention."
	case rule == RetentionForecast && g.commitsExpire():
		return lead + ". " + g.fault(diagnose.RetentionRisk).Summary
	case rule == RetentionForecast && report.RetentionInSeconds != nil:
		return lead + " and will lose unread records to retention in " + show.Seconds(*report.RetentionInSeconds) + "."
	case rule == RetentionForecast:
		return lead + " and may lose unread records to retention."
	case rule == LimitForecast:
		return lead + " and will pass its limit in " + show.Seconds(*report.LimitInSeconds) + "."
	case report.Inactive:
		return lead + " and inactive."
	case report.Trend == diagnose.NotGaining:
		return lead + " and not catching up."
	case report.CatchUpSeconds != nil && *report.CatchUpSeconds > 0:
		return lead + " and needs " + show.Seconds(*report.CatchUpSeconds) + " to catch up."
	default:
		return lead + "."
	}
}

func (g *reading) standing() string {
	lag := "an unknown time"
	if seconds := g.Report.LagSeconds; seconds != nil && g.Report.Complete {
		lag = show.Seconds(*seconds)
	} else if seconds != nil {
		lag = "at least " + show.Seconds(*seconds)
	}
	return lag + " behind (limit " + show.Seconds(g.Report.LimitSeconds) + ")"
}

// farewell says why a group's alert ends, in words that follow its name.
func (i *incident) farewell(g *reading) (Ending, string) {
	watched := slices.ContainsFunc(g.checks[:], func(c check) bool { return c.verdict != off && slices.Contains(i.Alert.Rules, c.rule) })
	switch {
	case g.missing:
		return Gone, noLongerListed
	case g.measured(i.Late).Ignored:
		return Unwatched, " was late in " + i.Late.String() + ", which ignore_unread now leaves out." + notRecovered
	case i.Late.Topic != "" && !g.lists(i.Late):
		return Gone, " no longer shows " + partitionName(i.Late.Topic, i.Late.Number) +
			", which was late: the group left the topic, its offsets there are gone, or the topic was deleted." + notRecovered
	case g.recreated(i):
		return Gone, " was late in " + i.Late.Topic + ", which was deleted and created again. The records that waited are lost." + notRecovered
	case !watched:
		return Unwatched, " no longer alerts on this: the config has turned the rule off."
	case g.letters && len(g.unlisted(i.Holding)) > 0:
		return Gone, " no longer shows the topic of its dead letters: it was deleted, or the group left their source." + notRecovered
	case g.letters && len(i.Holding) > 0:
		return Recovered, " has no dead letters outstanding: they were replayed, discarded or deleted."
	case g.letters:
		return Recovered, " has no more dead letters arriving. Those that came are still in the topic."
	case slices.ContainsFunc(i.Alert.Findings, func(f diagnose.Finding) bool { return f.Cause == diagnose.RetentionLoss }):
		return Recovered, " is " + g.standing() + " and loses no more records. Those that retention deleted are gone."
	case g.Report.Status == diagnose.Unknown && g.Report.LagSeconds != nil && *g.Report.LagSeconds > g.Report.LimitSeconds:
		return Recovered, " has recovered: all that looks late is a single offset, which is taken for a transaction's marker."
	default:
		return Recovered, " has recovered: it is " + g.standing() + "."
	}
}

func clusterBlind(cluster, reason string) string {
	return sentence("Cluster " + cluster + " cannot be measured: " + reason)
}

func clusterRemoved(a *Alert) string {
	if a.Group == "" {
		return "Cluster " + a.Cluster + " was removed from the config." + notRecovered
	}
	return a.Group + " is no longer watched: its cluster was removed from the config." + notRecovered
}

func (r *round) clusterSummary(struck []*reading) string {
	offline := map[diagnose.Partition]bool{}
	for _, g := range struck {
		if f := g.fault(diagnose.PartitionOffline); f != nil {
			for _, p := range f.Partitions {
				offline[p] = true
			}
		}
	}
	lead, groups := "Cluster "+r.Cluster, show.Count(len(struck), "group")
	switch {
	case len(offline) > 0:
		return lead + " has " + show.Count(len(offline), "partition") + " with no leader, holding up " + groups + "."
	case len(struck) == 1:
		return sentence(lead + " has a group that cannot be measured, " + struck[0].name + ": " + struck[0].dark)
	case len(struck) > 1:
		return sentence(lead + " has " + groups + " that cannot be measured, such as " + struck[0].name + ": " + struck[0].dark)
	case r.gap != "":
		return sentence(lead + " cannot be measured in full: " + r.gap)
	case r.excused > 0:
		return lead + " has " + show.Count(r.excused, "group") + " still behind or unknown after its fault."
	default:
		return lead + " is back. The alert ends once it is seen to stay well."
	}
}

func (r *round) clusterFarewell(stillDark int) (Ending, string) {
	a, listed, alerting := &r.Own.Alert, false, 0
	for _, g := range r.Groups {
		name := nameOf(g)
		if _, struck := r.Struck[name]; struck || len(a.Groups) == 0 {
			listed = true
			if i := r.Incidents[name]; i != nil && i.Alert.FiredAt.After(a.FiredAt) {
				alerting++
			}
		}
	}
	lead := "Cluster " + r.Cluster
	switch {
	case stillDark > 0:
		return HandedOver, lead + " is back, but has " + show.Count(stillDark, "group") + " that cannot be measured: a warning follows."
	case !listed && len(a.Groups) > 0:
		return Gone, lead + " no longer shows the groups that it held up: they were deleted, or left out of the config."
	case alerting > 0:
		return HandedOver, lead + " is back, but leaves " + show.Count(alerting, "group") + " in trouble, each with its own alert."
	default:
		return Recovered, lead + " has recovered."
	}
}

func partitionName(topic string, number int32) string { return fmt.Sprintf("%s/%d", topic, number) }

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
