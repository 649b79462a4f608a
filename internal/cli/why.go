package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const whySweeps = 15

type whyCommand struct {
	*app
	server             server
	group, cluster     string
	watchFor, limit    time.Duration
	noRead, redactKeys bool
	deadLetterTopics   []string
	ignoreUnread       ignoreUnread
}

// diagnosis is what keepup why prints, whether it watched or asked a server.
type diagnosis struct {
	diagnose.Report
	Cluster string           `json:"cluster,omitempty"`
	Events  []diagnose.Event `json:"events"` // the latest first
}

func (a *app) whyCommand() *cobra.Command {
	c := &whyCommand{app: a}
	cmd := &cobra.Command{
		Use:   "why GROUP",
		Short: "Say why a group is behind, with evidence and a next step",
		Long: `Watch a group and name the cause of its lag. With --server, ask a running
keepup serve instead, which answers at once and has seen more.

The exit code is 0 when the group is within its limit, 1 when it is over it,
and 2 when that is unknown.`,
		Example: `  keepup why shipping -b localhost:9092 --limit 2m
  keepup why shipping --server http://localhost:9470`,
		Args:              oneGroup,
		ValidArgsFunction: a.completeOneGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.group = args[0]
			return c.run(cmd)
		},
	}
	flags := cmd.Flags()
	durationFlag(flags, &c.watchFor, "for", 30*time.Second, "how long to watch; Ctrl-C reports sooner")
	durationFlag(flags, &c.limit, "limit", defaultLimit, "the lag that the group may have")
	flags.BoolVar(&c.noRead, "no-read", false, "never read a record; estimate by time")
	flags.BoolVar(&c.redactKeys, "redact-keys", false, "show no record key, nor error text, which may quote one")
	flags.StringSliceVar(&c.deadLetterTopics, "dead-letter-topic", nil, "the group's dead-letter `topic`, if its name is not a usual one")
	flags.StringVar(&c.cluster, "cluster", "", "with --server, the cluster's `name`, if several have this group")
	c.ignoreUnread.flag(flags)
	c.server.flags(flags)
	return cmd
}

func (c *whyCommand) run(cmd *cobra.Command) error {
	d, err := c.answer(cmd)
	if err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(d, "  ")
	} else {
		err = c.print(d.text(c.colour()))
	}
	switch {
	case err != nil || d.Status == diagnose.OK:
		return err
	case d.Status == diagnose.Behind:
		return badNews(fmt.Sprintf("%s is over its limit", show.Line(d.Group)))
	default:
		return fmt.Errorf("cannot tell whether %s is within its limit", show.Line(d.Group))
	}
}

// answer watches when any flag is about watching, whatever KEEPUP_SERVER says.
func (c *whyCommand) answer(cmd *cobra.Command) (*diagnosis, error) {
	watchFlags := []string{"brokers", "command-config", "property", "for", "limit", "no-read", "redact-keys", "dead-letter-topic", "ignore-unread"}
	if i := slices.IndexFunc(watchFlags, cmd.Flags().Changed); i >= 0 {
		if c.server.url != "" {
			return nil, usageError(cmd, fmt.Errorf("--%s does not go with --server, which answers from its own config: drop one", watchFlags[i]))
		}
	} else if api, err := c.apiClient(c.server); err != nil {
		return nil, err
	} else if api != nil {
		return c.ask(cmd.Context(), api)
	}
	if c.cluster != "" {
		return nil, usageError(cmd, errors.New("--cluster picks one of a server's clusters: add --server, or drop it"))
	}
	return c.watch(cmd.Context())
}

func (c *whyCommand) ask(ctx context.Context, api *apiClient) (*diagnosis, error) {
	var d diagnosis
	return &d, api.get(ctx, "why", groupQuery(c.group, c.cluster), &d)
}

func (c *whyCommand) watch(ctx context.Context) (*diagnosis, error) {
	client, _, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	collector := collect.New(client, collect.Options{
		Groups: lag.Only(c.group), NoRead: c.noRead, Timeout: c.timeout, Detailed: true, RedactKeys: c.redactKeys,
		DeadLetterTopics: func(string) []string { return c.deadLetterTopics },
		IgnoreUnread:     c.ignoreUnread.of,
	})
	d := &diagnosis{Events: []diagnose.Event{}}
	window, _, err := c.watchGroup(ctx, groupWatch{collector, c.group, c.watchFor, whySweeps, d.record})
	if err != nil {
		return nil, err
	}
	d.Report = window.Diagnose(c.limit)
	return d, nil
}

// record keeps the latest version of each event.
func (d *diagnosis) record(events []diagnose.Event) {
	for _, e := range events {
		d.Events = append(slices.DeleteFunc(d.Events, func(old diagnose.Event) bool {
			return old.Kind == e.Kind && old.Time.Equal(e.Time) && old.Subject == e.Subject
		}), e)
	}
	slices.SortStableFunc(d.Events, func(a, b diagnose.Event) int { return cmp.Compare(b.Time.UnixNano(), a.Time.UnixNano()) })
}
