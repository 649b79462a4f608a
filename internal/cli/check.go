package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/checklist"
	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/consumerconfig"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
)

type checkCommand struct {
	*app
	server                 server
	group, cluster, path   string
	config                 consumerconfig.Options
	recordTime, limit      time.Duration
	deadLetterTopics, skip []string
	ignoreUnread           ignoreUnread
}

type checkResult struct {
	Group  string           `json:"group"`
	Time   time.Time        `json:"time"`
	Passed bool             `json:"passed"` // no line failed
	Checks []checklist.Line `json:"checks"`
}

func (a *app) checkCommand() *cobra.Command {
	c := &checkCommand{app: a}
	cmd := &cobra.Command{
		Use:   "check GROUP",
		Short: "Run the go-live checklist against a group",
		Long: `Run the go-live checklist against a live group, and against its consumer's config if that is given.

Each line is pass, warn, fail or cannot-tell, with its evidence and the setting to change. What cannot
be seen is never a pass. It exits 1 if a line fails, so it can gate a deploy.

The checks are ` + strings.Join(checklist.Names(), ", ") + ".",
		Example: `  keepup check shipping
  keepup check shipping --consumer-config application.yml --record-time 2s --server http://localhost:9470`,
		Args:              oneGroup,
		ValidArgsFunction: a.completeOneGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.group = args[0]
			return c.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	singleFlag(flags, "consumer-config", "the consumer's `file`: Java or librdkafka properties, or Spring Boot properties or YAML", setText(&c.path))
	clients := []consumerconfig.Client{consumerconfig.Java, consumerconfig.Librdkafka, consumerconfig.Spring}
	singleFlag(flags, "client", "the `kind` of that file, if its keys do not show it: "+either(clients), setOneOf(&c.config.Client, clients))
	flags.StringSliceVar(&c.config.Profiles, "profile", nil, "the Spring `profiles` that are active")
	durationFlag(flags, &c.recordTime, "record-time", 0, "how long the slowest record takes, with its retries")
	durationFlag(flags, &c.limit, "limit", 0, "the lag that the group may have (default the server's limit, or 5m)")
	flags.StringSliceVar(&c.deadLetterTopics, "dead-letter-topic", nil, "the group's dead-letter `topic`, if its name is not a usual one")
	flags.StringSliceVar(&c.skip, "skip", nil, "leave out these `checks`")
	flags.StringVar(&c.cluster, "cluster", "", "with --server, the cluster's `name`, if several have this group")
	c.ignoreUnread.flag(flags)
	c.server.flags(flags)
	return cmd
}

func (c *checkCommand) run(ctx context.Context) error {
	for _, name := range c.skip {
		if !slices.Contains(checklist.Names(), name) {
			return fmt.Errorf("--skip: there is no check %q: give %s", name, either(checklist.Names()))
		}
	}
	e := &checklist.Evidence{Limit: defaultLimit, RecordTime: c.recordTime}
	if err := c.readConfig(ctx, e); err != nil {
		return err
	}
	if err := c.askServer(ctx, e); err != nil {
		return err
	}
	if c.limit > 0 {
		e.Limit = c.limit
	}
	if err := c.askKafka(ctx, e); err != nil {
		return err
	}
	result := checkResult{Group: c.group, Time: e.Time, Checks: checklist.Run(e, c.skip)}
	result.Passed = result.count(checklist.Fail) == 0
	var err error
	if c.json {
		err = c.printJSON(result, "  ")
	} else {
		err = c.print(result.text(c.colour()))
	}
	if err == nil && !result.Passed {
		return badNews(fmt.Sprintf("%s fails %s", show.Line(c.group), show.Count(result.count(checklist.Fail), "check")))
	}
	return err
}

func (c *checkCommand) readConfig(ctx context.Context, e *checklist.Evidence) (err error) {
	if c.path == "" && (c.config.Client != "" || c.config.Profiles != nil) {
		return errors.New("--client and --profile are about a file: give it with --consumer-config")
	} else if c.path == "" {
		return nil
	}
	e.Config, err = interruptible(ctx, func() (*consumerconfig.Config, error) { return consumerconfig.Read(c.path, c.config) })
	if err != nil {
		return fmt.Errorf("--consumer-config: %w", err)
	}
	if named := e.Config.Settings[consumerconfig.GroupID]; named.Value != "" && named.Value != c.group {
		c.printWarnings([]string{fmt.Sprintf("%s in %s names another group: check that it is the right file", named.Key, c.path)})
	}
	return nil
}

func (c *checkCommand) askServer(ctx context.Context, e *checklist.Evidence) error {
	api, err := c.apiClient(c.server)
	if err != nil || api == nil && c.cluster == "" {
		return err
	} else if api == nil {
		return errors.New("--cluster picks one of a server's clusters: add --server, or drop it")
	}
	e.Server = &checklist.Server{}
	err = api.get(ctx, "coverage", groupQuery(c.group, c.cluster), e.Server)
	if refusal, ok := errors.AsType[*serverRefusal](err); ok && refusal.status == http.StatusNotFound {
		e.Server.Unwatched = refusal.message
		return nil
	}
	if e.Limit = time.Duration(e.Server.LimitSeconds * float64(time.Second)); c.deadLetterTopics == nil {
		c.deadLetterTopics = e.Server.DeadLetterTopics
	}
	return err
}

func (c *checkCommand) askKafka(ctx context.Context, e *checklist.Evidence) error {
	client, _, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	collector := collect.New(client, collect.Options{Groups: lag.Only(c.group), Timeout: c.timeout, Detailed: true, IgnoreUnread: c.ignoreUnread.of})
	if e.Time, e.Group, err = sweepVisibleGroup(ctx, collector, c.group); err != nil {
		return err
	}
	defer c.showProgress(progressFunc(func() string { return "keepup: sampling the group's topics" }))()
	e.Topics = checklist.Inspect(ctx, logs.Cluster{Client: client, Timeout: c.timeout}, e.Group, c.deadLetterTopics, !slices.Contains(c.skip, "key_skew"))
	return ctx.Err()
}

func (r checkResult) count(status checklist.Status) (n int) {
	for _, line := range r.Checks {
		if line.Status == status {
			n++
		}
	}
	return n
}

func (r checkResult) text(colour bool) string {
	styles := map[checklist.Status]show.Style{checklist.Fail: show.Red, checklist.Warn: show.Yellow, checklist.Pass: show.Green}
	var counts []string
	var rows [][]show.Cell
	for _, status := range checklist.Statuses {
		word := strings.ReplaceAll(string(status), "_", "-")
		counts = append(counts, fmt.Sprint(r.count(status), " ", word))
		for _, line := range r.Checks {
			if line.Status != status {
				continue
			}
			if line.Topic != "" {
				line.Evidence = line.Topic + ": " + line.Evidence
			}
			if rows = append(rows, []show.Cell{{Text: word, Style: styles[status]}, {Text: line.Check}, {Text: line.Evidence}}); line.Fix != "" {
				rows = append(rows, []show.Cell{{}, {}, {Text: "→ " + line.Fix}})
			}
		}
	}
	out := &prose{colour: colour}
	out.styled(show.Bold, "%s: %s.", r.Group, strings.Join(counts, ", "))
	out.gap()
	out.table(rows)
	return out.String()
}
