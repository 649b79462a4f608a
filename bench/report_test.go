//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
)

// measure takes one figure from an outcome.
type measure func(outcome) float64

func recordsPerSecond(o outcome) float64 { return float64(o.Calls) / o.Elapsed.Seconds() }

func (s standing) figures(m measure) []float64 {
	figures := make([]float64, len(s.outcomes))
	for i, o := range s.outcomes {
		figures[i] = m(o)
	}
	return figures
}

func (s standing) median(m measure) float64 { return median(s.figures(m)) }

// spread shows the lowest and the highest round, by which to judge the noise.
func (s standing) spread(format string, m measure) string {
	figures := s.figures(m)
	if len(figures) == 1 {
		return "one round"
	}
	return fmt.Sprintf(format+" to "+format+" in %d", slices.Min(figures), slices.Max(figures), len(figures))
}

// medianOf is NaN for a contender that did not run, and so is whatever is derived from it.
func medianOf(standings []standing, contender string, m measure) float64 {
	for _, s := range standings {
		if s.contender == contender {
			return s.median(m)
		}
	}
	return math.NaN()
}

func cell(format string, figure float64) string {
	if math.IsNaN(figure) {
		return "-"
	}
	return fmt.Sprintf(format, figure)
}

// printTable goes to standard output because a benchmark's log is cut to ten lines.
func printTable(title string, rows [][]string) {
	fmt.Printf("\n%s\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t")+"\t")
	}
	_ = table.Flush()
}

func reportHeadline(b *testing.B, figure float64, unit string) {
	b.ReportMetric(0, "ns/op")
	if !math.IsNaN(figure) {
		b.ReportMetric(figure, unit)
	}
}
