package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

const shownPartitions, shownSuggestions = 24, 10

var partitionerUsers = map[placement.Partitioner]string{placement.Murmur2: "Java and franz-go", placement.CRC32: "librdkafka", placement.FNV1a: "Sarama"}

func (r keysResult) text(colour bool) string {
	out := &prose{colour: colour}
	if r.Sample.Offsets == 0 {
		out.say("%s has no records, so there is nothing to tell yet.", r.Topic)
		return out.String()
	}
	out.styled(show.Bold, "%s: %s", r.Topic, r.Summary)
	if r.Skew != nil && r.Verdict != keys.Unknown {
		out.say("%s", parallelismText(r.Balance, len(r.Partitions)))
	}
	for _, warning := range r.Warnings {
		out.styled(show.Yellow, "Warning: %s", warning)
	}
	out.gap()
	r.writePartitions(out)
	out.gap()
	r.writeKeys(out)
	out.say("%s", coverageText(r.Sample))
	for _, t := range r.Trials {
		out.gap()
		writeTrial(out, t, r.Balance)
	}
	if r.Suggestions != nil {
		out.gap()
		r.writeSuggestions(out)
	}
	if r.ChangeSteps != nil {
		out.steps("To change the key without reordering what is in flight:", r.ChangeSteps)
	}
	return out.String()
}

func multiple(x *float64) string {
	switch {
	case x == nil:
		return "-"
	case *x >= 99.95:
		return show.Number(int64(*x+0.5)) + "x"
	default:
		return strconv.FormatFloat(*x, 'f', 1, 64) + "x"
	}
}

func parallelismText(b keys.Balance, partitions int) string {
	library := "as far as its Concurrency allows, as no record has a key"
	if b.Parallelism.LibraryAtLeast {
		library = multiple(b.Parallelism.Library) + " or more"
	} else if b.Parallelism.Library != nil {
		library = "up to " + multiple(b.Parallelism.Library)
	}
	return fmt.Sprintf("Against one call at a time, plain consumers can do up to %s on its %s, and Keepup's library %s.",
		multiple(b.Parallelism.Plain), show.Count(partitions, "partition"), library)
}

func coverageText(c keys.Coverage) string {
	window := "in the topic, as none is recent"
	if c.WindowSeconds != nil {
		window = "of the last " + show.Seconds(*c.WindowSeconds)
	}
	if c.Exact {
		return fmt.Sprintf("Read all %s %s, fetching %s.", show.Count(c.SampledRecords, "record"), window, show.Bytes(c.ReadBytes))
	}
	text := fmt.Sprintf("Sampled %s of about %s %s, in proportion, fetching %s. A ± holds 19 times in 20.",
		show.Number(c.SampledRecords), show.Count(c.WindowRecords, "record"), window, show.Bytes(c.ReadBytes))
	if c.StoppedBy != "" {
		text += " The bound on " + c.StoppedBy + " ended it early."
	}
	return text
}

func bar(part, most float64) show.Cell {
	const width = 20
	length := int(width*part/max(most, 1e-9) + 0.5)
	if length == 0 && part > 0 {
		return show.Cell{Text: "▏"}
	}
	return show.Cell{Text: strings.Repeat("█", length)}
}

func (r keysResult) writePartitions(out *prose) {
	count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	shown := slices.Clone(r.Partitions)
	if len(shown) > shownPartitions {
		slices.SortStableFunc(shown, func(a, b keys.Partition) int { return cmp.Compare(count(b.Records), count(a.Records)) })
		shown = shown[:shownPartitions/2]
	}
	var mostRecords, mostBytes float64
	for _, p := range r.Partitions {
		mostRecords, mostBytes = max(mostRecords, float64(count(p.Records))), max(mostBytes, float64(count(p.Bytes)))
	}
	rows := [][]show.Cell{{figure("PARTITION"), figure("SHARE"), figure("RECORDS"), {}, figure("BYTES"), {}}}
	for _, p := range shown {
		row := []show.Cell{figure(fmt.Sprint(p.Partition)), figure("?"), figure("?"), {}, figure("?"), {}}
		if p.Records != nil {
			row = append(row[:1], figure(show.Percent(*p.Share)), figure(show.Number(*p.Records)), bar(float64(*p.Records), mostRecords),
				figure(show.Bytes(*p.Bytes)), bar(float64(*p.Bytes), mostBytes))
		}
		rows = append(rows, row)
	}
	if out.table(rows); len(shown) < len(r.Partitions) {
		out.say("These are the busiest of %s. --json has them all.", show.Number(len(r.Partitions)))
	}
}

func (r keysResult) writeKeys(out *prose) {
	rows := [][]show.Cell{{figure("SHARE"), {}, figure("PARTITION"), {Text: "KEY"}}}
	for _, k := range r.TopKeys {
		bound := "±?"
		if r.Sample.Exact {
			bound = ""
		} else if k.Error != nil {
			bound = "±" + show.Percent(*k.Error)
		}
		rows = append(rows, []show.Cell{figure(show.Percent(k.Share)), {Text: bound}, figure(k.PartitionsText()), {Text: cmp.Or(k.Key, `""`)}})
	}
	if len(rows) > 1 {
		out.table(rows)
		out.gap()
	}
	distinct := show.Count(r.DistinctKeys, "distinct key")
	if !r.Sample.Exact {
		distinct = "at least " + distinct
	}
	out.say("It has %s. %s of the records have no key.", distinct, show.Percent(r.KeylessShare))
	if r.Partitioner != placement.Unknown {
		out.say("The partitioner is %s, the default of %s.", r.Partitioner, partitionerUsers[r.Partitioner])
	} else if r.DistinctKeys > 0 && len(r.Partitions) > 1 {
		out.say("The partitioner is unknown: the keys follow no one hash that is known, or are too few to tell.")
	}
}

func writeTrial(out *prose, t *keys.Trial, now keys.Balance) {
	title := "By " + t.Key
	if t.Key == keys.NoKey {
		title = "With no key"
	}
	out.styled(show.Bold, "%s: %s", title, t.Summary)
	out.say("  The skew would be %s, from %s. %s", multiple(t.Skew), multiple(now.Skew), parallelismText(t.Balance, len(t.Shares)))
	if t.KeylessShare > 0 && t.Key != keys.NoKey {
		out.say("  It is missing from %s of the records, which would have no key.", show.Percent(t.KeylessShare))
	}
	out.say("  %s", t.Ordering)
}

func (r keysResult) writeSuggestions(out *prose) {
	if len(r.Suggestions) == 0 {
		out.say("There is no key to suggest: no JSON field or header is in most of the records.")
		return
	}
	rows := [][]show.Cell{{{Text: "BEST KEY FIRST"}, figure("SKEW"), figure("KEYS"), figure("PLAIN"), figure("LIBRARY"), {Text: "ORDER"}}}
	for _, t := range r.Suggestions[:min(len(r.Suggestions), shownSuggestions)] {
		rows = append(rows, []show.Cell{
			{Text: t.Key}, figure(multiple(t.Skew)), figure(show.Number(t.DistinctKeys)),
			figure(multiple(t.Parallelism.Plain)), figure(multiple(t.Parallelism.Library)), {Text: t.Ordering},
		})
	}
	out.table(rows)
	out.say("Skew is the busiest partition over the mean, and is %s now. Only you know which order the handlers need.", multiple(r.Skew))
}
