package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// ignoreUnread is the value of --ignore-unread, which is the config file's ignore_unread for one command.
type ignoreUnread struct{ set lag.PartitionSet }

func (u *ignoreUnread) flag(flags *pflag.FlagSet) {
	flags.Func("ignore-unread", "leave out a `topic`, or partitions such as orders/2-3, that nobody is meant to read", func(text string) error {
		for entry := range strings.SplitSeq(text, ",") {
			parsed, err := lag.ParsePartitionRange(strings.TrimSpace(entry))
			if err != nil {
				return err
			}
			u.set = append(u.set, parsed)
		}
		return nil
	})
}

// of gives every group the same.
func (u *ignoreUnread) of(string) lag.PartitionSet { return u.set }
