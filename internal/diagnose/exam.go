package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wire"
)

const (
	// grace is what a commit may be late by, beyond twice the group's usual wait.
	grace = 12
	// shortGrace replaces it where the commit was already old when the watch began.
	shortGrace = 3
	// noteFreshFor is three of the library's refreshes.
	noteFreshFor = 30
	// Rates are taken over at least leastSpan, and over more as a backlog lasts, which steadies them.
	leastSpan, mostSpan = 30, 2 * minute
)

// exam is one diagnosis in the making.
type exam struct {
	*Window
	limit float64
	parts []*part
	crews []*crew
	// usualWait is how long the group's commits normally stand still. It is negative until one has moved.
	usualWait float64
	calmWait  float64 // the same before the backlog, or usualWait if that was not seen
	// arrivalGap is the time between records on the busiest partition. Waits fall short of the commit interval by about that.
	arrivalGap float64
	from       float64 // rates run from here to now

	findings []Finding
	untold   []string
	growing  []*part // those whose lag a fault is making grow
	needed   *int    // members
	looping  bool    // members are, so their rates say nothing of their capacity
	// demoted holds the causes that, this once, are listed just below another.
	demoted map[Cause]Cause
}

// part is one partition under examination.
type part struct {
	*track
	*lag.Partition
	crew *crew

	known          bool // its lag is
	rated          bool // it has been measured twice
	input, consume float64
	frozen         float64 // how long the commit has been seen to stand still with records waiting
	overdue        bool    // for longer than this group's commits do
	lagging        bool    // by more than the commit interval explains, or than the limit
	halted         bool    // a finding says that it has stopped, as opposed to being slow
	explained      bool    // by a finding, so it is no sign of another
}

func inputOf(p *part) float64   { return p.input }
func consumeOf(p *part) float64 { return p.consume }
func isLagging(p *part) bool    { return p.lagging }
func backlogOf(p *part) float64 {
	return float64(valueOr(cmp.Or(p.UnfinishedOffsets, p.LagOffsets), 0))
}

// Diagnose reports on the group as it was last observed. The report shares no memory with the window.
func (w *Window) Diagnose(limit time.Duration) Report {
	if w.group == nil {
		return Report{Status: Unknown, Trend: TrendUnknown, LimitSeconds: limit.Seconds(), Reason: "it has not been measured yet"}
	}
	e := newExam(w, limit.Seconds())
	// Each claims the partitions that it explains, so a cause comes before whatever its symptoms resemble.
	for _, look := range []func(){
		e.partitionOffline, e.offsetReset, e.openTransaction, e.backpressure, e.rebalanceLoop, e.unreadTopic, e.deployRebalance,
		e.unreadPartitions, e.noConsumers, e.unownedPartition, e.stuck, e.overload, e.retentionLoss, e.deadLetters, e.idleMembers,
	} {
		look()
	}
	report := e.outlook(limit)
	report.RetentionInSeconds = e.retentionRisk()
	e.commitsExpiring()
	slices.SortStableFunc(e.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(min(1, b.Severity.Rank()), min(1, a.Severity.Rank())),
			cmp.Compare(e.rank(a.Cause), e.rank(b.Cause)))
	})
	report.Findings, report.TooShortToTell = append([]Finding{}, e.findings...), append([]string{}, e.untold...)
	return report
}

func (e *exam) rank(cause Cause) int {
	if above, demoted := e.demoted[cause]; demoted {
		return 2*slices.Index(Causes, above) + 1
	}
	return 2 * slices.Index(Causes, cause)
}

func newExam(w *Window, limit float64) *exam {
	e := &exam{Window: w, limit: limit, usualWait: -1, arrivalGap: minute, demoted: map[Cause]Cause{}}
	var waits, calmWaits []float64
	behindFor := w.behindFor()
	for _, t := range w.current {
		if t.hasMoved() {
			waits = append(waits, t.longestWait())
		}
		if t.calmWait > 0 {
			calmWaits = append(calmWaits, t.calmWait)
		}
		if len(t.samples) > 0 {
			e.arrivalGap = min(e.arrivalGap, 1/t.samples.inputRate(w.first, w.now))
		}
	}
	if len(waits) > 0 {
		e.usualWait = median(waits)
	}
	e.calmWait = e.usualWait
	if len(calmWaits) > 0 {
		e.calmWait = min(e.usualWait, median(calmWaits))
	}
	// Three commits, but not so as to mix the backlog with the time before it.
	commits := 3 * e.usualWait
	if behindFor > 0 {
		commits = min(commits, max(3*e.calmWait, behindFor))
	}
	e.from = max(w.first, w.now-max(leastSpan, min(behindFor/2, mostSpan), commits, w.now-w.before))

	parts, crews := make([]part, len(w.current)), map[string]*crew{}
	for p := range w.partitions {
		i := len(e.parts)
		parts[i] = part{track: w.current[i], Partition: p}
		next := &parts[i]
		e.assess(next)
		id := valueOr(p.Owner, lag.Owner{}).MemberID
		if crews[id] == nil {
			crews[id] = &crew{owner: p.Owner}
			e.crews = append(e.crews, crews[id])
		}
		next.crew = crews[id]
		next.crew.parts, e.parts = append(next.crew.parts, next), append(e.parts, next)
	}
	for _, c := range e.crews {
		shift := e.shiftOf(c, e.from, e.now)
		for _, p := range c.parts {
			if p.rated {
				p.input, p.consume = p.samples.inputRate(e.from, e.now), shift.rate(p)
			}
		}
	}
	return e
}

