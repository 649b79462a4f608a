package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func stuck(severity diagnose.Severity, summary string) *diagnose.Report {
	r := report("g", 1)
	r.Findings = []diagnose.Finding{{Cause: diagnose.StuckPartition, Severity: severity, Summary: summary}}
	return r
}

func TestFindingsAreSpans(t *testing.T) {
	warning, fine, restarted := stuck(diagnose.Warning, "a"), report("g", 1), report("g", 1)
	restarted.WatchedSeconds = 0
	type sweep struct {
		tick   int
		report *diagnose.Report
	}
	for name, c := range map[string]struct {
		sweeps []sweep
		want   []string
	}{
		"worst severity, latest text": {
			[]sweep{{0, warning}, {1, stuck(diagnose.Critical, "b")}, {2, stuck(diagnose.Info, "c")}}, []string{"0-2 critical c ongoing"},
		},
		"ends and comes back":      {[]sweep{{0, warning}, {1, fine}, {2, warning}}, []string{"2-2 warning a ongoing", "0-0 warning a ended 1"}},
		"one failed sweep":         {[]sweep{{0, warning}, {2, warning}}, []string{"0-2 warning a ongoing"}},
		"downtime is not bridged":  {[]sweep{{0, warning}, {9, warning}}, []string{"9-9 warning a ongoing", "0-0 warning a"}},
		"downtime is no end":       {[]sweep{{0, warning}, {9, fine}}, []string{"0-0 warning a"}},
		"unknown is no end":        {[]sweep{{0, warning}, {1, report("g", -1)}}, []string{"0-0 warning a"}},
		"a restart is no end":      {[]sweep{{0, warning}, {1, restarted}}, []string{"0-0 warning a"}},
		"a missing group":          {[]sweep{{0, warning}, {1, report("other", 1)}}, []string{"0-0 warning a"}},
		"the clock slips back":     {[]sweep{{5, warning}, {3, warning}, {4, fine}}, []string{"5-5 warning a ended 5"}},
		"the clock steps far back": {[]sweep{{50, warning}, {3, warning}}, []string{"50-50 warning a", "3-3 warning a ongoing"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStore(t, t.TempDir())
			for _, sweep := range c.sweeps {
				record(t, s, tick(sweep.tick), sweep.report)
				check(t, s.Record(background, "other", tick(sweep.tick), every, []*diagnose.Report{fine}, nil))
			}
			equal(t, "spans", drawSpans(s, Filter{Cluster: "main", Group: "g"}), c.want)
		})
	}
}

func drawSpans(s *Store, f Filter) (lines []string) {
	for _, span := range must(s.Findings(background, f)).Findings {
		line := fmt.Sprintf("%d-%d %s %s", span.FirstSeen.Sub(epoch)/every, span.LastSeen.Sub(epoch)/every, span.WorstSeverity, span.Finding.Summary)
		if span.Ongoing {
			line += " ongoing"
		}
		if !span.EndedAt.IsZero() {
			line += fmt.Sprintf(" ended %d", span.EndedAt.Sub(epoch)/every)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAFindingLapsesWhenSweepsStop(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, epoch, stuck(diagnose.Warning, "a"))
	check(t, s.Maintain(background, tick(1)))
	equal(t, "between sweeps", drawSpans(s, Filter{From: tick(1)}), []string{"0-0 warning a ongoing"})
	check(t, s.Maintain(background, tick(7)))
	equal(t, "later", drawSpans(s, Filter{}), []string{"0-0 warning a"})
	equal(t, "out of range", drawSpans(s, Filter{From: tick(1)}), nil)
}

func TestEvents(t *testing.T) {
	s := openStore(t, t.TempDir())
	deploy := diagnose.Event{Group: "a", Kind: diagnose.Deployed, Time: tick(1).Add(time.Nanosecond), Subject: "v2", Cost: &diagnose.Cost{}}
	rebalance := diagnose.Event{Group: "a", Kind: diagnose.Rebalanced, Time: tick(2), Until: new(tick(5))}
	left := diagnose.Event{Group: "b", Kind: diagnose.MemberLeft, Time: tick(3), Subject: "m1"}
	leftToo := diagnose.Event{Group: "b", Kind: diagnose.MemberLeft, Time: tick(3), Subject: "m2"}
	check(t, s.SaveEvents(background, "main", []diagnose.Event{deploy}))
	check(t, s.SaveEvents(background, "other", []diagnose.Event{deploy}))
	elsewhere := Event{"other", deploy}
	deploy.Cost = &diagnose.Cost{PeakLagSeconds: new(40.0), RecoverSeconds: new(25.0)}
	check(t, s.Record(background, "main", tick(5), every, nil, []diagnose.Event{deploy, rebalance, left, leftToo}))

	list := func(f Filter, kinds ...diagnose.EventKind) EventList { return *must(s.Events(background, f, kinds...)) }
	equal(t, "one group", list(Filter{Cluster: "main", Group: "a"}), EventList{Events: []Event{{"main", rebalance}, {"main", deploy}}})
	equal(t, "one kind", list(Filter{}, diagnose.Deployed), EventList{Events: []Event{elsewhere, {"main", deploy}}})
	equal(t, "begun before the range", list(Filter{From: tick(4), To: tick(9)}), EventList{Events: []Event{{"main", rebalance}}})
	equal(t, "limited", list(Filter{Cluster: "main", Limit: 2}), EventList{[]Event{{"main", leftToo}, {"main", left}}, true})
	equal(t, "none", list(Filter{To: epoch}), EventList{Events: []Event{}})
}

func TestAlerts(t *testing.T) {
	s := openStore(t, t.TempDir())
	own := alert.Alert{ID: "1", Cluster: "main", Group: "a", State: alert.Firing, Since: tick(1), Summary: "a is behind"}
	shared := alert.Alert{ID: "2", Cluster: "main", Groups: []string{"a", "b"}, State: alert.Firing, Since: tick(2)}
	check(t, s.SaveAlerts(background, []alert.Alert{own, shared, {ID: "3", Cluster: "main", Group: "a", State: alert.Pending}}))
	own.State, own.ResolvedAt = alert.Resolved, tick(4)
	check(t, s.SaveAlerts(background, []alert.Alert{own}))

	list := func(f Filter) []alert.Alert { return must(s.Alerts(background, f)).Alerts }
	equal(t, "a", list(Filter{Cluster: "main", Group: "a"}), []alert.Alert{shared, own})
	equal(t, "b", list(Filter{Group: "b"}), []alert.Alert{shared})
	equal(t, "c", list(Filter{Group: "c"}), []alert.Alert{})
	equal(t, "another cluster", list(Filter{Cluster: "other"}), []alert.Alert{})
	equal(t, "early", list(Filter{To: tick(1)}), []alert.Alert{own})
	equal(t, "late", list(Filter{From: tick(5)}), []alert.Alert{shared})
}

func TestAListOfHugeItemsEndsEarly(t *testing.T) {
	s := openStore(t, t.TempDir())
	var events []diagnose.Event
	for i := range 12 {
		events = append(events, diagnose.Event{Group: "g", Kind: diagnose.Deployed, Time: tick(i), Text: strings.Repeat("x", MaxListBytes/8)})
	}
	check(t, s.SaveEvents(background, "main", events))
	list := must(s.Events(background, Filter{}))
	equal(t, "events", len(list.Events), 7)
	equal(t, "truncated", list.Truncated, true)
}
