package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
)

const shownErrors = 3

type deadLetterList struct {
	Time   time.Time     `json:"time"`
	Topics []listedTopic `json:"topics"`
	// UnseenTopics have no usual name, and could not be looked into.
	UnseenTopics int `json:"unseen_topics"`
}

// listedTopic has no count when it could not be read. Without its ledger it has Records, but not Outstanding.
type listedTopic struct {
	Topic         string      `json:"topic"`
	Outstanding   *int64      `json:"outstanding"`
	Records       *int64      `json:"records"`
	OldestSeconds *float64    `json:"oldest_seconds"`
	TopErrors     []dlt.Count `json:"top_errors"`
	OriginTopics  []dlt.Count `json:"origin_topics"`
	Groups        []dlt.Count `json:"groups"`
	// Unreadable names the first batches that cannot be read. UnreadableRecords counts the offsets of all.
	Unreadable        []dlt.Unreadable `json:"unreadable,omitempty"`
	UnreadableRecords int64            `json:"unreadable_records,omitempty"`
	Reason            string           `json:"reason,omitempty"`
}

func (a *app) dltListCommand() *cobra.Command {
	var filter dlt.Filter
	cmd := &cobra.Command{
		Use:   "list [TOPIC...]",
		Short: "List the dead-letter topics, with what is outstanding and why",
		Long: `List the dead-letter topics, each with its outstanding records, the oldest's age and the top errors.

A topic is listed if it is named in full, if its name holds dlt, dlq or dead-letter, or if its latest
record has dead-letter headers. * and ? narrow the search. It exits 2 if a count is unknown.`,
		Example:           "  keepup dlt list\n  keepup dlt list 'orders*' --since 1h",
		Args:              func(*cobra.Command, []string) error { return checkFilter(&filter) },
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			list, err := a.listDeadLetters(cmd.Context(), lag.Select(args...), filter)
			if err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(list, "  ")
			} else {
				err = a.print(list.text(filter, a.colour()))
			}
			if err == nil && slices.ContainsFunc(list.Topics, func(t listedTopic) bool { return t.Reason != "" }) {
				return errors.New("some counts are unknown")
			}
			return err
		},
	}
	filterFlags(cmd.Flags(), &filter)
	return cmd
}

func (a *app) listDeadLetters(ctx context.Context, selected lag.Selector, filter dlt.Filter) (*deadLetterList, error) {
	client, _, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	cluster := logs.Cluster{Client: client, Timeout: a.timeout}
	if err := filter.Prepare(ctx, cluster); err != nil {
		return nil, err
	}
	stop := a.showProgress(progressFunc(func() string { return "keepup: looking for dead-letter topics" }))
	found, err := dlt.Find(ctx, cluster, selected)
	if stop(); err != nil {
		return nil, err
	}
	list := &deadLetterList{Time: time.Now().UTC().Truncate(time.Millisecond), Topics: []listedTopic{}, UnseenTopics: found.Unseen}
	for _, name := range found.Names {
		var summary dlt.Summary
		topic, err := dlt.Open(ctx, cluster, name)
		if err == nil {
			summary, err = a.summarize(ctx, topic, filter, nil)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			list.Topics = append(list.Topics, listedTopic{Topic: name, Reason: err.Error()})
		default:
			list.Topics = append(list.Topics, newListedTopic(topic, summary, list.Time))
		}
	}
	slices.SortStableFunc(list.Topics, func(a, b listedTopic) int { return cmp.Compare(b.rank(), a.rank()) })
	return list, nil
}

func newListedTopic(t *dlt.Topic, s dlt.Summary, now time.Time) listedTopic {
	listed := listedTopic{
		Topic: t.Name, Outstanding: &s.Records, Records: &s.Records, OldestSeconds: age(s.Oldest, now),
		TopErrors: s.Errors.Top(), OriginTopics: s.Origins.Top(), Groups: s.Groups.Top(),
		Unreadable: s.Unreadable.First, UnreadableRecords: s.Unreadable.Records,
	}
	if t.LedgerErr != nil && s.Records > 0 {
		listed.Outstanding, listed.Reason = nil, t.LedgerErr.Error()
	}
	return listed
}

