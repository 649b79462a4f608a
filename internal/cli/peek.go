package cli

import (
	"bufio"
	"cmp"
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
			return a.printPeeked(group, peeked, full)
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "show every header, and long keys, headers and values whole")
	return cmd
}

func (a *app) printPeeked(group string, peeked *collect.Peeked, full bool) error {
	record := peeked.Record
	if a.json && (record == nil || !isLarge(record)) {
		return a.printJSON(peekJSON{group, peeked.Partition, newRecordJSON(record)}, "  ")
	}
	out := bufio.NewWriter(a.Stdout)
	if a.json {
		large := largeRecord{key: record.Key, value: record.Value, headers: record.Headers}
		return cmp.Or(large.writeInto(out, peekJSON{group, peeked.Partition, bareRecordJSON(record)}), out.Flush())
	}
	fmt.Fprint(out, peekText(group, peeked))
	if record != nil {
		fmt.Fprintln(out)
		writeRecord(out, record, full)
	}
	return out.Flush()
}

func peekText(group string, peeked *collect.Peeked) string {
	p, record := &peeked.Partition, peeked.Record
	var out prose
	if record == nil {
		out.say("%s is caught up on %s: no record is waiting.", group, partitionName(p))
	} else {
		out.say("%s is waiting on %s at offset %s (lag %s, offsets left %s).",
			group, partitionName(p), show.Number(record.Offset), secondsText(p.LagSeconds), leftText(p))
	}
	if p.Precision != lag.Exact {
		out.say("The lag is %s: %s.", p.Precision, p.Reason)
	}
	if p.OpenTransaction {
		out.say("The record is in an open transaction: a read-committed consumer cannot have it until that ends.")
	}
	if p.Abandoned {
		out.say("The group no longer subscribes to this topic.")
	}
	if lost(p) > 0 {
		out.say("Retention removed %s that the group had not committed.", show.Count(lost(p), "offset"))
	}
	return out.String()
}

type peekJSON struct {
	Group string `json:"group"`
	lag.Partition
	Record *recordJSON `json:"record"`
}
