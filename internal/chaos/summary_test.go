//go:build unix

package chaos_test

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/keepup-kafka/keepup/internal/chaos"
)

// summary is what a chaos run prints.
type summary struct {
	seed     uint64
	took     time.Duration
	phases   []string // the fault of phase 1, 2, 3 …
	faults   map[string]int
	programs []program
}

func (s summary) totalFaults() (total int) {
	for _, n := range s.faults {
		total += n
	}
	return total
}

// during sums a count over the phases of one kind of fault.
func (s summary) during(fault string, byPhase map[int64]int) (total int) {
	for i, name := range s.phases {
		if name == fault {
			total += byPhase[int64(i+1)]
		}
	}
	return total
}

// table has a column for each group's report.
func table[Report any](s summary, reports []Report, rows func(row func(name string, value func(Report) int))) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults in %s, seed %d\n", s.totalFaults(), s.took.Round(time.Second), s.seed)
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range faults {
		fmt.Fprintf(columns, "  %s\t%d\n", f.name, s.faults[f.name])
	}
	fmt.Fprint(columns, "\ngroup")
	for _, p := range s.programs {
		fmt.Fprint(columns, "\t", p)
	}
	rows(func(name string, value func(Report) int) {
		fmt.Fprint(columns, "\n", name)
		for _, report := range reports {
			fmt.Fprint(columns, "\t", value(report))
		}
	})
	_ = columns.Flush() // a strings.Builder does not fail
	return text.String()
}

func (s summary) ofConsumers(reports []chaos.Report) string {
	return table(s, reports, func(row func(string, func(chaos.Report) int)) {
		row("records", func(r chaos.Report) int { return r.Records })
		row("lost", func(r chaos.Report) int { return r.Lost })
		row("out of order", func(r chaos.Report) int { return r.OutOfOrder })
		row("corrupt", func(r chaos.Report) int { return r.Corrupt })
		row("duplicates", func(r chaos.Report) int { return r.Duplicates })
		for _, f := range faults {
			row("  from "+f.name, func(r chaos.Report) int { return s.during(f.name, r.DuplicatesByPhase) })
		}
		row("stale calls after a thaw", func(r chaos.Report) int { return s.during(frozenProcess, r.StaleCallsByPhase) })
		row("dead letters", func(r chaos.Report) int { return r.DeadLetters })
		row("  of healthy records", func(r chaos.Report) int { return r.HealthyDeadLetters })
	})
}

func (s summary) ofTransforms(reports []chaos.TransformReport) string {
	type report = chaos.TransformReport
	return table(s, reports, func(row func(string, func(report) int)) {
		row("records", func(r report) int { return r.Records })
		row("lost", func(r report) int { return r.Lost })
		row("duplicates", func(r report) int { return r.Duplicates })
		row("out of order", func(r report) int { return r.OutOfOrder })
		row("corrupt", func(r report) int { return r.Corrupt })
		row("dead letters", func(r report) int { return r.DeadLetters })
		row("  of healthy records", func(r report) int { return r.HealthyDeadLetters })
		row("calls repeated", func(r report) int { return r.RepeatedCalls })
		row("records aborted", func(r report) int { return r.Aborted })
	})
}
