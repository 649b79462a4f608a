package history

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current format, if it has none")

// The fixture has a burst of sweeps at each of these ages, so that it holds every tier.
var fixtureTimes = []time.Time{epoch.Add(-9 * day), epoch.Add(-2 * day), epoch.Add(-2 * time.Hour), epoch}

func fillFixture(t *testing.T, s *Store) {
	finding := diagnose.Finding{
		Cause: diagnose.StuckPartition, Severity: diagnose.Critical, Confidence: diagnose.Likely,
		Partitions: []diagnose.Partition{{Topic: "orders", Number: 1}}, Summary: "orders/1 is stuck.",
		Explanation: "No commit for 20m.", Evidence: diagnose.Evidence{"offset": 81220}, Advice: "Look at the record.",
	}
	for _, start := range fixtureTimes {
		for n, lags := range [][]float64{{0, 1200.25}, {2, -1}, nil, {1.5, 1230, 3}} {
			if lags == nil {
				continue
			}
			r := report("shipping", lags...)
			if n == 3 {
				r.Partitions[2].Topic = "returns"
			}
			if n == 3 || start.Equal(fixtureTimes[0]) {
				r.Findings = []diagnose.Finding{finding}
			}
			record(t, s, start.Add(time.Duration(n)*every), r, report("billing", 4))
		}
		if !start.Equal(epoch) {
			record(t, s, start.Add(4*every), report("shipping", 0, 0))
		}
	}
	check(t, s.SaveEvents(background, "main", []diagnose.Event{
		{Group: "shipping", Kind: diagnose.Rebalanced, Time: tick(1), Until: new(tick(3)), Text: "Rebalanced."},
		{
			Group: "shipping", Kind: diagnose.Deployed, Time: epoch, Subject: "v2", Text: "Deployed v2.",
			Cost: &diagnose.Cost{PeakLagSeconds: new(1230.0), RecoverSeconds: new(40.0)},
		},
	}))
	check(t, s.SaveAlerts(background, []alert.Alert{
		{
			ID: "a1", Cluster: "main", Group: "shipping", Rules: []alert.Rule{alert.OverLimit}, State: alert.Resolved,
			Severity: diagnose.Critical, Summary: "shipping is behind.", Findings: []diagnose.Finding{finding},
			LagSeconds: new(1230.0), LimitSeconds: new(120.0), Since: tick(0), FiredAt: tick(1), ResolvedAt: tick(3),
		},
		{ID: "a2", Cluster: "main", Groups: []string{"billing"}, State: alert.Firing, Muted: true, Since: tick(2), FiredAt: tick(3)},
	}))
	check(t, s.SaveState(background, "key", []byte("\x00value")))
	check(t, s.Maintain(background, tick(3)))
}

// everything has a line of JSON for each query.
func everything(s *Store) []byte {
	var answers []any
	for _, start := range fixtureTimes {
		answers = append(answers, series(s, "shipping", start, start.Add(4*every), 0), series(s, "billing", start, start.Add(4*every), 0))
	}
	answers = append(answers,
		must(s.Sparklines(background, SparklineQuery{Cluster: "main", From: epoch, To: tick(3)})),
		must(s.Findings(background, Filter{})), must(s.Events(background, Filter{})), must(s.Alerts(background, Filter{})),
		must(s.LoadState(background, "key")))
	var lines bytes.Buffer
	for _, answer := range answers {
		must(0, json.NewEncoder(&lines).Encode(answer))
	}
	return lines.Bytes()
}

// trimmed drops the fields that want lacks, since later versions may add some.
func trimmed(got, want any) any {
	switch got := got.(type) {
	case map[string]any:
		want, _ := want.(map[string]any)
		for key := range got {
			if _, known := want[key]; known {
				got[key] = trimmed(got[key], want[key])
			} else {
				delete(got, key)
			}
		}
	case []any:
		want, _ := want.([]any)
		for i := range min(len(got), len(want)) {
			got[i] = trimmed(got[i], want[i])
		}
	}
	return got
}

func TestEveryFormatOpensWhole(t *testing.T) {
	parse := func(lines []byte) (answers any) {
		check(t, json.Unmarshal(fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(bytes.TrimSpace(lines), []byte("\n"), []byte(","))), &answers))
		return answers
	}
	for version := 1; version <= len(migrations); version++ {
		fixture := fmt.Sprintf("testdata/v%d", version)
		if _, err := os.Stat(fixture + ".db"); err != nil && *writeFixture && version == len(migrations) {
			s := openStore(t, t.TempDir())
			fillFixture(t, s)
			check(t, os.WriteFile(fixture+".jsonl", everything(s), 0o644))
			check(t, s.Close())
			check(t, os.WriteFile(fixture+".db", must(os.ReadFile(s.path)), 0o644))
		}
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, databaseFile), must(os.ReadFile(fixture+".db")), 0o600))
		s := openStore(t, dir)
		want := parse(must(os.ReadFile(fixture + ".jsonl")))
		equal(t, fixture, trimmed(parse(everything(s)), want), want)

		record(t, s, tick(4), report("shipping", 2000))
		check(t, s.Maintain(background, epoch.Add(10*day)))
		equal(t, "carried on", lags(series(s, "shipping", epoch, tick(4), 0)), "2000?")
	}
}
