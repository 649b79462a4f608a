package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wholefile"
)

func (a *app) dltExportCommand() *cobra.Command {
	var filter dlt.Filter
	var path string
	cmd := &cobra.Command{
		Use:   "export DLT_TOPIC",
		Short: "Write dead letters as JSON Lines, to be repaired and replayed",
		Long: `Write dead letters as JSON Lines, one to a line, with every byte of their keys, values and own headers.

Edit "key", "headers" or "value", delete the lines that you do not want, and give the file to
keepup dlt replay --from-file. Exporting settles nothing.

Exit codes: 0 done; 1 written, but without some records that cannot be read; 2 stopped.`,
		Example: `  keepup dlt export orders-dlt --error 'cannot unmarshal' -o bad.jsonl
  keepup dlt replay orders-dlt --from-file bad.jsonl`,
	}
	cmd.Flags().FuncP("output", "o", "write to this new `file`, and not to standard output", setText(&path))
	statusFlag(cmd.Flags(), &filter, ledger.Replayed, ledger.Discarded, dlt.AnyStatus)
	return a.onDeadLetters(cmd, &filter, func(ctx context.Context, t openedTopic) error {
		if err := a.needLedgerFor(t.Topic, filter); err != nil {
			return err
		}
		e := export{topic: t.Topic, origins: t.Origins()}
		err := a.writeTo(path, func(to io.Writer) error {
			if _, terminal := a.terminalOf(to); !terminal {
				defer a.showProgress(readingProgress(t.Topic))()
			}
			return e.write(ctx, to, filter)
		})
		if err != nil {
			return err
		}
		return a.reportExport(&e, filter)
	})
}

// export is one run of the command, and what it has written or left out.
type export struct {
	topic   *dlt.Topic
	origins *dlt.Origins

	lines      int64
	absent     dlt.Absences
	unreadable dlt.Unreadables
}

func (e *export) write(ctx context.Context, to io.Writer, filter dlt.Filter) error {
	out := bufio.NewWriter(to)
	err := e.topic.Each(ctx, filter, func(l *dlt.Letter) error {
		absence, err := e.origins.Complete(ctx, l)
		if err != nil {
			return err
		}
		e.absent.Add(absence)
		e.lines++
		return writeLine(out, e.topic, l)
	}, e.unreadable.Add)
	return cmp.Or(err, out.Flush())
}

func (a *app) reportExport(e *export, filter dlt.Filter) error {
	fmt.Fprintf(a.Stderr, "keepup: exported %s\n", picked(filter, e.lines))
	warnings := unreadableLines(e.topic.Name, e.unreadable, picksOutstanding(filter))
	for _, missing := range e.absent.Missing.Top() {
		warnings = append(warnings, fmt.Sprintf("In %s the record is not filled in, as it cannot be taken from its origin: %s.", show.Count(missing.Records, "line"), missing.Name))
	}
	for _, copied := range e.absent.Copied.Top() {
		warnings = append(warnings, fmt.Sprintf("In %s the record's own headers are missing: %s.", show.Count(copied.Records, "line"), copied.Name))
	}
	for _, warning := range warnings {
		fmt.Fprintln(a.Stderr, "keepup: warning:", show.Shorten(show.Line(warning)))
	}
	if e.unreadable.Records > 0 {
		return badNews("the export lacks " + show.Count(e.unreadable.Records, "offset") + " that cannot be read")
	}
	return nil
}

// writeLine writes a dead letter as one line of JSON.
func writeLine(out *bufio.Writer, t *dlt.Topic, l *dlt.Letter) error {
	if isLarge(l.Record) {
		large := largeRecord{key: l.Key, value: l.Value, headers: l.OwnHeaders(nil), exactNames: true}
		return large.writeInto(out, t.BareLine(l))
	}
	line, err := show.EncodeJSON(t.Line(l), "")
	if err != nil {
		return err
	}
	_, err = out.Write(line)
	return err
}

// writeTo gives a file its name only once it is whole, and never replaces one: it may hold someone's repairs.
func (a *app) writeTo(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(a.Stdout)
	}
	return wholefile.Write(path, write)
}
