package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/runbook"
	"github.com/keepup-kafka/keepup/internal/show"
)

type runbookEntries struct {
	Entries []runbook.Entry `json:"entries"`
}

func (a *app) runbookCommand() *cobra.Command {
	_, entries := runbook.Read()
	cmd := &cobra.Command{
		Use:     "runbook [CAUSE]",
		Short:   "Print what to do about a cause",
		Example: "  keepup runbook\n  keepup runbook stuck_partition",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.printRunbook(entries)
			}
			i := slices.IndexFunc(entries, func(e runbook.Entry) bool { return e.Name == args[0] })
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
