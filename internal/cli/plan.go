package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/plan"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// planSweeps are many, as a rate is only as exact as the times of the commits that it rests on.
	planSweeps    = 60
	maxPartitions = 100_000
)

type planCommand struct {
	*app
	server                server
	group, cluster, topic string
	watchFor, limit, past time.Duration
	capacity, peak        float64
	partitions            int
	ignoreUnread          ignoreUnread
	plan.Assumptions
}

type planResult struct {
	*plan.Plan
	// WatchedSeconds is how much the figures rest on.
	WatchedSeconds float64      `json:"watched_seconds"`
	Repartition    *repartition `json:"repartition,omitempty"`
}

type repartition struct {
	*keys.Resize
	Groups []collect.Reader `json:"groups"`
	// GroupsReason says why some may be missing.
	GroupsReason string   `json:"groups_reason,omitempty"`
	Steps        []string `json:"steps"`
}

func (a *app) planCommand() *cobra.Command {
	c := &planCommand{app: a, past: 7 * 24 * time.Hour, Assumptions: plan.Assumptions{Horizon: 2 * plan.Year}}
	cmd := &cobra.Command{
		Use:   "plan GROUP",
		Short: "Work out the members and partitions that a group needs",
		Long: `Work out the members that a group needs for its peak and for its backlog, and the partitions
that it will need after growth. It watches the group or, with --server, uses that server's history.

A member's capacity shows only while the group is behind. Otherwise what members have done is
a lower bound, and --capacity gives a better figure. It exits 2 when there is neither.`,
		Example: `  keepup plan shipping --limit 2m
  keepup plan shipping --server http://localhost:9470 --growth 50%
  keepup plan shipping --capacity 200 --partitions 24`,
		Args:              oneGroup,
		ValidArgsFunction: a.completeOneGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.group = args[0]
			return c.run(cmd)
		},
	}
	flags := cmd.Flags()
	durationFlag(flags, &c.watchFor, "for", 30*time.Second, "how long to watch")
	durationFlag(flags, &c.limit, "limit", 0, "the time in which a backlog must clear (default the server's limit, or 5m)")
	rateFlag(flags, &c.capacity, "capacity", "the `records` a second that one member can do (default measured)")
	rateFlag(flags, &c.peak, "peak", "the `records` a second that arrive at the peak (default measured)")
	singleFlag(flags, "growth", "the input's growth in a year, as a `rate` such as 50%, 2x or 5%/month (default none)", func(text string) (err error) {
		c.Growth, err = plan.ParseGrowth(text)
		return err
	})
	spanFlag(flags, &c.Horizon, "horizon", "the `time` to plan for, such as 18mo (default 2y)")
	durationFlag(flags, &c.Outage, "outage", 0, "plan for the backlog that a stop this long at the peak would leave, not the present one")
	singleFlag(flags, "partitions", "show what going to `N` partitions would do to the keys", func(text string) (err error) {
		if c.partitions, err = strconv.Atoi(text); err != nil || c.partitions < 1 || c.partitions > maxPartitions {
			return fmt.Errorf("give 1 to %s", show.Number(maxPartitions))
		}
		return nil
	})
	singleFlag(flags, "topic", "the `topic` that --partitions is for, if the group reads several", setText(&c.topic))
	spanFlag(flags, &c.past, "history", "with --server, the `time` back in which to find the peak (default 7d)")
	flags.StringVar(&c.cluster, "cluster", "", "with --server, the cluster's `name`, if several have this group")
	c.ignoreUnread.flag(flags)
	c.server.flags(flags)
	return cmd
}

func spanFlag(flags *pflag.FlagSet, target *time.Duration, name, usage string) {
	singleFlag(flags, name, usage, func(text string) (err error) {
		*target, err = plan.ParseSpan(text)
		return err
	})
}

