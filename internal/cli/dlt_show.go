package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
)

const maxShownLetters = 1000

type shownLetters struct {
	Topic       string      `json:"topic"`
	Records     int64       `json:"records"`
	TopErrors   []dlt.Count `json:"top_errors"`
	DeadLetters []dlt.Line  `json:"dead_letters"`
}

func (a *app) dltShowCommand() *cobra.Command {
	var filter dlt.Filter
	var full bool
	latest := dlt.Latest{Keep: 10}
	cmd := &cobra.Command{
		Use:   "show DLT_TOPIC",
		Short: "Show the latest dead letters, with their origin, error and payload",
		Long: `Show the latest dead letters, with their origin, error and payload.

Control characters are escaped and binary data is shown as hex. Each is headed by its place,
PARTITION:OFFSET, which --offsets takes. For all of them, use keepup dlt export.`,
		Example: "  keepup dlt show orders-dlt\n  keepup dlt show orders-dlt --offsets 2:117 --full",
	}
	flags := cmd.Flags()
	flags.FuncP("last", "n", "show the latest `N` (default 10)", func(text string) (err error) {
		if latest.Keep, err = strconv.Atoi(text); err != nil || latest.Keep < 1 || latest.Keep > maxShownLetters {
			return errors.New("give 1 to 1000, or use keepup dlt export for more")
		}
		return nil
	})
	flags.BoolVar(&full, "full", false, "show stack traces, and long keys, headers and values whole")
	statusFlag(flags, &filter, ledger.Replayed, ledger.Discarded, dlt.AnyStatus)
	return a.onDeadLetters(cmd, &filter, func(ctx context.Context, t openedTopic) error {
		if err := a.needLedgerFor(t.Topic, filter); err != nil {
			return err
		}
		summary, err := a.summarize(ctx, t.Topic, filter, latest.Add)
		if err != nil {
			return err
		}
		letters := latest.Letters()
		if a.json {
			shown := shownLetters{t.Name, summary.Records, summary.Errors.Top(), []dlt.Line{}}
			for _, l := range letters {
				shown.DeadLetters = append(shown.DeadLetters, t.Line(l))
			}
			return a.printJSON(shown, "  ")
		}
		var out strings.Builder
		out.WriteString(summaryText(t.Name, filter, summary, a.colour()))
		for _, l := range letters {
			out.WriteString("\n" + letterText(l, full, a.colour()))
		}
		if int64(len(letters)) < summary.Records {
			fmt.Fprintf(&out, "\nThese are the latest %s of %s. --last shows more.\n", show.Number(len(letters)), show.Number(summary.Records))
		}
		return a.print(out.String())
	})
}

func summaryText(topic string, filter dlt.Filter, s dlt.Summary, colour bool) string {
	lead := topic + " has " + picked(filter, s.Records)
	if seconds := age(s.Oldest, time.Now()); seconds != nil {
		lead += ", the oldest from " + show.Seconds(*seconds) + " ago"
	}
	if s.Doubtful(topic) {
		lead += ". None names its origin, so this may be an ordinary topic: keepup dlt list finds those of dead letters"
	}
	return show.Line(lead) + ".\n" + show.Table(errorRows(s.Errors.Top(), s.Records), colour)
}

func letterText(l *dlt.Letter, full, colour bool) string {
	about := &l.About
	var out strings.Builder
	out.WriteString(show.Cell{Text: fmt.Sprintf("%d:%d", l.Partition, l.Offset), Style: show.Bold}.Render(colour) + "\n")
	if s := l.Settled; s != nil {
		text := fmt.Sprintf("%s: at %s by %s", s.Status, s.Time.UTC().Format(exactTime), cmp.Or(s.By, "an unknown user"))
		out.WriteString(show.Line(strings.TrimSuffix(text+": "+s.Reason, ": ")) + "\n")
	}
	out.WriteString("origin: " + show.Line(originText(l)) + "\n")
	if failure := strings.Trim(about.ErrorType+": "+about.Error, ": "); failure != "" {
		out.WriteString("error:" + dataText([]byte(failure), full))
	}
	if full && about.Stack != "" {
		out.WriteString("stack:" + dataText([]byte(about.Stack), full))
	}
	return out.String() + recordText(l.Record, full)
}

func originText(l *dlt.Letter) string {
	about := &l.About
	text := cmp.Or(about.Topic, "unknown")
	if about.Partition >= 0 {
		text += fmt.Sprint("/", about.Partition)
	}
	if about.Offset >= 0 {
		text += " at offset " + show.Number(about.Offset)
	}
	if about.Group != "" {
		text += ", in group " + about.Group
	}
	if about.Connector != "" {
		text += ", in connector " + about.Connector
	}
	if about.Attempts > 0 {
		text += ", after " + show.Count(about.Attempts, "attempt")
	}
	if about.Replays > 0 {
		text += ", back from " + show.Count(about.Replays, "replay")
	}
	return text
}
