package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/show"
)

// positiveDuration is a flag that refuses zero and bare numbers, and says what it wants.
type positiveDuration time.Duration

func durationFlag(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*positiveDuration)(target), name, usage)
}

func (d *positiveDuration) Set(text string) error {
	parsed, err := show.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("give a time above zero with its unit, such as 90s, 2m or 7d")
	}
	*d = positiveDuration(parsed)
	return nil
}

func (d *positiveDuration) String() string {
	if *d == 0 {
		return ""
	}
	return show.Seconds(time.Duration(*d).Seconds())
}

func (*positiveDuration) Type() string { return "duration" }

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
		if ago, err := show.ParseDuration(text); err == nil && ago >= 0 {
			*target = time.Now().Add(-ago)
			return nil
		}
		if *target, err = time.Parse(time.RFC3339, text); err != nil {
			return errors.New("give how long ago, such as 90m or 2d, or a time with its zone, such as 2027-01-05T10:00:00Z")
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

func rateFlag(flags *pflag.FlagSet, target *float64, name, usage string) {
	singleFlag(flags, name, usage, func(text string) (err error) {
		if *target, err = strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64); err != nil || !(*target >= 0.01 && *target <= 1e9) {
			return errors.New("give records a second, from 0.01 to a billion, such as 200 or 0.5")
		}
		return nil
	})
}
