package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const defaultLimit = 5 * time.Minute

type lagCommand struct {
	*app
	topics               []string
	limit, max, interval time.Duration
	all, watch, noRead   bool
	ignoreUnread         ignoreUnread

	collector *collect.Collector
	progress  progress
}

func (a *app) lagCommand() *cobra.Command {
	c := &lagCommand{app: a}
	cmd := &cobra.Command{
		Use:   "lag [GROUP...]",
		Short: "Show how long each group's oldest uncommitted record has waited",
		Long: `Show how long each group's oldest uncommitted record has waited, worst group first.

A group or topic may be a pattern, with * for any text and ? for one character.
With --max, the exit code is 1 when a group is over it, 2 when none is but
something is unknown, and 0 only when everything is known to be within it.`,
		Example: `  keepup lag -b localhost:9092
  keepup lag -F client.properties 'shipping-*' --topic orders --all
  keepup lag shipping --max 2m`,
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, groups []string) error {
			if cmd.Flags().Changed("limit") && cmd.Flags().Changed("max") {
				return usageError(cmd, errors.New("give only one of --limit and --max: both set the limit, and --max also the exit code"))
			}
			return c.run(cmd.Context(), groups)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&c.topics, "topic", "t", nil, "measure only topics that match this `pattern`")
	flags.BoolVarP(&c.all, "all", "a", false, "list healthy partitions too")
	flags.BoolVarP(&c.watch, "watch", "w", false, "measure again and again; with --json, print one line each time")
	flags.BoolVar(&c.noRead, "no-read", false, "never read a record; estimate by a search by time")
	c.ignoreUnread.flag(flags)
	durationFlag(flags, &c.interval, "interval", 5*time.Second, "time between measurements under --watch")
	durationFlag(flags, &c.limit, "limit", defaultLimit, "the lag that a group may have")
	durationFlag(flags, &c.max, "max", 0, "like --limit, and sets the exit code")
	return cmd
}

func (c *lagCommand) run(ctx context.Context, groups []string) error {
	c.limit = cmp.Or(c.max, c.limit)
	client, _, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	c.collector = collect.New(client, collect.Options{
		Groups: lag.Select(groups...), Topics: lag.Select(c.topics...),
		NoRead: c.noRead, Timeout: c.timeout, Progress: c.progress.update, IgnoreUnread: c.ignoreUnread.of,
	})
	if c.watch {
		return c.keepWatching(ctx)
	}
	snapshot, err := c.sweep(ctx)
	if err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(c.judged(snapshot), "  ")
	} else {
		err = c.print(c.table(snapshot))
	}
	return cmp.Or(err, c.verdict(snapshot))
}

func (c *lagCommand) sweep(ctx context.Context) (*lag.Snapshot, error) {
	c.progress.update(0, 0)
	defer c.showProgress(&c.progress)()
	snapshot, err := c.collector.Sweep(ctx)
	if err == nil {
		snapshot.SortWorstFirst(c.limit)
	}
	return snapshot, err
}

// lagResult is a snapshot with a verdict on each group.
type lagResult struct {
	Time   time.Time     `json:"time"`
	Errors []lag.Error   `json:"errors"`
	Groups []judgedGroup `json:"groups"`
}

type judgedGroup struct {
	lag.Group
	Status       string  `json:"status"`
	LimitSeconds float64 `json:"limit_seconds"`
}

func (c *lagCommand) judged(snapshot *lag.Snapshot) lagResult {
	result := lagResult{snapshot.Time, snapshot.Errors, make([]judgedGroup, len(snapshot.Groups))}
	for i, g := range snapshot.Groups {
		result.Groups[i] = judgedGroup{g, g.Status(c.limit).String(), c.limit.Seconds()}
	}
	return result
}

func (c *lagCommand) table(snapshot *lag.Snapshot) string {
	return (&lagTable{limit: c.limit, all: c.all, colour: c.colour()}).render(snapshot)
}

// verdict turns a snapshot, worst group first, into the command's result.
func (c *lagCommand) verdict(snapshot *lag.Snapshot) error {
	limit := show.Seconds(c.limit.Seconds())
	switch status := snapshot.Status(c.limit); {
	case c.max > 0 && status == lag.StatusBehind:
		worst := snapshot.Groups[0]
		return badNews(fmt.Sprintf("%s is %s behind, over --max %s", show.Line(worst.Name), show.Seconds(*worst.LagSeconds), limit))
	case c.max > 0 && status == lag.StatusUnknown:
		return fmt.Errorf("cannot tell whether every group is within --max %s: some lag is unknown", limit)
	case len(snapshot.Errors) > 0 && !slices.ContainsFunc(snapshot.Groups, func(g lag.Group) bool { return g.LagSeconds != nil }):
		return fmt.Errorf("nothing could be measured: %s", errorText(snapshot.Errors[0]))
	default:
		return nil
	}
}

// keepWatching runs until it is interrupted, or until a group is over --max.
func (c *lagCommand) keepWatching(ctx context.Context) error {
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	result := context.Canceled // until there is a first answer
	for ctx.Err() == nil {
		snapshot, err := c.sweep(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil { // the last values must not stay on the screen as if they were fresh
			snapshot = &lag.Snapshot{Time: time.Now().UTC(), Errors: []lag.Error{{Message: err.Error()}}, Groups: []lag.Group{}}
		}
		if err := c.printFrame(snapshot); err != nil {
			return err
		}
		result = c.verdict(snapshot)
		if _, over := errors.AsType[badNews](result); over {
			break
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return result
}

func (c *lagCommand) printFrame(snapshot *lag.Snapshot) error {
	if c.json {
		return c.printJSON(c.judged(snapshot), "")
	}
	frame := fmt.Sprintf("%s, every %s\n%s", snapshot.Time.Local().Format(time.DateTime), show.Seconds(c.interval.Seconds()), c.table(snapshot))
	fd, terminal := c.terminalOf(c.Stdout)
	if !terminal {
		return c.print(frame + "\n")
	}
	if width, height, err := term.GetSize(fd); err == nil {
		frame = show.Fit(frame, width, height) // the worst groups come first, so it is the end that may go
	}
	return c.print(clearAll + frame)
}
