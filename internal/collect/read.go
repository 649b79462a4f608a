package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
)

const (
	// firstCap fits a full batch of Java's default size. A larger cap would be filled with records that nobody needs.
	firstCap  = 17 << 10
	capGrowth = 4
	// maxSkippedBytes bounds the markers and aborted records read through to reach one record.
	maxSkippedBytes = 256 << 20
)

var (
	errNoData       = errors.New("the broker returned no data")
	errTooMuchAbort = fmt.Errorf("more than %d MiB of aborted records precede it", maxSkippedBytes>>20)
)

// cursor walks one log, answering the wanted offsets from the lowest up.
type cursor struct {
	log      *partitionLog
	wanted   []int64
	at       int64 // no data record lies between wanted[0] and here
	maxBytes int
	skipped  int
	misses   int  // empty answers that a small cap cannot explain
	foremost bool // it goes on when the budget is spent, so that every sweep gets somewhere
}

// isolation is read-committed wherever that answers, since only then are aborted records named.
func (c *cursor) isolation() int8 {
	if c.at < c.log.bounds.LastStable {
		return readCommitted
	}
	return readUncommitted
}

func (c *cursor) active() bool { return len(c.wanted) > 0 && c.log.err == nil && c.log.unread == nil }

func (c *cursor) partitionLog() *partitionLog { return c.log }

func (c *cursor) remote() bool { return c.log.isRemote(c.at) }

// fail ends the cursor. A lack of time says nothing against the log, whose other cursors go on.
func (c *cursor) fail(err error) {
	c.wanted = nil
	if !errors.Is(err, errNoTime) {
		c.log.unread = err
	}
}

// newCursor starts on one of the logs that share a broker's fetches.
func newCursor(l *partitionLog, wanted []int64, logs int) *cursor {
	// Groups are often close together, and then one wider read serves them all.
	fairShare := min(firstCap*len(wanted), fetchBudget/logs)
	return &cursor{log: l, wanted: wanted, at: l.pastMarkers(wanted[0]), maxBytes: max(fairShare, l.readSize())}
}

// readSize is the cap that should fit one of the log's batches.
func (l *partitionLog) readSize() int {
	return min(max(firstCap, withHeadroom(l.memory.batchSize)), fetchBudget)
}

// readAll finds all the waiting records of one broker's logs. A log's remote records
// have a cursor of their own, so that its local ones do not wait behind them.
func (s *sweep) readAll(ctx context.Context, broker int32, logs []*partitionLog) {
	var cursors []*cursor
	for _, l := range logs {
		wanted := l.unanswered()
		remote := len(filter(wanted, l.isRemote))
		for _, offsets := range [][]int64{wanted[:remote], wanted[remote:]} {
			if len(offsets) > 0 {
				cursors = append(cursors, newCursor(l, offsets, len(logs)))
			}
		}
	}
	s.readRecords(ctx, broker, cursors, time.Time{})
}

// readRecords runs the cursors, many partitions to a fetch, until they are done or the budget or the time is spent.
func (s *sweep) readRecords(ctx context.Context, broker int32, cursors []*cursor, deadline time.Time) {
	failures := 0
	reader := pacer[*cursor]{sweep: s, broker: s.stateOf(broker), method: byReading, deadline: deadline}
	reader.request = func(ctx context.Context, cursors []*cursor, timeout time.Duration) (int, *stallError) {
		round := nextRound(cursors)
		bytes, err := s.readRound(ctx, broker, round, timeout)
		if stall, stalled := errors.AsType[*stallError](err); stalled {
			return 0, stall
		}
		if err != nil {
			failures++
			failAll(toBlame(cursors, err, failures), err)
			return 0, nil
		}
		failures = 0
		for _, c := range round {
			if !c.active() && c.log.unread == nil {
				s.countFinished(c.log)
			}
		}
		return bytes, nil
	}
	reader.run(ctx, cursors)
}

// toBlame returns the cursors to give up on, after so many fetches in a row have failed.
func toBlame(cursors []*cursor, err error, failures int) []*cursor {
	switch {
	case failures >= attempts || !worthRetrying(err):
		return cursors
	case failures == 1: // It may have been an idle connection that was closed.
		return nil
	default: // A response too large to accept is the first partition's doing, so the others get another go.
		return cursors[:1]
	}
}

func withHeadroom(batchSize int) int { return batchSize + batchSize/4 }

