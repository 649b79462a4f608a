package alert_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// consumer is a simulated group whose reports come from the real diagnosis.
// It has two members and four partitions, each of which gets 10 records a second.
type consumer struct {
	name    string
	window  diagnose.Window
	end     int64
	commits [4]int64
}

// conditions are those of one sweep.
type conditions struct {
	rate                 int64 // the most that a partition is consumed at
	stuck, offline, dark bool  // partition 0 is stuck or has no leader; the group has no coordinator
}

func (c *consumer) sweep(now time.Time, in conditions) alert.Group {
	c.end += 10 * int64(interval/time.Second)
	end := c.end
	g := &lag.Group{Name: c.name, Type: lag.Classic, State: "Stable", Members: new(2), Detail: &lag.GroupDetail{
		Assignor: "range", Epoch: 1, Members: []lag.Owner{{MemberID: "0"}, {MemberID: "1"}},
	}}
	for i := range c.commits {
		if !in.dark && (i > 0 || !in.stuck && !in.offline) {
			c.commits[i] = min(end-20, c.commits[i]+in.rate*int64(interval/time.Second))
		}
		p := lag.Partition{Topic: "orders", Partition: int32(i), Committed: new(c.commits[i]), Owner: &g.Detail.Members[i/2], Detail: &lag.PartitionDetail{}}
		if p.Detail.Offline = i == 0 && in.offline; p.Detail.Offline {
			p.SetUnknown("no leader")
		} else {
			p.Start, p.End, p.LagOffsets, p.Precision = new(int64(0)), &end, new(end-c.commits[i]), lag.Exact
			p.LagSeconds = new(float64(*p.LagOffsets) / 10)
		}
		g.Partitions = append(g.Partitions, p)
	}
	if in.dark {
		g = &lag.Group{Name: c.name, Reason: "no broker lists the group"}
	}
	g.Summarize()
	c.window.Observe(now, g)
	return alert.Group{Report: new(c.window.Diagnose(limit)), Measured: g, Policy: alert.DefaultPolicy()}
}

func (s *story) simulate(d time.Duration, in conditions, consumers []consumer) *story {
	for range d / interval {
		var groups []alert.Group
		for i := range consumers {
			groups = append(groups, consumers[i].sweep(s.now, in))
		}
		s.see(interval, groups...)
	}
	return s
}

func TestWithTheRealDiagnosisAnOutageAndItsDrainAreOneIncident(t *testing.T) {
	for rule, outage := range map[alert.Rule]conditions{alert.Blind: {dark: true}, alert.PartitionsOffline: {rate: 10, offline: true}} {
		for _, rate := range []int64{15, 20, 100} {
			t.Run(fmt.Sprint(rule, " draining at ", rate), func(t *testing.T) {
				consumers := []consumer{{name: "a"}, {name: "b"}, {name: "c"}}
				newStory(t).simulate(10*minute, conditions{rate: rate}, consumers).want().
					simulate(5*minute, outage, consumers).want("cluster[a b c] critical ["+string(rule)+"]").
					simulate(30*minute, conditions{rate: rate}, consumers).want("cluster[a b c] recovered")
			})
		}
	}
}

func TestWithTheRealDiagnosisAStuckPartitionIsOneIncidentThroughARestart(t *testing.T) {
	consumers := []consumer{{name: "a"}}
	well, poisoned := conditions{rate: 30}, conditions{rate: 30, stuck: true}
	s := newStory(t).simulate(10*minute, well, consumers).simulate(110*time.Second, poisoned, consumers).want("a warning [limit_forecast]")
	consumers[0].window = *diagnose.Resume(consumers[0].window.Memory())
	s.restart().simulate(10*minute, poisoned, consumers).want("a critical [over_limit limit_forecast]")
	if cause := s.last.Findings[0].Cause; cause != diagnose.StuckPartition {
		t.Errorf("got %s", cause)
	}
	s.simulate(20*minute, well, consumers).want("a recovered")
}
