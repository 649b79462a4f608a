package config

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/show"
)

// scalar reads one value. want says what belongs there.
func scalar[T any](into *T, want string, parse func(string) (T, bool)) func(value) {
	return func(v value) {
		if !v.is(yaml.ScalarNode, want) {
			return
		}
		if parsed, ok := parse(v.node.Value); ok {
			*into = parsed
		} else {
			v.failf("give %s", want)
		}
	}
}

func text[T ~string](into *T) func(value) {
	return scalar(into, "text", func(s string) (T, bool) { return T(strings.TrimSpace(s)), true })
}

func boolean(into *bool) func(value) {
	return scalar(into, "true or false", func(s string) (bool, bool) {
		s = strings.ToLower(s)
		return s == "true" || s == "yes", slices.Contains([]string{"true", "yes", "false", "no"}, s)
	})
}

const nameForm = "up to 63 ASCII letters, digits, dots, dashes and underscores"

var plainName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,62}$`)

// uniqueName reads a name that is not yet among those taken, which are kept with their lines.
func uniqueName(into *string, taken map[string]int) func(value) {
	return func(v value) {
		scalar(into, nameForm, func(s string) (string, bool) { return s, plainName.MatchString(s) })(v)
		if first, found := taken[*into]; found && *into != "" {
			v.failf("line %d has this name already: choose another", first)
		}
		taken[*into] = v.line
	}
}

// pattern refuses what is surely a slip and would match nothing: stray spaces, curly quotes, a list without brackets.
func pattern(into *string) func(value) {
	return scalar(into, "one name or pattern, in straight quotes if in any, with no space at either end; write a list as [a, b]", func(s string) (string, bool) {
		return s, s == strings.TrimSpace(s) && !strings.ContainsAny(s, "“”‘’\ufeff\u200b") && !strings.Contains(s, ", ")
	})
}

// notAnExclusion is a regular expression or a list, which would exclude nothing in silence, or a pattern for everything.
var notAnExclusion = regexp.MustCompile(`^\^|\$$|[,|]|^\.?\*+$`)

func exclusion(into *string) func(value) {
	return func(v value) {
		if pattern(into)(v); notAnExclusion.MatchString(*into) {
			v.failf(`give names or patterns that leave something, with only * and ? as wildcards, as in [a, "console-*"]`)
		}
	}
}

var legalTopic = regexp.MustCompile(`^[\w.-]{1,249}$`)

func topicName(into *string) func(value) {
	return scalar(into, "a topic's full name; write a list as [a, b]", func(s string) (string, bool) { return s, legalTopic.MatchString(s) })
}

func listOf(into *[]string, read func(*string) func(value)) func(value) {
	return func(v value) {
		if v.node.Kind == yaml.SequenceNode && len(v.node.Content) == 0 {
			v.failf("the list is empty: add to it, or remove it")
		}
		v.oneOrEach(func(item value) {
			var one string
			read(&one)(item)
			*into = append(*into, one)
		})
	}
}

func duration(into *time.Duration, least time.Duration) func(value) {
	want := "a time with its unit, such as 90s, 2m or 30d"
	if least > 0 {
		want += ", of at least " + strings.Replace(least.String(), "h0m0s", "h", 1)
	}
	return scalar(into, want, func(s string) (time.Duration, bool) {
		d, err := show.ParseDuration(s)
		return d, err == nil && d >= least
	})
}

var (
	sizeForm  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(\w+)$`)
	sizeUnits = map[string]float64{"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
)

func size(into *int) func(value) {
	return scalar(into, "a size from 1KiB to 1GiB with its unit, such as 512KiB or 4MB", func(s string) (int, bool) {
		parts := sizeForm.FindStringSubmatch(s)
		if parts == nil {
			return 0, false
		}
		number, _ := strconv.ParseFloat(parts[1], 64)
		bytes := math.Round(number * sizeUnits[parts[2]])
		return int(bytes), bytes >= 1<<10 && bytes <= 1<<30
	})
}

func instant(into *time.Time) func(value) {
	return scalar(into, "a time with its zone, such as 2027-01-05T19:00:00+01:00 or 2027-01-05T18:00:00Z", func(s string) (time.Time, bool) {
		t, err := time.Parse(time.RFC3339, strings.Replace(s, " ", "T", 1))
		return t.UTC(), err == nil
	})
}

// secret reads text that is given in place, as {file: PATH} or as {env: NAME}.
func secret(into *string) func(value) {
	return func(v value) {
		if v.node.Kind != yaml.MappingNode {
			scalar(into, "text, {file: PATH} or {env: NAME}", func(s string) (string, bool) { return s, true })(v)
			if strings.HasPrefix(*into, "${") {
				v.failf("${…} is not expanded: write {env: NAME}")
			}
			return
		}
		var file, variable string
		before := len(v.problems)
		v.mapping(fields{"file": text(&file), "env": text(&variable)})
		switch {
		case len(v.problems) > before:
		case (file == "") == (variable == ""):
			v.failf("give either {file: PATH} or {env: NAME}")
		case variable != "":
			if *into = v.getenv(variable); *into == "" {
				v.failf("that environment variable is not set: set it for keepup serve")
			}
		default:
			content, err := v.readFile(v.resolve(file))
			if *into = strings.TrimRight(string(content), "\r\n"); err != nil {
				v.failf("cannot read that file: %v: check the path, which is relative to the config file", err)
			} else if *into == "" {
				v.failf("that file is empty: put the value in it")
			}
		}
	}
}
