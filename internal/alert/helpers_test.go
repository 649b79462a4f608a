package alert_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	interval = 10 * time.Second
	limit    = 2 * time.Minute
	minute   = time.Minute
)

var epoch = time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)

// trait changes a group that is healthy.
type trait func(*alert.Group)

// group has two partitions, orders/0 and orders/1, and has been watched for an hour.
func group(name string, traits ...trait) alert.Group {
	g := alert.Group{
		Policy: alert.DefaultPolicy(), Measured: &lag.Group{Name: name},
		Report: &diagnose.Report{
			Group: name, Members: new(2), LimitSeconds: limit.Seconds(), Trend: diagnose.KeepingUp, CatchUpSeconds: new(0.0), WatchedSeconds: 3600,
		},
	}
	for number := range int32(2) {
		g.Measured.Partitions = append(g.Measured.Partitions,
			lag.Partition{Topic: "orders", Partition: number, Committed: new(int64(5)), LagOffsets: new(int64(9)), LagSeconds: new(3.0)})
	}
	for _, change := range traits {
		change(&g)
	}
	m, r := g.Measured, g.Report
	m.Summarize()
	r.Status, r.LagSeconds, r.Complete, r.Reason = diagnose.Status(m.Status(limit).String()), m.LagSeconds, m.Complete, m.Reason
	for _, p := range m.Partitions {
		r.Partitions = append(r.Partitions, diagnose.Flow{Partition: diagnose.Partition{Topic: p.Topic, Number: p.Partition}, LagSeconds: p.LagSeconds})
	}
	return g
}

func lagging(seconds float64) trait {
	return func(g *alert.Group) { g.Measured.Partitions[0].LagSeconds = &seconds }
}

func finding(cause diagnose.Cause, severity diagnose.Severity) trait {
	return func(g *alert.Group) {
		g.Report.Findings = append(g.Report.Findings, diagnose.Finding{
			Cause: cause, Severity: severity, Confidence: diagnose.Likely, Summary: "orders/0 shows " + string(cause) + ".",
			Partitions: []diagnose.Partition{{Topic: "orders"}}, Evidence: diagnose.Evidence{"offset": 81220.0},
		})
	}
}

func trend(trend diagnose.Trend, catchUp *float64) trait {
	return func(g *alert.Group) { g.Report.Trend, g.Report.CatchUpSeconds = trend, catchUp }
}

func all(traits ...trait) trait {
	return func(g *alert.Group) {
		for _, change := range traits {
			change(g)
		}
	}
}

func unreadable(partition int) trait {
	return func(g *alert.Group) { g.Measured.Partitions[partition].SetUnknown("the broker did not answer") }
}

func uncommitted(partition int) trait {
	return func(g *alert.Group) { g.Measured.Partitions[partition].Committed = nil }
}

func limitIn(seconds float64) trait {
	return func(g *alert.Group) { g.Report.LimitInSeconds = &seconds }
}

func retentionIn(seconds float64) trait {
	return func(g *alert.Group) { g.Report.RetentionInSeconds = &seconds }
}

func watched(d time.Duration) trait {
	return func(g *alert.Group) { g.Report.WatchedSeconds = d.Seconds() }
}

func maybeMarkers(offsets int64) trait {
	return func(g *alert.Group) {
		g.Measured.Partitions[0].MaybeMarker, g.Measured.Partitions[0].LagOffsets = true, &offsets
	}
}

func ofTopic(id string) trait {
	return func(g *alert.Group) { g.Measured.Partitions[0].Detail = &lag.PartitionDetail{TopicID: id} }
}

func committed(offset int64) trait {
	return func(g *alert.Group) { g.Measured.Partitions[0].Committed = &offset }
}

func lowerBound(g *alert.Group)   { g.Measured.Partitions[0].LowerBound = true }
func inactive(g *alert.Group)     { g.Report.Inactive = true }
func named(g *alert.Group)        { g.Policy.Named = true }
func catchUpLimit(g *alert.Group) { g.Policy.CatchUpLimit = 10 * minute }