// nextRound takes cursors from the front while their caps fit the budget, and returns them in the order of their logs.
func nextRound(cursors []*cursor) []*cursor {
	room, isolation := fetchBudget, cursors[0].isolation()
	round := filter(cursors, func(c *cursor) bool {
		fits := c.isolation() == isolation && c.maxBytes <= room
		if fits {
			room -= c.maxBytes
		}
		return fits
	})
	slices.SortStableFunc(round, func(a, b *cursor) int { return compareLogs(a.log, b.log) })
	// A partition that is named twice in one fetch is answered once.
	return slices.CompactFunc(round, func(a, b *cursor) bool { return a.log == b.log })
}

func (s *sweep) readRound(ctx context.Context, broker int32, round []*cursor, timeout time.Duration) (bytes int, err error) {
	round, reserved := s.reserve(round)
	defer s.bytesRead.Add(-reserved)
	if len(round) == 0 {
		return 0, nil
	}
	scanner := <-s.scanners
	defer func() { s.scanners <- scanner }()

	specs := make([]fetchSpec, len(round))
	for i, c := range round {
		specs[i] = fetchSpec{c.log, c.at, c.maxBytes}
	}
	answers, err := s.fetchWithin(ctx, broker, round[0].isolation(), specs, timeout)
	if err != nil {
		return 0, err
	}
	largest := map[string]int{} // batch by topic: a topic's producers tend to batch alike
	largestOfAll, spent := 0, 0
	for i, c := range round {
		switch err := answerErr(answers[i]); {
		case worthRetrying(err):
			c.log.err = err
			continue
		case err != nil:
			c.log.unread = err
			continue
		}
		data := answers[i].RecordBatches
		size := records.FirstBatchSize(data)
		largest[c.log.topic], largestOfAll = max(largest[c.log.topic], size), max(largestOfAll, size)
		switch {
		case c.advance(scanner, answers[i]):
			c.log.memory.batchSize, c.misses = size, 0
		case spent == 0: // the first partition with data is exempt from every cap
			if c.misses++; c.misses == attempts {
				c.log.unread = errNoData
			}
		case spent+c.maxBytes <= fetchBudget: // or else an oversized first batch crowded it out
			// Other topics are a weaker guide, so they may save only one step of growth.
			guess := cmp.Or(largest[c.log.topic], min(largestOfAll, c.maxBytes*capGrowth*capGrowth))
			c.maxBytes = min(max(c.maxBytes*capGrowth, withHeadroom(guess)), fetchBudget)
		}
		spent += len(data)
	}
	s.bytesRead.Add(int64(spent))
	return spent, nil
}

// advance answers what it can from one response, and reports whether that got anywhere.
func (c *cursor) advance(scanner *records.Scanner, answer *kmsg.FetchResponseTopicPartition) bool {
	end, stable, before, wantedBefore := c.log.bounds.End, c.isolation() == readCommitted, c.at, len(c.wanted)
	settle := func(upTo int64, reading lag.Reading) {
		for len(c.wanted) > 0 && c.wanted[0] <= upTo {
			c.log.learn(c.wanted[0], reading, stable)
			c.wanted = c.wanted[1:]
		}
	}
	var err error
	c.at, err = scanner.Scan(answer, c.at, func(offset, timestamp int64) int64 {
		if offset < end { // a later one arrived after the snapshot
			settle(offset, lag.Reading{Found: true, Offset: offset, Timestamp: timestamp})
		}
		if offset >= end || len(c.wanted) == 0 {
			return records.Stop
		}
		return c.wanted[0]
	})
	switch {
	case err != nil:
		c.log.giveUp(err)
	case c.at >= end:
		settle(end, lag.Reading{})
	case len(c.wanted) < wantedBefore:
		c.skipped = 0
	case c.at > before: // nothing but markers and aborted records: take longer strides
		c.maxBytes = min(c.maxBytes*capGrowth, fetchBudget)
		if c.skipped += len(answer.RecordBatches); c.skipped > maxSkippedBytes {
			c.log.giveUp(errTooMuchAbort)
		}
	}
	return c.at > before || err != nil
}

// whyNotRead ends the reason that goes with an estimate.
func (l *partitionLog) whyNotRead() string {
	switch {
	case l.unread == nil:
		return "as reading records is turned off"
	case errors.Is(l.unread, kerr.TopicAuthorizationFailed):
		return "for lack of Read on the topic: see keepup access"
	case errors.Is(l.unread, errOverBudget):
		return "as " + errOverBudget.Error()
	default:
		return "as the record could not be read: " + explain(l.unread)
	}
}
