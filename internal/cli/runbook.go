package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/runbook"
	"github.com/keepup-kafka/keepup/internal/show"
)

// entryOfRule serves whoever has only an alert's rule to go by.
var entryOfRule = map[alert.Rule]string{
	alert.OverLimit: runbook.Behind, alert.SlowCatchUp: runbook.Behind, alert.LimitForecast: runbook.Behind, alert.Blind: runbook.Unknown,
	alert.RetentionForecast: string(diagnose.RetentionRisk), alert.PartitionsOffline: string(diagnose.PartitionOffline),
}

type runbookEntries struct {
	Entries []runbook.Entry `json:"entries"`
}

func (a *app) runbookCommand() *cobra.Command {
	_, entries := runbook.Read()
	cmd := &cobra.Command{
		Use:     "runbook [CAUSE]",
		Short:   "Print what to do about a cause or an alert's rule",
		Example: "  keepup runbook\n  keepup runbook stuck_partition",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError(cmd, errors.New("give one cause, or none to list them"))
			}
			if len(args) == 0 {
				return a.printRunbook(entries)
			}
			i := slices.IndexFunc(entries, func(e runbook.Entry) bool { return e.Name == cmp.Or(entryOfRule[alert.Rule(args[0])], args[0]) })
			if i < 0 {
				return fmt.Errorf("there is no entry %q: keepup runbook lists them", args[0])
			}
			return a.printRunbook(entries[i : i+1])
		},
	}
	for _, entry := range entries {
		cmd.ValidArgs = append(cmd.ValidArgs, entry.Name)
	}
	return cmd
}

func (a *app) printRunbook(entries []runbook.Entry) error {
	switch {
	case a.json:
		return a.printJSON(runbookEntries{entries}, "  ")
	case len(entries) == 1:
		return a.print(entries[0].Markdown)
	}
	var rows [][]show.Cell
	for _, entry := range entries {
		rows = append(rows, []show.Cell{{Text: entry.Name, Style: show.Bold}, {Text: entry.Summary}})
	}
	return a.print(show.Table(rows, a.colour()))
}