func coordinatorDown(g *alert.Group) {
	g.Measured.Partitions, g.Measured.Reason = nil, "no broker lists the group"
	g.Report.Trend, g.Report.CatchUpSeconds, g.Report.Members = diagnose.TrendUnknown, nil, nil
}

var (
	notGaining  = trend(diagnose.NotGaining, nil)
	stuck       = all(lagging(1204), notGaining, finding(diagnose.StuckPartition, diagnose.Critical))
	sticking    = all(lagging(40), notGaining, limitIn(80), finding(diagnose.StuckPartition, diagnose.Warning))
	draining    = all(lagging(400), trend(diagnose.CatchingUp, new(300.0)), finding(diagnose.SlowConsumers, diagnose.Critical))
	offline     = all(unreadable(0), finding(diagnose.PartitionOffline, diagnose.Warning))
	deadLetters = finding(diagnose.DeadLetters, diagnose.Warning)
	restarted   = all(watched(0), trend(diagnose.TrendUnknown, nil))
)

// story drives an engine through the sweeps of one cluster.
type story struct {
	*testing.T
	engine  *alert.Engine
	now     time.Time
	sweep   alert.Sweep // the settings of the next sweeps
	result  alert.Result
	changes []alert.Alert // since the last call of want
	last    alert.Alert   // the latest change
}

func newStory(t *testing.T) *story {
	return &story{T: t, engine: &alert.Engine{}, now: epoch, sweep: alert.Sweep{Cluster: "prod", Policy: alert.DefaultPolicy()}}
}

// see sweeps for a time.
func (s *story) see(d time.Duration, groups ...alert.Group) *story {
	for end := s.now.Add(d); s.now.Before(end); s.now = s.now.Add(interval) {
		s.sweep.Now, s.sweep.Groups = s.now, groups
		s.result = s.engine.Observe(s.sweep)
		for _, s.last = range s.result.Changed {
			s.changes = append(s.changes, s.last)
		}
	}
	return s
}

func (s *story) fail(d time.Duration) *story {
	s.sweep.Failure = "no broker answers"
	s.see(d)
	s.sweep.Failure = ""
	return s
}

func (s *story) restart() *story {
	s.Helper()
	s.engine = reloaded(s, s.engine)
	return s
}

func reloaded(t interface{ Fatal(...any) }, engine *alert.Engine) *alert.Engine {
	data, err := json.Marshal(engine)
	restored := &alert.Engine{}
	if err == nil {
		err = json.Unmarshal(data, restored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return restored
}

// want checks the changes since it was last called.
func (s *story) want(lines ...string) *story {
	s.Helper()
	if diff := cmp.Diff(lines, briefs(s.changes)); diff != "" {
		s.Fatalf("at %s (-want +got):\n%s", s.now.Sub(epoch), diff)
	}
	s.changes = nil
	return s
}

// says checks the summary of the latest change.
func (s *story) says(text string) *story {
	s.Helper()
	if !strings.Contains(s.last.Summary, text) {
		s.Fatalf("the summary %q lacks %q", s.last.Summary, text)
	}
	return s
}

func briefs(alerts []alert.Alert) (lines []string) {
	for _, a := range alerts {
		line := fmt.Sprint(a.Group, " ", a.Severity, " ", a.Rules)
		if a.State == alert.Resolved {
			line = fmt.Sprint(a.Group, " ", a.Ending)
		}
		if a.Group == "" {
			line = fmt.Sprint("cluster", a.Groups) + line
		}
		if a.Fault != "" {
			line += " of " + a.Fault
		}
		if a.Muted {
			line += " muted"
		}
		lines = append(lines, line)
	}
	return lines
}

// each returns groups a, b and c, and more.
func each(t trait, more ...alert.Group) []alert.Group {
	return slices.Concat([]alert.Group{group("a", t), group("b", t), group("c", t)}, more)
}
