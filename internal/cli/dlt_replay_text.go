package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	orderCaution = "A replayed record arrives after any later ones for its key."
	onceCaution  = "Each is replayed once for consumers with isolation.level=read_committed. That is not Java's default: " +
		"if this command is killed, overtaken or cut off, those that read uncommitted records can get up to 1,000 twice."
	atLeastOnceCaution = "Without transactions, a crash or a second run at the same time can replay some records twice."
)

const (
	shownDestinations = 20
	shownRemarks      = 20
)

func (c *replayCommand) planText(p *dlt.Plan) string {
	var out strings.Builder
	say := func(format string, args ...any) {
		out.WriteString(show.Shorten(show.Line(fmt.Sprintf(format, args...))) + "\n")
	}
	from := p.Topic
	if c.path != "" {
		from += ", as the file has them"
	}
	switch {
	case p.Records == 0 && p.Staying() == 0:
		say("There is nothing to replay: %s in %s.", picked(c.Filter, 0), from)
	case p.Records == 0:
		say("There is nothing that can be replayed from %s.", p.Topic)
	case c.execute && len(p.Refusals) == 0:
		say("Replaying %s from %s.", show.Count(p.Records, "dead letter"), from)
	default:
		say("This would replay %s from %s.", show.Count(p.Records, "dead letter"), from)
	}
	for i, d := range p.Destinations {
		say("")
		if i == shownDestinations {
			say("  The rest go to %s. --json has them all.", show.Count(len(p.Destinations)-i, "more topic"))
			break
		}
		say("  %s to %s, %s", show.Number(d.Records), d.Topic, placementText(d))
		say("    meant for: %s", meantForText(d.MeantFor))
		if len(d.OtherGroups) > 0 {
			say("    also processed by: %s", show.List(d.OtherGroups))
		}
		if len(d.SkippingGroups) > 0 {
			say("    on Keepup's library, and so skipping those meant for others: %s", show.List(d.SkippingGroups))
		}
	}
	if cautions := c.cautions(p); len(cautions) > 0 {
		say("")
		for _, caution := range cautions {
			say("- %s", caution)
		}
	}
	for i, refusal := range p.Refusals {
		say("")
		if i == shownRemarks {
			say("There are %s. --json has them all.", show.Count(len(p.Refusals)-i, "more refusal"))
			break
		}
		out.WriteString(show.Cell{Text: "Refused without " + refusal.Flag + ":", Style: show.Red}.Render(c.colour()))
		say(" %s", refusal.Message)
	}
	return out.String()
}

func (c *replayCommand) cautions(p *dlt.Plan) (all []string) {
	if p.AtCap > 0 {
		all = append(all, fmt.Sprintf("%s must stay, having failed again after %s: mend the cause and raise --max-replays, or discard.",
			show.Count(p.AtCap, "dead letter"), show.Count(c.MaxReplays, "replay")))
	}
	if p.NoOrigin > 0 && p.Records > 0 {
		all = append(all, fmt.Sprintf("%s must stay, naming no origin: replay the rest, and then give --to.", show.Count(p.NoOrigin, "dead letter")))
	}
	for _, absent := range p.NoRecordReasons {
		all = append(all, fmt.Sprintf("%s must stay, as a share group's record is taken from its origin: %s.", show.Count(absent.Records, "dead letter"), absent.Name))
	}
	all = append(all, unreadableLines(p.Topic, dlt.Unreadables{First: p.Unreadable, Records: p.UnreadableRecords}, picksOutstanding(c.Filter))...)
	if n := p.PassedOver[ledger.Replayed]; n > 0 {
		all = append(all, fmt.Sprintf("Skipped as replayed already: %s. What failed again is a new dead letter, and needs a new export.", show.Count(n, "line")))
	}
	for _, status := range []ledger.Status{ledger.Outstanding, ledger.Discarded} {
		if n := p.PassedOver[status]; n > 0 {
			all = append(all, fmt.Sprintf("Skipped as %s: %s, which --status %[1]s replays.", status, show.Count(n, "line")))
		}
	}
	if p.Records == 0 {
		return all
	}
	all = append(all, p.Notes[:min(len(p.Notes), shownRemarks)]...)
	if len(p.Notes) > shownRemarks {
		all = append(all, fmt.Sprintf("There are %s. --json has them all.", show.Count(len(p.Notes)-shownRemarks, "more note")))
	}
	all = append(all, orderCaution)
	if c.Rate > 0 {
		all = append(all, fmt.Sprintf("At --rate %v it takes %s.", c.Rate, show.Seconds(float64(p.Records)/c.Rate)))
	}
	if c.AtLeastOnce {
		return append(all, atLeastOnceCaution)
	}
	return append(all, onceCaution)
}

func placementText(d *dlt.Destination) string {
	partitioner := d.Partitioner
	if partitioner == placement.Unknown {
		partitioner = placement.Murmur2
	}
	byKey := fmt.Sprintf("by key (%s) over %s", partitioner, show.Count(d.Partitions, "partition"))
	byNumber := "to the partition that it came from"
	if !d.KeepsPartitions() {
		byNumber = fmt.Sprintf("by the number of its old partition, modulo %d", d.Partitions)
	}
	switch d.ByKey {
	case 0:
		return "each " + byNumber
	case d.Records:
		return byKey
	default:
		return fmt.Sprintf("%s of them %s and each of the rest %s", show.Number(d.ByKey), byKey, byNumber)
	}
}

func meantForText(groups []dlt.Count) string {
	var parts []string
	for _, group := range groups {
		name := show.ShortName(group.Name)
		if name == "" {
			name = "whichever group reads it"
		}
		if len(groups) > 1 {
			name += " (" + show.Number(group.Records) + ")"
		}
		parts = append(parts, name)
	}
	return show.List(parts)
}

func refusedFlags(p *dlt.Plan) string {
	var flags []string
	for _, refusal := range p.Refusals {
		flag := refusal.Flag
		if flag == "--to" {
			flag += " TOPIC"
		}
		if !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, " ")
}

func (c *replayCommand) endText(r replayResult) string {
	switch {
	case r.Executed && r.Records > 0 && r.Error == "" && r.NoRecord == 0 && r.Replayed < r.Records:
		return fmt.Sprintf("\nReplayed %s. The other %s were dealt with or expired meanwhile.\n", show.Count(r.Replayed, "dead letter"), show.Number(r.Records-r.Replayed))
	case r.Executed && r.Records > 0:
		return fmt.Sprintf("\nReplayed %s of %s.\n", show.Number(r.Replayed), show.Count(r.Records, "dead letter"))
	case c.execute || r.Records == 0 && len(r.Refusals) == 0:
		return ""
	default:
		return fmt.Sprintf("\nThis is a dry run. To replay, add %s.\n", strings.TrimSpace(refusedFlags(r.Plan)+" --execute"))
	}
}
