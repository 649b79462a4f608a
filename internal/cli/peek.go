package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (a *app) peekCommand() *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "peek GROUP TOPIC/PARTITION",
		Short: "Show the record that a group is waiting on",
		Long: `Show the key, headers and value of the oldest record that a group has not committed.

Control characters are escaped and binary data is shown as hex. With --json,
data is whole, as text or, where its "encoding" says so, as base64.`,
		Example: "  keepup peek shipping orders/4",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, errors.New("give a group and a partition, as in: keepup peek shipping orders/4"))
			}
			return nil
		},
		ValidArgsFunction: a.completeOneGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			group := args[0]
			topic, number, _ := strings.Cut(args[1], "/")
			partition, err := strconv.ParseUint(number, 10, 31)
			if err != nil || topic == "" {
				return fmt.Errorf("%q is not a partition: write it as TOPIC/NUMBER, such as orders/4", args[1])
			}
			client, _, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			defer client.Close()
			peeked, err := collect.Peek(cmd.Context(), client, a.timeout, group, topic, int32(partition))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(peekJSON{group, peeked.Partition, newRecordJSON(peeked.Record)}, "  ")
			}
			return a.print(peekText(group, peeked, full))
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "show long keys, headers and values whole")
	return cmd
}

func peekText(group string, peeked *collect.Peeked, full bool) string {
	p, record := &peeked.Partition, peeked.Record
	var out strings.Builder
	say := func(format string, args ...any) { out.WriteString(show.Line(fmt.Sprintf(format, args...)) + "\n") }
	if record == nil {
		say("%s is caught up on %s: no record is waiting.", group, partitionName(p))
	} else {
		say("%s is waiting on %s at offset %s (lag %s, offsets left %s).",
			group, partitionName(p), show.Number(record.Offset), secondsText(p.LagSeconds), leftText(p))
	}
	if p.Precision != lag.Exact {
		say("The lag is %s: %s.", p.Precision, p.Reason)
	}
	if p.OpenTransaction {
		say("The record is in an open transaction: a read-committed consumer cannot have it until that ends.")
	}
	if p.Abandoned {
		say("The group no longer subscribes to this topic.")
	}
	if lost(p) > 0 {
		say("Retention removed %s that the group had not committed.", show.Count(lost(p), "offset"))
	}
	if record == nil {
		return out.String()
	}

	return out.String() + "\n" + recordText(record, full)
}

type peekJSON struct {
	Group string `json:"group"`
	lag.Partition
	Record *recordJSON `json:"record"`
}
