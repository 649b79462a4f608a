//go:build linux

package bench

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Environment variables that narrow a run of the consumer benchmarks.
const (
	// onlyVariable lists the contenders to run, such as "keepup,franz-go".
	onlyVariable = "KEEPUP_BENCH_ONLY"
	// profileVariable names a Go contender, whose last run leaves a CPU profile in NAME.prof.
	profileVariable = "KEEPUP_BENCH_PROFILE"
	// scaleVariable multiplies every record count, and the groups of BenchmarkServe: 0.1 makes a quick, rough run.
	scaleVariable = "KEEPUP_BENCH_SCALE"
)

func selected(tb testing.TB, contender string) bool {
	only := os.Getenv(onlyVariable)
	if only == "" {
		return true
	}
	names := strings.Split(only, ",")
	for _, name := range names {
		if goContenders[name] == nil && name != parallelConsumer {
			tb.Fatalf("%s: no contender is called %q", onlyVariable, name)
		}
	}
	return slices.Contains(names, contender)
}

func scaled(tb testing.TB, records int) int {
	setting := os.Getenv(scaleVariable)
	if setting == "" {
		return records
	}
	scale, err := strconv.ParseFloat(setting, 64)
	if err != nil || scale <= 0 {
		tb.Fatalf("%s is %q: want a number above 0", scaleVariable, setting)
	}
	return max(int(float64(records)*scale), 1)
}
