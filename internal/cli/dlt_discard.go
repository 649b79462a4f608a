package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/show"
)

const maxReasonBytes = 1000

type discardResult struct {
	Topic     string      `json:"topic"`
	Records   int64       `json:"records"`
	TopErrors []dlt.Count `json:"top_errors"`
	// Unreadable names the first batches that cannot be read. Those that are counted are among the records.
	Unreadable []dlt.Unreadable `json:"unreadable,omitempty"`
	Executed   bool             `json:"executed"`
	Discarded  int64            `json:"discarded"`
	Error      string           `json:"error,omitempty"`
}

func (a *app) dltDiscardCommand() *cobra.Command {
	var filter dlt.Filter
	var reason string
	var execute bool
	cmd := &cobra.Command{
		Use:   "discard DLT_TOPIC --reason TEXT",
		Short: "Mark dead letters as dealt with, without replaying them",
		Long: `Mark dead letters as dealt with, without replaying them. It is a dry run until --execute.

The records stay in the topic, and the reason goes into its ledger. keepup dlt show and
keepup dlt replay still reach them with --status discarded.`,
		Example: "  keepup dlt discard orders-dlt --key test-order --reason 'load test' --execute",
		PreRunE: func(*cobra.Command, []string) error {
			if reason == "" || len(reason) > maxReasonBytes {
				return errors.New("say why with --reason, in at most 1,000 bytes: it is kept in the ledger for whoever asks later")
			}
			return nil
		},
	}
	singleFlag(cmd.Flags(), "reason", "why they need no replay, as `text` for the ledger", setText(&reason))
	cmd.Flags().BoolVar(&execute, "execute", false, "discard them, and do not just say what would be")
	return a.onDeadLetters(cmd, &filter, func(ctx context.Context, t openedTopic) error {
		if err := t.CheckLedger(ctx); err != nil {
			return err
		}
		summary, err := a.summarize(ctx, t.Topic, filter, nil)
		if err != nil {
			return err
		}
		var done atomic.Int64
		if execute && summary.Records > 0 {
			stop := a.showProgress(readingProgress(t.Topic))
			err = unfinished(t.Discard(ctx, t.connect, filter, whoAmI(), reason, &done))
			stop()
		}
		result := discardResult{Topic: t.Name, Records: summary.Records, TopErrors: summary.Errors.Top(), Executed: execute, Discarded: done.Load()}
		result.Unreadable = summary.Unreadable.First
		if err != nil {
			result.Error = err.Error()
		}
		if a.json {
			return cmp.Or(a.printJSON(result, "  "), err)
		}
		text := summaryText(t.Name, filter, summary, a.colour()) + unreadableText(unreadableLines(t.Name, summary.Unreadable, false), a.colour())
		if execute {
			text += fmt.Sprintf("\nDiscarded %s.\n", show.Count(result.Discarded, "dead letter"))
		} else if summary.Records > 0 {
			text += "\nThis is a dry run. Add --execute to discard them.\n"
		}
		return cmp.Or(a.print(text), err)
	})
}
