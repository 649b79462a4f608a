//go:build linux

package bench

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
)

// noProcess stands for an exporter that someone else started.
const noProcess = 0

// usage is what a process has used since it started.
type usage struct {
	cpuSeconds, peakMegabytes float64
	// readMegabytes counts read(2) on sockets and files. Counting at a proxy would slow the exporters that ask most often.
	readMegabytes float64
}

func usageOf(pid int) (usage, error) {
	if pid == noProcess {
		return usage{math.NaN(), math.NaN(), math.NaN()}, nil
	}
	const ticksPerSecond = 100
	ticks, cpuErr := procSum(pid, "stat", `\) (?:\S+ ){11}(\d+) (\d+)`) // user and system time
	kibibytes, peakErr := procSum(pid, "status", `VmHWM:\s+(\d+)`)
	read, readErr := procSum(pid, "io", `rchar: (\d+)`)
	return usage{ticks / ticksPerSecond, kibibytes * 1024 / 1e6, read / 1e6}, errors.Join(cpuErr, peakErr, readErr)
}

// procSum adds up the numbers that a pattern captures in one of a process's files.
func procSum(pid int, file, pattern string) (sum float64, err error) {
	path := fmt.Sprintf("/proc/%d/%s", pid, file)
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(pattern).FindStringSubmatch(string(content))
	if found == nil {
		return 0, fmt.Errorf("%s has no match for %s: has the process ended?", path, pattern)
	}
	for _, digits := range found[1:] {
		number, _ := strconv.ParseFloat(digits, 64)
		sum += number
	}
	return sum, nil
}
