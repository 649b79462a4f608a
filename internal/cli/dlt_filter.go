package cli

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	if !f.Since.IsZero() && !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return errors.New("--since must be earlier than --until: for the hour before last, give --since 2h --until 1h")
	}
	return nil
}

// singleFlag refuses a second value, which would silently replace the first.
func singleFlag(flags *pflag.FlagSet, name, usage string, set func(string) error) {
	flags.Func(name, usage, func(text string) error {
		if flags.Changed(name) {
			return errors.New("give it once")
		}
		return set(text)
	})
}

// setText refuses an empty value: from an unset shell variable, it would pick everything.
func setText(target *string) func(string) error {
	return func(text string) error {
		if *target = text; strings.TrimSpace(text) == "" {
			return errors.New("it is empty")
		}
		return nil
	}
}

func setTime(target *time.Time) func(string) error {
	return func(text string) (err error) {
		if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
			*target = time.Now().Add(-ago)
			return nil
		}
		if *target, err = time.Parse(time.RFC3339, text); err != nil {
			return errors.New("give how long ago, such as 90m or 48h, or a time with its zone, such as 2027-01-05T10:00:00Z")
		}
		return nil
	}
}

func setOneOf[T ~string](target *T, allowed []T) func(string) error {
	return func(text string) error {
		if *target = T(text); !slices.Contains(allowed, *target) {
			return errors.New("give " + either(allowed))
		}
		return nil
	}
}

func either[T ~string](choices []T) string {
	text := string(choices[0])
	for _, choice := range choices[1 : len(choices)-1] {
		text += ", " + string(choice)
	}
	return fmt.Sprintf("%s or %s", text, choices[len(choices)-1])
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
