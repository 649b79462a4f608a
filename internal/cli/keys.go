package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
)

const maxSampleRecords, maxSampleMB = 2_000_000, 4096

type keysCommand struct {
	*app
	bounds    keys.Bounds
	megabytes int64
	try       []string
	suggest   bool
}

type keysResult struct {
	*keys.Report
	Trials      []*keys.Trial `json:"trials,omitzero"`
	Suggestions []*keys.Trial `json:"suggestions,omitzero"`
	ChangeSteps []string      `json:"change_steps,omitzero"`
}

func (a *app) keysCommand() *cobra.Command {
	c := &keysCommand{app: a, bounds: keys.DefaultBounds()}
	cmd := &cobra.Command{
		Use:   "keys TOPIC",
		Short: "Show how a topic's key spreads its traffic, and what another key would do",
		Long: `Sample a topic's recent records, and show the load on each partition, the heaviest keys,
the partitioner, and how much can be done in parallel. It needs Read on the topic.

A key to try is a path into JSON values, such as order.id or items[0].sku, a header's
name, with header: in front if a field has it too, or none.`,
		Example: `  keepup keys orders
  keepup keys orders --try order.id --try none
  keepup keys orders --suggest --window 24h`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1 || args[0] == "":
				return usageError(cmd, errors.New("give one topic, as in: keepup keys orders"))
			case c.bounds.Records < 1 || c.bounds.Records > maxSampleRecords:
				return fmt.Errorf("--sample must be from 1 to %s", show.Number(maxSampleRecords))
			case c.megabytes < 1 || c.megabytes > maxSampleMB:
				return fmt.Errorf("--max-mb must be from 1 to %s", show.Number(maxSampleMB))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.Func("try", "show the balance that this `key` would give; it can be repeated", func(text string) error {
		c.try = append(c.try, "")
		return setText(&c.try[len(c.try)-1])(text)
	})
	flags.BoolVar(&c.suggest, "suggest", false, "rank the payload's fields and the headers as keys")
	durationFlag(flags, &c.bounds.Window, "window", c.bounds.Window, "how far back to sample")
	flags.IntVar(&c.bounds.Records, "sample", c.bounds.Records, "about how many `records` to sample")
	durationFlag(flags, &c.bounds.Time, "max-time", c.bounds.Time, "stop reading after this long")
	flags.Int64Var(&c.megabytes, "max-mb", c.bounds.Bytes/1e6, "stop reading after this many `megabytes`, which also bounds the memory")
	return cmd
}

func (c *keysCommand) run(ctx context.Context, topic string) error {
	client, _, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	c.bounds.Bytes, c.bounds.Payloads = c.megabytes*1e6, c.suggest || len(c.try) > 0
	sample, err := c.sampleKeys(ctx, logs.Cluster{Client: client, Timeout: c.timeout}, topic, c.bounds)
	if err != nil {
		return err
	}
	result := keysResult{Report: sample.Analyse()}
	for _, name := range c.try {
		trial, err := sample.Try(name)
		if err != nil {
			return err
		}
		result.Trials = append(result.Trials, trial)
	}
	if c.suggest {
		result.Suggestions = sample.Suggest()
	}
	if len(result.Trials)+len(result.Suggestions) > 0 {
		result.ChangeSteps = keys.ChangeSteps(topic)
	}
	if c.json {
		err = c.printJSON(result, "  ")
	} else {
		err = c.print(result.text(c.colour()))
	}
	if err == nil && result.Verdict == keys.Unknown {
		return errors.New("some partitions could not be read")
	}
	return err
}

func (a *app) sampleKeys(ctx context.Context, cluster logs.Cluster, topic string, bounds keys.Bounds) (*keys.Sample, error) {
	defer a.showProgress(progressFunc(func() string {
		return fmt.Sprintf("keepup: sampling %s, for up to %s", show.Line(topic), show.Seconds(bounds.Time.Seconds()))
	}))()
	return keys.Take(ctx, cluster, topic, bounds)
}