func (c *planCommand) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	facts, observed, err := c.gather(cmd)
	if err != nil {
		return err
	}
	if c.capacity > 0 {
		facts.SetCapacity(c.capacity, plan.Given)
	}
	if c.peak > 0 {
		facts.PeakInputRate, facts.PeakSource = c.peak, plan.Given
	}
	if c.limit > 0 {
		facts.LimitSeconds = c.limit.Seconds()
	}
	result := planResult{Plan: plan.Make(facts, c.Assumptions), WatchedSeconds: observed}
	if c.partitions > 0 {
		if result.Repartition, err = c.repartition(ctx, facts.Topics()); err != nil {
			return err
		}
	}
	if c.json {
		err = c.printJSON(result, "  ")
	} else {
		err = c.print(result.text(c.colour()))
	}
	switch {
	case err != nil:
		return err
	case result.Repartition != nil && result.Repartition.Reason != "":
		return errors.New("cannot tell which keys would move")
	case result.Repartition == nil && result.MemberCapacity == nil:
		return errors.New("what a member can do was not seen: give it with --capacity")
	}
	return nil
}

// gather watches when the flags name brokers and no server, whatever KEEPUP_SERVER says.
func (c *planCommand) gather(cmd *cobra.Command) (facts *plan.Facts, observedSeconds float64, err error) {
	changed := cmd.Flags().Changed
	var api *apiClient
	if c.server.url != "" || !slices.ContainsFunc([]string{"brokers", "command-config", "property", "for"}, changed) {
		if api, err = c.apiClient(c.server); err != nil {
			return nil, 0, err
		}
	}
	switch {
	case c.topic != "" && c.partitions == 0:
		return nil, 0, usageError(cmd, errors.New("--topic says which topic --partitions is for: add that, or drop it"))
	case api != nil && changed("for"):
		return nil, 0, usageError(cmd, errors.New("--for does not go with --server, which has watched already: use --history"))
	case api != nil && changed("ignore-unread"):
		return nil, 0, usageError(cmd, errors.New("--ignore-unread does not go with --server: set ignore_unread in the server's config"))
	case api != nil:
		return c.recall(cmd.Context(), api)
	case changed("cluster") || changed("history"):
		return nil, 0, usageError(cmd, errors.New("--cluster and --history are about a server: add --server, or drop them"))
	}
	client, _, err := c.open(cmd.Context())
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	collector := collect.New(client, collect.Options{Groups: lag.Only(c.group), Timeout: c.timeout, Detailed: true, IgnoreUnread: c.ignoreUnread.of})
	var events []diagnose.Event
	window, g, err := c.watchGroup(cmd.Context(), groupWatch{collector, c.group, c.watchFor, planSweeps, func(seen []diagnose.Event) { events = append(events, seen...) }})
	if err != nil {
		return nil, 0, err
	}
	report, assignor := window.Diagnose(cmp.Or(c.limit, defaultLimit)), ""
	if g.Detail != nil {
		assignor = g.Detail.Assignor
	}
	facts, err = plan.Gather(&report, g, assignor, events)
	return facts, report.WatchedSeconds, err
}

func (c *planCommand) repartition(ctx context.Context, topics []string) (*repartition, error) {
	if c.topic == "" && len(topics) == 1 {
		c.topic = topics[0]
	}
	if !slices.Contains(topics, c.topic) {
		return nil, fmt.Errorf("say with --topic which one --partitions is for: %s reads %s", c.group, show.List(topics))
	}
	client, _, err := c.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("--partitions needs the brokers, to sample keys: %w", err)
	}
	defer client.Close()
	sample, err := c.sampleKeys(ctx, logs.Cluster{Client: client, Timeout: c.timeout}, c.topic, keys.DefaultBounds())
	if err != nil {
		return nil, err
	}
	readers, doubts, err := collect.Readers(ctx, client, c.timeout)
	resize := sample.Resize(c.partitions)
	return &repartition{resize, append([]collect.Reader{}, readers[c.topic]...), strings.Join(doubts, "; "), resize.Steps()}, err
}
