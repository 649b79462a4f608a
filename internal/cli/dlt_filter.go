package cli

import (
	"encoding/hex"
	"errors"

	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/dlt"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/show"
)

func filterFlags(flags *pflag.FlagSet, f *dlt.Filter) {
	singleFlag(flags, "since", "only dead letters from this `time` on: 2h for two hours ago, or RFC 3339", setTime(&f.Since))
	singleFlag(flags, "until", "only dead letters from before this `time`", setTime(&f.Until))
	singleFlag(flags, "error", "only those whose error holds this `text`, in any case; # stands for ids as in dlt list", setText(&f.Error))
	singleFlag(flags, "origin-topic", "only those that came from this `topic`", setText(&f.OriginTopic))
	singleFlag(flags, "group", "only those that failed in this `group`", setText(&f.Group))
	flags.BoolVar(&f.OrNoGroup, "or-no-group", false, "with --group, also those that name no group and may be its own, as the monitor counts them")
	setKey := func(decode func(string) ([]byte, error)) func(string) error {
		return func(text string) (err error) {
			if f.Key != nil {
				return errors.New("give --key or --key-hex, not both")
			}
			f.Key, err = decode(text)
			return err
		}
	}
	singleFlag(flags, "key", "only those with exactly this `key`", setKey(func(text string) ([]byte, error) { return append([]byte{}, text...), nil }))
	singleFlag(flags, "key-hex", "--key for a binary one, in `hex`", setKey(hex.DecodeString))
	flags.Func("offsets", "only those at these `places` in the dead-letter topic, as in 0:17,2:100-250", func(text string) error {
		offsets, err := dlt.ParseOffsets(text)
		f.Offsets = append(f.Offsets, offsets...)
		return err
	})
}

func statusFlag(flags *pflag.FlagSet, f *dlt.Filter, others ...ledger.Status) {
	allowed := append([]ledger.Status{ledger.Outstanding}, others...)
	singleFlag(flags, "status", "only those of this `status`: "+either(allowed)+" (default outstanding)", setOneOf(&f.Status, allowed))
}

func checkFilter(f *dlt.Filter) error {
	if f.OrNoGroup && f.Group == "" {
		return errors.New("--or-no-group requires --group")
	}
	if !f.Since.IsZero() && !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return errors.New("--since must be earlier than --until: for the hour before last, give --since 2h --until 1h")
	}
	return nil
}

// picked counts what a filter has picked, as in "3 outstanding dead letters".
func picked(f dlt.Filter, n int64) string {
	noun := "outstanding dead letter"
	if f.Status == dlt.AnyStatus {
		noun = "dead letter"
	} else if f.Status != "" {
		noun = string(f.Status) + " dead letter"
	}
	text := show.Count(n, noun)
	if !f.Since.IsZero() || !f.Until.IsZero() || f.Error+f.OriginTopic+f.Group != "" || f.Key != nil || f.Offsets != nil {
		text += " within the filters"
	}
	return text
}
