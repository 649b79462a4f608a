package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	Topic     string      `json:"topic"`
	Records   int64       `json:"records"`
	TopErrors []dlt.Count `json:"top_errors"`
	// Unreadable names the first batches that cannot be read.
	Unreadable []dlt.Unreadable `json:"unreadable,omitempty"`
	// DeadLetters comes last, as each is written when it has been read.
	DeadLetters []dlt.Line `json:"dead_letters"`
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
	flags.BoolVar(&full, "full", false, "show stack traces, every header, and long keys, headers and values whole")
	statusFlag(flags, &filter, ledger.Replayed, ledger.Discarded, dlt.AnyStatus)
	return a.onDeadLetters(cmd, &filter, func(ctx context.Context, t openedTopic) error {
		if err := a.needLedgerFor(t.Topic, filter); err != nil {
			return err
		}
		summary, err := a.summarize(ctx, t.Topic, filter, latest.Add)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(a.Stdout)
		if a.json {
			return cmp.Or(a.writeShownJSON(ctx, out, t.Topic, summary, &latest), out.Flush())
		}
		fmt.Fprint(out, summaryText(t.Name, filter, summary, a.colour()))
		fmt.Fprint(out, unreadableText(unreadableLines(t.Name, summary.Unreadable, picksOutstanding(filter)), a.colour()))
		origins := t.Origins()
		var shown int
		err = latest.Each(ctx, t.Topic, func(l *dlt.Letter) error {
			shown++
			fmt.Fprintln(out)
			writeLetter(out, l, completeForShow(ctx, origins, l), full, a.colour())
			return nil
		})
		if err == nil && shown == latest.Keep && int64(shown) < summary.Records {
			fmt.Fprintf(out, "\nThese are the latest %s of %s. --last shows more.\n", show.Number(shown), show.Number(summary.Records))
		}
		return cmp.Or(err, out.Flush())
	})
}

// completeForShow returns what to say of a share group's record that is absent. A dead letter is worth showing without it.
func completeForShow(ctx context.Context, origins *dlt.Origins, l *dlt.Letter) (remark string) {
	absence, err := origins.Complete(ctx, l)
	switch {
	case err != nil:
		return absenceText(err.Error(), false)
	case absence != nil:
		return absenceText(absence.Reason, absence.Copied)
	default:
		return ""
	}
}

func (a *app) writeShownJSON(ctx context.Context, out *bufio.Writer, t *dlt.Topic, summary dlt.Summary, latest *dlt.Latest) error {
	const indent = "  "
	document, err := show.EncodeJSON(shownLetters{t.Name, summary.Records, summary.Errors.Top(), summary.Unreadable.First, []dlt.Line{}}, indent)
	if err != nil {
		return err
	}
	listEnd := bytes.LastIndexByte(document, ']')
	_, _ = out.Write(document[:listEnd])
	origins := t.Origins()
	separator := "\n"
	err = latest.Each(ctx, t, func(l *dlt.Letter) error {
		if remark := completeForShow(ctx, origins, l); remark != "" {
			fmt.Fprintf(a.Stderr, "keepup: warning: the record of %d:%d: %s\n", l.Partition, l.Offset, show.Line(remark))
		}
		fmt.Fprint(out, separator)
		separator = ",\n"
		if isLarge(l.Record) {
			return writeLine(out, t, l)
		}
		line, err := show.EncodeJSON(t.Line(l), indent)
		_, _ = (&indenter{out: out}).Write(bytes.TrimSpace(line))
		return err
	})
	if err != nil {
		return err
	}
	if separator != "\n" {
		fmt.Fprint(out, "\n"+indent)
	}
	_, err = out.Write(document[listEnd:])
	return err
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

func writeLetter(out io.Writer, l *dlt.Letter, remark string, full, colour bool) {
	about := &l.About
	fmt.Fprintln(out, show.Cell{Text: fmt.Sprintf("%d:%d", l.Partition, l.Offset), Style: show.Bold}.Render(colour))
	if s := l.Settled; s != nil {
		text := fmt.Sprintf("%s: at %s by %s", s.Status, s.Time.UTC().Format(exactTime), cmp.Or(show.ShortName(s.By), "an unknown user"))
		fmt.Fprintln(out, show.Shorten(show.Line(strings.TrimSuffix(text+": "+s.Reason, ": "))))
	}
	fmt.Fprintln(out, "origin:", show.Line(originText(l)))
	if failure := strings.Trim(about.ErrorType+": "+about.Error, ": "); failure != "" {
		writeData(out, "error", []byte(failure), full)
	}
	if full && about.Stack != "" {
		writeData(out, "stack", []byte(about.Stack), full)
	}
	if remark != "" {
		fmt.Fprintln(out, "record:", show.Shorten(show.Line(remark)))
	}
	own := *l.Record
	own.Headers = l.OwnHeaders(nil)
	writeRecord(out, &own, full)
}

func originText(l *dlt.Letter) string {
	about := &l.About
	text := cmp.Or(show.ShortName(about.Topic), "unknown")
	if about.Partition >= 0 {
		text += fmt.Sprint("/", about.Partition)
	}
	if about.Offset >= 0 {
		text += " at offset " + show.Number(about.Offset)
	}
	if about.Group != "" {
		text += ", in group " + show.ShortName(about.Group)
	}
	if about.Connector != "" {
		text += ", in connector " + show.ShortName(about.Connector)
	}
	if about.Attempts > 0 {
		text += ", after " + show.Count(about.Attempts, "attempt")
	}
	if about.Replays > 0 {
		text += ", back from " + show.Count(about.Replays, "replay")
	}
	return text
}
