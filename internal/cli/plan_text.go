package cli

import (
	"fmt"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/plan"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (r planResult) pastMembers() string {
	if r.OnLibrary() {
		return "Raise Config.Concurrency, or add partitions. Neither helps if one key is the cause: see keepup keys."
	}
	return "Handle each partition's keys concurrently, as Keepup's library does, or add partitions."
}

func (r planResult) text(colour bool) string {
	out := &prose{colour: colour}
	if r.MemberCapacity == nil {
		out.styled(show.Bold, "What a member of %s can do is unknown, so there is no plan for its members.", r.Group)
	} else {
		r.writeAnswer(out)
	}
	out.gap()
	r.writeFacts(out)
	if r.MemberCapacity != nil {
		out.gap()
		r.writeOptions(out)
		out.gap()
		r.writeFuture(out)
	}
	for _, note := range r.Notes {
		out.styled(show.Yellow, "%s", note)
	}
	if r.Repartition != nil {
		out.gap()
		r.Repartition.write(out)
	}
	return out.String()
}

func (r planResult) members(n int) string {
	if r.CapacitySource == plan.LowerBound {
		return "at most " + show.Count(n, "member")
	}
	return show.Count(n, "member")
}

func (r planResult) writeAnswer(out *prose) {
	const unproven = "cannot be told, as a member's capacity is only a lower bound: give --capacity."
	guessed, most := r.CapacitySource == plan.LowerBound, r.Options[len(r.Options)-1].Members
	switch {
	case r.MembersForPeak != nil:
		out.styled(show.Bold, "%s needs %s for its peak, and has %d.", r.Group, r.members(*r.MembersForPeak), r.Members)
	case guessed:
		out.styled(show.Bold, "What %s needs for its peak %s", r.Group, unproven)
	default:
		out.styled(show.Bold, "No number of members keeps up with the peak of %s: a partition gets more than one can do.", r.Group)
		out.say("%s", r.pastMembers())
	}
	backlog, limit := "its backlog of "+show.Count(r.BacklogOffsets, "offset"), show.Seconds(r.LimitSeconds)
	if r.OutageSeconds > 0 {
		backlog = fmt.Sprintf("the %s that a stop of %s would leave", show.Count(r.BacklogOffsets, "offset"), show.Seconds(r.OutageSeconds))
	}
	switch {
	case r.BacklogOffsets == 0:
		out.say("It has no backlog. --outage 30m plans for one.")
	case r.MembersForBacklog != nil:
		out.styled(show.Bold, "To clear %s within %s it needs %s, and then takes %s.", backlog, limit, r.members(*r.MembersForBacklog), secondsText(r.CatchUpSeconds))
	case guessed:
		out.say("What it needs to clear %s within %s %s", backlog, limit, unproven)
	case r.CatchUpSeconds != nil:
		out.styled(show.Bold, "No number of members clears %s within %s. With %d it takes %s.", backlog, limit, most, secondsText(r.CatchUpSeconds))
	default:
		out.say("At the present input, no number of members clears %s.", backlog)
	}
}

func (r planResult) writeFacts(out *prose) {
	observed := show.Seconds(r.WatchedSeconds)
	peak := map[plan.Source]string{
		plan.Measured: "only the present input; use --server or --peak",
		plan.History:  "the highest in " + observed + " of history",
		plan.Given:    "as given",
	}[r.PeakSource]
	capacity := map[plan.Source]string{
		plan.Measured:   "measured on members that are behind",
		plan.History:    "measured when it was last behind",
		plan.LowerBound: "a lower bound, as no member was seen at full stretch; use --capacity",
		plan.Given:      "as given",
		plan.Unknown:    "no member was seen at steady work; use --capacity",
	}[r.CapacitySource]
	each := "?"
	if r.MemberCapacity != nil {
		each = diagnose.Rate(*r.MemberCapacity)
	}
	out.table([][]show.Cell{
		{{Text: "Input"}, figure(diagnose.Rate(r.InputRate)), {Text: "on " + show.Count(r.Partitions, "partition"), Style: show.Dim}},
		{{Text: "Peak"}, figure(diagnose.Rate(r.PeakInputRate)), {Text: peak, Style: show.Dim}},
		{{Text: "A member"}, figure(each), {Text: capacity, Style: show.Dim}},
	})
}

func (r planResult) writeOptions(out *prose) {
	rows := [][]show.Cell{{figure("MEMBERS"), figure("BUSIEST AT PEAK"), figure("CLEARS IN"), {}}}
	for _, o := range r.Options {
		clears, remark := "never", ""
		switch {
		case r.BacklogOffsets == 0:
			clears = "-"
		case o.CatchUpSeconds != nil:
			clears = secondsText(o.CatchUpSeconds)
		case r.CapacitySource == plan.LowerBound:
			clears = "?"
		}
		if o.Members == r.Members {
			remark = "now"
		}
		rows = append(rows, []show.Cell{figure(fmt.Sprint(o.Members)), figure(fmt.Sprintf("%.0f%%", 100*o.PeakLoad)), figure(clears), {Text: remark}})
	}
	out.table(rows)
	out.say("This holds if each new member is as fast as these, which a shared database may not allow.")
}

func (r planResult) writeFuture(out *prose) {
	f, when := r.Future, "With no --growth, the peak"
	if f.GrowthFactor != 1 {
		when = fmt.Sprintf("After %.3g years, at %s the input, a peak of %s", f.HorizonSeconds/plan.Year.Seconds(), multiple(&f.GrowthFactor), diagnose.Rate(f.PeakInputRate))
	}
	out.say("%s is work for %s, with nothing to spare.", when, r.members(f.Members))
	for _, t := range f.Topics {
		needs := show.Count(t.PartitionsNeeded, "partition")
		if r.CapacitySource == plan.LowerBound {
			needs = "at most " + needs
		}
		out.say("  %s needs %s at its skew of %s, and has %d.", t.Topic, needs, multiple(&t.Skew), t.Partitions)
	}
}

func (r *repartition) write(out *prose) {
	if r.Reason != "" {
		out.styled(show.Bold, "Which keys of %s would move cannot be told: %s.", r.Topic, r.Reason)
	} else {
		out.styled(show.Bold, "Taking %s from %d to %s moves %s of its keys, with %s of its traffic.",
			r.Topic, r.From, show.Count(r.To, "partition"), show.Percent(*r.MovedKeysShare), show.Percent(*r.MovedTrafficShare))
		out.say("The skew goes from %s to %s. %s", multiple(r.Before.Skew), multiple(r.After.Skew), r.After.Summary)
		if r.PartitionerAssumed {
			out.styled(show.Yellow, "This assumes %s, the default of %s: the keys or partitions are too few to tell.", r.Partitioner, partitionerUsers[r.Partitioner])
		}
	}
	out.say("%s", coverageText(r.Sample))
	var groups []string
	for _, g := range r.Groups {
		groups = append(groups, g.Group)
	}
	out.say("Groups affected: %s.", show.List(groups))
	if r.GroupsReason != "" {
		out.say("There may be more: %s.", r.GroupsReason)
	}
	if len(r.Steps) > 0 {
		out.steps("To keep each key's order through the change:", r.Steps)
	}
}