// rank puts the unknown before the empty.
func (t listedTopic) rank() float64 {
	if t.Records == nil {
		return 0.5
	}
	return float64(*t.Records)
}

func (l *deadLetterList) text(filter dlt.Filter, colour bool) string {
	var out strings.Builder
	rows := [][]show.Cell{{{Text: "TOPIC"}, {Text: "OUTSTANDING", Right: true}, {Text: "OLDEST", Right: true}, {Text: "FROM"}, {Text: "GROUP"}}}
	var total, unknown int64
	for _, t := range l.Topics {
		if total += *cmp.Or(t.Outstanding, new(int64)); t.Outstanding == nil {
			unknown++
		}
		rows = append(rows, t.rows()...)
		for _, line := range unreadableLines(t.Topic, dlt.Unreadables{First: t.Unreadable, Records: t.UnreadableRecords}, true) {
			rows = append(rows, []show.Cell{{Text: "  " + line, Style: show.Yellow}})
		}
	}
	switch {
	case len(l.Topics) == 0:
		out.WriteString("No dead-letter topic was found. Name one in full to list it: keepup dlt list TOPIC\n")
	case unknown > 0 && total == 0:
		fmt.Fprintf(&out, "What is outstanding is unknown in %s of %s.\n\n%s", show.Number(unknown), show.Count(len(l.Topics), "topic"), show.Table(rows, colour))
	default:
		fmt.Fprintf(&out, "%s in %s", picked(filter, total), show.Count(int64(len(l.Topics))-unknown, "topic"))
		if unknown > 0 {
			fmt.Fprintf(&out, ", and an unknown number in %s more", show.Number(unknown))
		}
		out.WriteString(".\n\n" + show.Table(rows, colour))
	}
	if l.UnseenTopics > 0 {
		fmt.Fprintf(&out, "\n%s could not be read to see if they hold dead letters.\n", show.Count(l.UnseenTopics, "other topic"))
	}
	if len(l.Topics) > 0 && l.Topics[0].rank() >= 1 {
		fmt.Fprintf(&out, "\nTo look at them: keepup dlt show %s\n", show.Operand(l.Topics[0].Topic))
	}
	return out.String()
}

func (t listedTopic) rows() [][]show.Cell {
	count := show.Cell{Text: "?", Right: true, Style: show.Yellow}
	if t.Outstanding != nil {
		count.Text, count.Style = show.Number(*t.Outstanding), show.Bold
	} else if t.Records != nil {
		count.Text = "≤" + show.Number(*t.Records)
	}
	oldest := show.Cell{Right: true}
	if t.rank() > 0 {
		oldest.Text = secondsText(t.OldestSeconds)
	}
	rows := [][]show.Cell{{{Text: t.Topic}, count, oldest, {Text: fewNames(t.OriginTopics)}, {Text: fewNames(t.Groups)}}}
	rows = append(rows, errorRows(t.TopErrors, *cmp.Or(t.Records, new(int64)))...)
	if t.Reason != "" {
		rows = append(rows, []show.Cell{{Text: "  " + t.Reason, Style: show.Yellow}})
	}
	return rows
}

func errorRows(top []dlt.Count, records int64) (rows [][]show.Cell) {
	row := func(n int64, text string) {
		rows = append(rows, []show.Cell{{}, {Text: show.Number(n), Right: true}, {Text: text, Style: show.Dim}})
		records -= n
	}
	for _, kind := range top[:min(len(top), shownErrors)] {
		row(kind.Records, cmp.Or(kind.Name, "(no error in the headers)"))
	}
	if records > 0 {
		row(records, "(other errors)")
	}
	return rows
}

func fewNames(top []dlt.Count) string {
	var names []string
	for _, count := range top {
		names = append(names, cmp.Or(show.ShortName(count.Name), "?"))
	}
	if len(names) > 2 {
		names = append(names[:2], "…")
	}
	return strings.Join(names, ", ")
}