func (e *exam) assess(p *part) {
	measured := len(p.samples) > 0 && p.samples.last().at == e.now
	p.known, p.rated = measured && p.LagSeconds != nil && !p.MaybeMarker, measured && len(p.samples) > 1
	if !p.known {
		return
	}
	p.frozen = min(e.now-p.stillSince, p.lag)
	p.overdue = e.late(p, min(p.frozen, e.now-p.stillSince-p.unseenFor))
	p.lagging = p.overdue || p.delay > trailingBy || p.lag > e.limit
}

// commitInterval is an upper bound, as a commit is seen up to a sweep late.
func (e *exam) commitInterval(p *part) float64 {
	return max(e.usualWait, p.longestWait()) + min(e.now-e.before, e.now-e.first)
}

// late reports whether a commit that has stood still for so long should have moved.
func (e *exam) late(p *part, still float64) bool {
	usual := max(e.usualWait, p.longestWait())
	if p.lag <= e.limit {
		usual += e.arrivalGap
	}
	switch {
	case e.usualWait < 0:
		return p.lag > e.limit && still > shortGrace
	case still > 2*usual+grace:
		return true
	default:
		unchanged := !p.hasMoved() && e.roster.disturbedAt == 0
		return unchanged && still > 2*usual+shortGrace && (p.lag > e.limit || p.lag > 2*usual+grace)
	}
}

// freshNote returns the note of the partition's present owner, if that is still being written.
func (e *exam) freshNote(p *part) *wire.Note {
	note := noteOf(p.Partition)
	if note == nil || p.Owner == nil || math.Abs(e.now-seconds(note.WrittenAt)) > noteFreshFor {
		return nil
	}
	if p.ownedSince > e.first && seconds(note.WrittenAt) < p.ownedSince {
		return nil
	}
	return note
}

func (e *exam) onLibrary(parts []*part) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return e.freshNote(p) != nil })
}

// unexplained returns the matching partitions that no finding has claimed, the latest first.
func (e *exam) unexplained(match func(*part) bool) []*part {
	return worstFirst(where(e.parts, func(p *part) bool { return !p.explained && match(p) }))
}

func worstFirst(parts []*part) []*part {
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(b.lag, a.lag) })
	return parts
}

func (e *exam) severity(parts []*part) Severity {
	if slices.ContainsFunc(parts, func(p *part) bool { return p.known && p.lag > e.limit }) {
		return Critical
	}
	return Warning
}

// report adds a finding that claims no partition.
func (e *exam) report(parts []*part, f Finding) {
	f.Partitions = each(parts, func(p *part) Partition { return p.id })
	slices.SortFunc(f.Partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
	if f.Cause != OffsetReset && slices.Index(Causes, f.Cause) <= slices.Index(Causes, StuckPartition) {
		for _, p := range parts {
			p.halted = true
		}
	}
	e.findings = append(e.findings, f)
}

func (e *exam) explain(parts []*part) {
	for _, p := range parts {
		p.explained = true
	}
}

// add adds a finding that explains its partitions' lag, and expects that lag to go on growing.
func (e *exam) add(parts []*part, f Finding) {
	e.report(parts, f)
	e.explain(parts)
	if f.Severity != Info {
		e.growing = append(e.growing, parts...)
	}
}

func (e *exam) cannotTell(sentence string) {
	if !slices.Contains(e.untold, sentence) {
		e.untold = append(e.untold, sentence)
	}
}

// doubtIfUnproven qualifies a finding that rests on no commit having been seen, and returns the sentence for it.
func (e *exam) doubtIfUnproven() string {
	if e.usualWait >= 0 || e.now-e.first > newsFor {
		return ""
	}
	e.cannotTell(stuckOrFarApart)
	return fmt.Sprintf("A slow group that commits less often than every %s looks the same.", show.Seconds(e.now-e.first))
}

const stuckOrFarApart = "Whether its commits have stopped or are only far apart: none has moved yet."

func (e *exam) members() int { return valueOr(e.group.Members, 0) }
