package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (a *app) dltExportCommand() *cobra.Command {
	var filter dlt.Filter
	var path string
	cmd := &cobra.Command{
		Use:   "export DLT_TOPIC",
		Short: "Write dead letters as JSON Lines, to be repaired and replayed",
		Long: `Write dead letters as JSON Lines, one to a line, with every byte of their keys, values and own headers.

Edit "key", "headers" or "value", delete the lines that you do not want, and give the file to
keepup dlt replay --from-file. Exporting settles nothing.`,
		Example: `  keepup dlt export orders-dlt --error 'cannot unmarshal' -o bad.jsonl
  keepup dlt replay orders-dlt --from-file bad.jsonl`,
	}
	cmd.Flags().FuncP("output", "o", "write to this new `file`, and not to standard output", setText(&path))
	statusFlag(cmd.Flags(), &filter, ledger.Replayed, ledger.Discarded, dlt.AnyStatus)
	return a.onDeadLetters(cmd, &filter, func(ctx context.Context, t openedTopic) error {
		if err := a.needLedgerFor(t.Topic, filter); err != nil {
			return err
		}
		var lines int64
		err := a.writeTo(path, func(to io.Writer) error {
			if _, terminal := a.terminalOf(to); !terminal {
				defer a.showProgress(readingProgress(t.Topic))()
			}
			buffered := bufio.NewWriter(to)
			err := t.Each(ctx, filter, func(l *dlt.Letter) error {
				line, err := show.EncodeJSON(t.Line(l), "")
				if lines++; err == nil {
					_, err = buffered.Write(line)
				}
				return err
			})
			return errors.Join(err, buffered.Flush())
		})
		if err == nil {
			fmt.Fprintf(a.Stderr, "keepup: exported %s\n", picked(filter, lines))
		}
		return err
	})
}

// writeTo leaves a whole file or none, and never replaces one: it may hold someone's repairs.
func (a *app) writeTo(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(a.Stdout)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: remove it, or give another name", path)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	return nil
}
