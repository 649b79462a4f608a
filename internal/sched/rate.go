package sched

import (
	"math"
	"time"
)

// rateSlack is how far a rate limit may catch up after a late timer.
const rateSlack = 10 * time.Millisecond

// rateLimit spaces out the starts of a route's records. The zero value is no limit.
type rateLimit struct {
	spacing time.Duration
	// allowedAt is the earliest time for the next call.
	allowedAt Time

	// A batch starts all its records at once, so spacing alone would keep only the average.
	// A route that takes batches also counts what it started in the last second.
	perSecond     int
	recent        []batchStart
	recentRecords int
}

type batchStart struct {
	at      Time
	records int
}

func newRateLimit(policy Policy) rateLimit {
	limit := rateLimit{spacing: policy.Spacing}
	if policy.Spacing > 0 && policy.BatchSize > 1 {
		// Spacing is rounded to a nanosecond, which must not add a record.
		limit.perSecond = int(math.Ceil(float64(time.Second) / float64(policy.Spacing+1)))
	}
	return limit
}

// batchSize returns how many of the wanted records may start in one call. It needs now to be no earlier than allowedAt.
func (l *rateLimit) batchSize(now Time, wanted int) int {
	if l.perSecond == 0 {
		return wanted
	}
	for len(l.recent) > 0 && now-l.recent[0].at >= time.Second {
		l.recentRecords -= l.recent[0].records
		l.recent = l.recent[1:]
	}
	return min(wanted, l.perSecond-l.recentRecords)
}

func (l *rateLimit) started(now Time, records int) {
	if l.spacing == 0 {
		return
	}
	l.allowedAt = max(l.allowedAt, now-rateSlack) + time.Duration(records)*l.spacing
	if l.perSecond == 0 || records == 0 {
		return
	}
	l.recent = append(l.recent, batchStart{at: now, records: records})
	l.recentRecords += records
	if l.recentRecords >= l.perSecond {
		l.allowedAt = max(l.allowedAt, l.recent[0].at+time.Second)
	}
}
