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
	seed      uint64
	took      time.Duration
	phases    []string // the fault of phase 1, 2, 3 …
	faults    map[string]int
	protocols []string
	reports   []chaos.Report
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

func (s summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults in %s, seed %d\n", s.totalFaults(), s.took.Round(time.Second), s.seed)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range faults {
		fmt.Fprintf(table, "  %s\t%d\n", f.name, s.faults[f.name])
	}
	fmt.Fprintf(table, "\ngroup protocol\t%s\n", strings.Join(s.protocols, "\t"))
	row := func(name string, value func(chaos.Report) int) {
		fmt.Fprint(table, name)
		for _, report := range s.reports {
			fmt.Fprint(table, "\t", value(report))
		}
		fmt.Fprintln(table)
	}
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
	_ = table.Flush() // a strings.Builder does not fail
	return text.String()
}
