package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// riskHorizon is how soon a loss must be to be a finding, unless half of the retention is used up already.
const riskHorizon = hour

// trim is the log's start moving on.
type trim struct {
	at    float64
	start int64
}

// loss is the offsets that were deleted unread.
type loss struct {
	at            float64 // last seen
	from, offsets int64   // the latest gap
	earlier       int64
}

func (l *loss) raise(now float64, from, offsets int64) {
	switch {
	case now-l.at > newsFor:
		*l = loss{}
	case from >= l.from+l.offsets:
		l.earlier += l.offsets
	default: // the same gap, grown
		from, offsets = l.from, from+offsets-l.from
	}
	l.at, l.from, l.offsets = now, from, offsets
}

func (t *track) observeRetention(now float64, p *lag.Partition) {
	// One offset is the marker that a caught-up group stopped short of. The gap must last into a second sweep,
	// as an application may commit and purge between our reading of the commit and of the log.
	lost := valueOr(p.LostOffsets, 0)
	if lost > 1 && *p.Start-lost < t.start && *p.Start > t.caughtUpTo {
		t.loss.raise(now, *p.Start-lost, lost)
	}
	if lost == 0 && valueOr(p.LagOffsets, 1) == 0 {
		t.caughtUpTo = *p.End
	}
	if len(t.samples) > 0 && *p.Start > t.start {
		const kept = 4
		if len(t.trimmed) == 0 {
			t.trimmed = []trim{{t.samples[0].at, t.start}}
		}
		t.trimmed = append(slices.Delete(t.trimmed, 0, max(0, len(t.trimmed)+1-kept)), trim{now, *p.Start})
	}
}

// startedOver reports whether a commit that has moved on crossed more deleted offsets than its member can have read.
func (t *track) startedOver(w *Window, p *lag.Partition) bool {
	deleted := min(*p.Start, valueOr(p.Committed, 0)) - t.commit
	return noteOf(p) == nil && w.group.Type != lag.Share && t.behindSince != 0 && !purgedAsRead(p.Topic) &&
		deleted >= leastLeap && float64(deleted) > 2*t.pace()*(w.now-t.stillSince)
}

// purgedAsRead reports whether this is a topic that Kafka Streams deletes from as it commits.
func purgedAsRead(topic string) bool { return strings.HasSuffix(topic, "-repartition") }

func (e *exam) lost() []*part {
	return where(e.parts, func(p *part) bool { return p.loss.at != 0 && e.now-p.loss.at < newsFor })
}

func (e *exam) retentionLoss() {
	lost := e.lost()
	if len(lost) == 0 {
		return
	}
	offsets := int64(sum(lost, func(p *part) float64 { return float64(p.loss.earlier + p.loss.offsets) }))
	p := lost[0]
	e.report(lost, Finding{
		Cause: RetentionLoss, Severity: Critical, Confidence: Certain,
		Summary:     fmt.Sprintf("Retention deleted %s of %s before the group committed them.", show.Count(offsets, "offset"), names(lost)),
		Explanation: fmt.Sprintf("%s was committed at %s when its log began at %s.", p.id, show.Number(p.loss.from), show.Number(p.loss.from+p.loss.offsets)),
		Evidence:    Evidence{"lost_offsets": offsets},
		Advice: "Raise the topic's retention now to stop the loss, and recover those records from their source. " +
			"A consumer with auto.offset.reset=latest skips the rest of the backlog too.",
	})
}

// ageing is how fast the waiting record gets older. In a backlog that came faster than it goes, it does so while the backlog shrinks.
func (e *exam) ageing(p *part) float64 {
	const least = 0.3 // less is the unevenness of commits
	if measured := p.samples.lagGrowth(e.from); measured > least && p.moves[1] != 0 {
		return min(1, max(measured, e.growth(p)))
	}
	return e.growth(p)
}

// timeLeft is when retention will reach the commit, by the topic's retention.ms or by how the log's start has moved.
func (e *exam) timeLeft(p *part) float64 {
	left, growth := math.Inf(1), e.ageing(p)
	if retention := detailOf(p.Partition).RetentionSeconds; retention != nil && growth > 0 {
		left = max(0, *retention-p.lag) / growth
	}
	if n := len(p.trimmed); n > 2 && !purgedAsRead(p.Topic) {
		trimRate := perSecond(p.trimmed[n-1].start-p.trimmed[1].start, max(p.trimmed[n-1].at-p.trimmed[1].at, e.now-p.trimmed[n-1].at))
		if closing := trimRate - p.consume; closing > 0 && p.commit >= p.start {
			left = min(left, float64(p.commit-p.start)/closing)
		}
	}
	return left
}

// retentionRisk returns the time left, if a loss is in sight.
func (e *exam) retentionRisk() *float64 {
	if len(e.lost()) > 0 {
		return new(0.0)
	}
	soonest := math.Inf(1)
	var first *part
	risky := where(e.parts, func(p *part) bool {
		if !p.known || !p.lagging || e.ageing(p) == 0 {
			return false
		}
		left := e.timeLeft(p)
		if left < soonest {
			soonest, first = left, p
		}
		return left < riskHorizon && slices.Contains(e.growing, p) || p.lag > valueOr(detailOf(p.Partition).RetentionSeconds, math.Inf(1))/2
	})
	if len(risky) == 0 {
		return nil
	}
	f := Finding{
		Cause: RetentionRisk, Severity: e.severity(risky), Confidence: Likely,
		Summary: fmt.Sprintf("Retention may delete unread records of %s in %s.", names(risky), show.Seconds(soonest)),
		Explanation: fmt.Sprintf("The oldest unread record of %s is %s old, and %s from the start of the log.",
			first.id, show.Seconds(first.lag), show.Count(max(0, first.commit-first.start), "offset")),
		Evidence: Evidence{"retention_in_seconds": round(soonest), "lag_seconds": round(first.lag), "margin_offsets": max(0, first.commit-first.start)},
		Advice:   "Raise the topic's retention.ms and retention.bytes now. That buys the time to fix the lag.",
	}
	if soonest == 0 {
		f.Summary = fmt.Sprintf("Retention may delete unread records of %s at any moment.", names(risky))
	}
	if retention := detailOf(first.Partition).RetentionSeconds; retention != nil {
		f.Evidence["retention_seconds"] = *retention
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("The topic keeps records for %s.", show.Seconds(*retention)))
	}
	e.report(risky, f)
	return new(max(1, round(soonest))) // 0 would say that the loss has happened
}
