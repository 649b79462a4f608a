package diagnose_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// model is a group that runs a second at a time, for what is too slow or too exact to stage on Kafka.
type model struct {
	t                       testing.TB
	window                  *diagnose.Window
	second                  int
	sweepEvery, commitEvery int
	limit                   time.Duration
	kind, state, assignor   string
	logs                    []*modelLog
	members                 []*modelMember
	joined                  int
	edit                    func(*lag.Group) // changes what each sweep sees

	events  []diagnose.Event
	reports []diagnose.Report
}

type modelLog struct {
	input, written, done float64
	start, commit        int64
	ends                 []int64 // by second
	stuck                bool
	owner                *modelMember
}

type modelMember struct {
	lag.Owner
	capacity float64
}

var epoch = time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)

// newModel gives each partition 10 records a second, and each member twice what it needs.
func newModel(t testing.TB, partitions, members int) *model {
	m := &model{t: t, window: &diagnose.Window{}, sweepEvery: 10, commitEvery: 5, limit: 5 * time.Minute, kind: lag.Classic, state: "Stable", assignor: "range"}
	for range partitions {
		m.logs = append(m.logs, &modelLog{input: 10})
	}
	for i := range members {
		m.join(fmt.Sprint("worker-", i), 20*float64(partitions)/float64(members))
	}
	return m
}

func (m *model) now() time.Time { return epoch.Add(time.Duration(m.second) * time.Second) }

func (m *model) join(client string, capacity float64) {
	m.joined++
	m.members = append(m.members, &modelMember{lag.Owner{MemberID: fmt.Sprintf("m%03d", m.joined), ClientID: client, Host: "10.0.0.7"}, capacity})
	m.assign()
}

func (m *model) leave(i int) *modelMember {
	left := m.members[i]
	m.members = slices.Delete(m.members, i, i+1)
	m.assign()
	return left
}

func (m *model) assign() {
	for i, l := range m.logs {
		if l.owner = nil; len(m.members) > 0 {
			l.owner = m.members[i%len(m.members)]
		}
	}
}

// roll replaces each member by one of the same name, with no sweep between.
func (m *model) roll() {
	for range len(m.members) {
		left := m.leave(0)
		m.join(left.ClientID, left.capacity)
		m.members[len(m.members)-1].InstanceID = left.InstanceID
		m.run(10)
	}
}

// drawInput makes the next second's arrivals random, at a mean rate well under 20.
func (m *model) drawInput(random *rand.Rand, rate float64) {
	for _, l := range m.logs {
		l.input = 0
		for range 20 {
			if random.Float64() < rate/20 {
				l.input++
			}
		}
	}
}

func (m *model) setInput(perPartition float64) {
	for _, l := range m.logs {
		l.input = perPartition
	}
}

func (m *model) setCapacity(perMember float64) {
	for _, member := range m.members {
		member.capacity = perMember
	}
}

// run lets time pass, and returns the last report.
func (m *model) run(seconds int) diagnose.Report {
	for range seconds {
		m.step()
		if m.second%m.sweepEvery == 0 {
			m.events = append(m.events, m.window.Observe(m.now(), m.group())...)
			m.reports = append(m.reports, m.window.Diagnose(m.limit))
		}
	}
	if len(m.reports) == 0 {
		return diagnose.Report{}
	}
	return m.reports[len(m.reports)-1]
}

func (m *model) step() {
	m.second++
	waiting := map[*modelMember]float64{}
	for _, l := range m.logs {
		l.written += l.input
		l.ends = append(l.ends, int64(l.written))
		if !l.stuck {
			waiting[l.owner] += l.written - l.done
		}
	}
	for _, l := range m.logs {
		if l.owner == nil || l.stuck || m.state != "Stable" {
			continue
		}
		if backlog := l.written - l.done; waiting[l.owner] <= l.owner.capacity {
			l.done = l.written
		} else {
			l.done += backlog * l.owner.capacity / waiting[l.owner]
		}
		if (m.second+2)%m.commitEvery == 0 {
			l.commit = int64(l.done)
		}
	}
}

func (m *model) group() *lag.Group {
	g := &lag.Group{Name: "shipping", Type: m.kind, State: m.state, Members: new(len(m.members)), Detail: &lag.GroupDetail{Assignor: m.assignor, Epoch: -1}}
	for _, member := range m.members {
		g.Detail.Members = append(g.Detail.Members, member.Owner)
	}
	if len(m.members) == 0 {
		g.State = "Empty"
	}
	for i, l := range m.logs {
		from, end := max(l.commit, l.start), int64(l.written)
		p := lag.Partition{
			Topic: "orders", Partition: int32(i), Committed: new(l.commit), Start: new(l.start), End: &end, LagOffsets: new(end - from),
			LostOffsets: new(from - l.commit), LagSeconds: new(0.0), Precision: lag.Exact, Detail: &lag.PartitionDetail{TopicID: "first", TopicSize: len(m.logs)},
		}
		if from < end {
			*p.LagSeconds = float64(len(l.ends) - sort.Search(len(l.ends), func(i int) bool { return l.ends[i] > from }))
		}
		if l.owner != nil && m.state == "Stable" {
			p.Owner = &l.owner.Owner
		}
		g.Partitions = append(g.Partitions, p)
	}
	if m.edit != nil {
		m.edit(g)
	}
	g.Summarize()
	return g
}

// expect checks the causes above info, in order, and returns the first finding.
func (m *model) expect(r diagnose.Report, want ...diagnose.Cause) diagnose.Finding {
	m.t.Helper()
	if got := faults(r); !slices.Equal(got, want) {
		m.t.Fatalf("at %d s: want %v, got %+v", m.second, want, r.Findings)
	}
	if len(r.Findings) == 0 {
		return diagnose.Finding{}
	}
	return r.Findings[0]
}

func faults(r diagnose.Report) (causes []diagnose.Cause) {
	for _, f := range r.Findings {
		if f.Severity != diagnose.Info {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

func (m *model) expectNeverAFault() {
	m.t.Helper()
	for _, r := range m.reports {
		if len(faults(r)) > 0 || r.LimitInSeconds != nil {
			m.t.Fatalf("at %s: %+v", r.Time.Sub(epoch), r)
		}
	}
}

func (m *model) eventsOf(kind diagnose.EventKind) []diagnose.Event {
	return slices.DeleteFunc(slices.Clone(m.events), func(e diagnose.Event) bool { return e.Kind != kind })
}

func mentions(t *testing.T, f diagnose.Finding, phrases ...string) {
	t.Helper()
	text := f.Summary + " " + f.Explanation + " " + f.Advice
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in: %s", phrase, text)
		}
	}
}

func within[T int | float64](t *testing.T, what string, got *T, least, most T) {
	t.Helper()
	if got == nil || *got < least || *got > most {
		t.Errorf("%s: want %v to %v, got %v", what, least, most, *cmp.Or(got, new(T(-1))))
	}
}
