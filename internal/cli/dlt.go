package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (a *app) dltCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlt",
		Short: "See, repair, replay and discard dead letters",
		Long: `See, repair, replay and discard dead letters.

It understands the headers of Keepup's library, Spring Kafka, Kafka Connect, Kafka Streams and
share groups. A dead letter is outstanding until it is replayed or discarded. Only replay and
discard write to Kafka, and only with --execute.`,
		Example: `  keepup dlt list
  keepup dlt show orders-dlt --error timeout
  keepup dlt replay orders-dlt --error timeout --execute`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, fmt.Errorf("unknown command %q: give list, show, export, replay or discard", args[0]))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.dltListCommand(), a.dltShowCommand(), a.dltExportCommand(), a.dltReplayCommand(), a.dltDiscardCommand())
	return cmd
}

// openedTopic is a dead-letter topic with its connection.
type openedTopic struct {
	*dlt.Topic
	connect dlt.Connect
}

// onDeadLetters makes cmd take one dead-letter topic and the filters, and run on them.
func (a *app) onDeadLetters(cmd *cobra.Command, filter *dlt.Filter, run func(context.Context, openedTopic) error) *cobra.Command {
	filterFlags(cmd.Flags(), filter)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, errors.New("give one dead-letter topic: keepup dlt list shows them"))
		}
		return checkFilter(filter)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, config, err := a.open(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Close()
		cluster := logs.Cluster{Client: client, Timeout: a.timeout}
		if err := filter.Prepare(cmd.Context(), cluster); err != nil {
			return err
		}
		topic, err := dlt.Open(cmd.Context(), cluster, args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), openedTopic{topic, func(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
			return config.Open(ctx, append(collect.ClientOptions(a.timeout), options...)...)
		}})
	}
	return cmd
}

func readingProgress(t *dlt.Topic) progressFunc {
	return func() string {
		return fmt.Sprintf("keepup: %s reading %s", progressBar(t.Passed.Load(), t.Size()), show.Line(t.Name))
	}
}

func (a *app) summarize(ctx context.Context, t *dlt.Topic, filter dlt.Filter, also func(*dlt.Letter)) (summary dlt.Summary, err error) {
	defer a.showProgress(readingProgress(t))()
	err = t.Each(ctx, filter, func(l *dlt.Letter) error {
		if summary.Add(l); also != nil {
			also(l)
		}
		return nil
	}, summary.AddUnreadable)
	return summary, err
}

// needLedgerFor lets someone who may read only the dead letters look at them, unless they ask what only the ledger knows.
func (a *app) needLedgerFor(t *dlt.Topic, filter dlt.Filter) error {
	if t.LedgerErr == nil || filter.Status == ledger.Replayed || filter.Status == ledger.Discarded {
		return t.LedgerErr
	}
	fmt.Fprintln(a.Stderr, "keepup: warning: dead letters that were replayed or discarded are taken for outstanding:", show.Line(t.LedgerErr.Error()))
	return nil
}

func age(of *time.Time, now time.Time) *float64 {
	if of == nil {
		return nil
	}
	return new(max(0, now.Sub(*of).Truncate(time.Millisecond).Seconds()))
}

// whoAmI names this user in the ledger. It is a courtesy to colleagues, and proves nothing.
func whoAmI() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}
