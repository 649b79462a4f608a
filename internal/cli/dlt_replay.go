package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

type replayCommand struct {
	*app
	dlt.ReplayOptions
	path    string
	execute bool
}

type replayResult struct {
	*dlt.Plan
	Transactional bool   `json:"transactional"`
	Executed      bool   `json:"executed"`
	Replayed      int64  `json:"replayed"`
	Error         string `json:"error,omitempty"`
}

func (a *app) dltReplayCommand() *cobra.Command {
	c := &replayCommand{app: a}
	cmd := &cobra.Command{
		Use:   "replay DLT_TOPIC",
		Short: "Put dead letters back where they came from, once each",
		Long: `Put dead letters back where they came from, once each. It is a dry run until --execute.

Each record and its entry in the topic's ledger are written in one transaction, so a run can be
stopped, killed or raced, and the next one does the rest. That holds for consumers that read
committed records only, which Java's by default do not: a kill gives those up to 1,000 twice.

Exit codes: 0 done, or a dry run; 1 some dead letters had to stay; 2 refused or stopped.`,
		Example: `  keepup dlt replay orders-dlt --error timeout
  keepup dlt replay orders-dlt --error timeout --rate 100 --execute
  keepup dlt replay orders-dlt --from-file repaired.jsonl --execute`,
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case c.MaxReplays < 1:
				return errors.New("--max-replays must be at least 1")
			case c.AtLeastOnce && c.TransactionalID != "":
				return errors.New("--at-least-once uses no transaction, so it takes no --transactional-id")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.execute, "execute", false, "replay them, and do not just say what would happen")
	singleFlag(flags, "from-file", "replay the lines of this `file` from keepup dlt export; - is standard input", setText(&c.path))
	singleFlag(flags, "to", "replay to this `topic`, and not to the one that each came from", setText(&c.To))
	singleFlag(flags, "for-group", "the `group` that they are meant for, if not the one that each failed in", setText(&c.ForGroup))
	rateFlag(flags, &c.Rate, "rate", "at most this many `records` a second (default no limit)")
	flags.IntVar(&c.MaxReplays, "max-replays", dlt.DefaultMaxReplays, "leave a record that has come back from `N` replays")
	flags.BoolVar(&c.AllowCompacted, "allow-compacted", false, "replay to a compacted topic, where an old value overwrites a newer one")
	flags.BoolVar(&c.AlsoOtherGroups, "also-other-groups", false, "replay although other groups will process the records again")
	flags.BoolVar(&c.AllowUnseenGroup, "allow-unseen-group", false, "replay for a group that is not seen to read the destination, though others will skip the records")
	flags.BoolVar(&c.AllowNewerOrigin, "allow-newer-origin", false, "take a share group's record from its origin although it is newer than its dead letter")
	flags.BoolVar(&c.Repartition, "repartition", false, "place records by key, and not in the partition that each came from")
	partitioners := append(placement.Known[:], dlt.NoPartitioner)
	singleFlag(flags, "partitioner", "the `hash` that the destination's producers use: "+either(partitioners)+" (default detected)",
		setOneOf(&c.Partitioner, partitioners))
	flags.BoolVar(&c.AtLeastOnce, "at-least-once", false, "use no transactions; a crash can then replay some records twice")
	singleFlag(flags, "transactional-id", "an `id` that your ACLs permit (default DLT_TOPIC-keepup-ledger)", setText(&c.TransactionalID))
	statusFlag(flags, &c.Filter, ledger.Discarded)
	return a.onDeadLetters(cmd, &c.Filter, c.run)
}

func (c *replayCommand) run(ctx context.Context, t openedTopic) error {
	c.By = whoAmI()
	var source dlt.Source = t.Topic
	reading := readingProgress(t.Topic)
	if c.path != "" {
		file, err := c.readFile(ctx, t.Topic)
		if err != nil {
			return err
		}
		defer file.Close()
		source, reading = file, func() string { return "keepup: reading " + show.Line(c.path) }
	}
	stop := c.showProgress(reading)
	plan, err := t.PlanReplay(ctx, source, c.ReplayOptions)
	if stop(); err != nil {
		return err
	}
	result := replayResult{Plan: plan, Transactional: !c.AtLeastOnce, Executed: c.execute && len(plan.Refusals) == 0}
	if !c.json {
		if err := c.print(c.planText(plan)); err != nil {
			return err
		}
	}
	if result.Executed {
		result.Replayed, err = c.replay(ctx, plan, t.connect)
	} else if c.execute {
		err = errors.New("refused, and nothing was sent: to go ahead, add " + refusedFlags(plan))
	}
	if err != nil {
		result.Error = err.Error()
	} else if left := plan.Staying(); c.execute && left > 0 {
		err = badNews(show.Count(left, "dead letter") + " had to stay")
	}
	if c.json {
		return cmp.Or(c.printJSON(result, "  "), err)
	}
	return cmp.Or(c.print(c.endText(result)), err)
}

func (c *replayCommand) readFile(ctx context.Context, t *dlt.Topic) (*dlt.File, error) {
	if c.path == "-" {
		return t.ReadFile(ctx, "standard input", c.Stdin)
	}
	file, err := os.Open(c.path)
	if err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	defer file.Close()
	return t.ReadFile(ctx, c.path, file)
}

func (c *replayCommand) replay(ctx context.Context, plan *dlt.Plan, connect dlt.Connect) (int64, error) {
	var done atomic.Int64
	started := time.Now()
	defer c.showProgress(progressFunc(func() string {
		n := done.Load()
		text := fmt.Sprintf("keepup: %s replayed %s of %s", progressBar(n, plan.Records), show.Number(n), show.Number(plan.Records))
		if n > 0 {
			text += ", " + show.Seconds(time.Since(started).Seconds()*float64(max(0, plan.Records-n))/float64(n)) + " left"
		}
		return text
	}))()
	err := plan.Execute(ctx, connect, &done)
	return done.Load(), unfinished(err)
}

// unfinished says how to go on after a run that stopped early.
func unfinished(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted: run the same command again to do the rest")
	case errors.Is(err, dlt.ErrOvertaken):
		return fmt.Errorf("%w\nOnce that has ended, run the same command again to do whatever is left", err)
	default:
		return err
	}
}
