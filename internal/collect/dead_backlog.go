package collect

import (
	"slices"
	"time"
	"unique"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
)

const (
	// maxRuns bounds a topic's memory at about 1 MiB. Reading waits there until some are dealt with.
	maxRuns = 32_768
	// runMillis is how much too old the oldest dead letter can look.
	runMillis = 60_000
)

// backlog is what is outstanding in one dead-letter topic. Each record is read once, and then only its place is kept.
type backlog struct {
	topicID    [16]byte
	partitions map[int32]*backlogPartition

	ledger       *ledger.Ledger
	ledgerID     [16]byte
	ledgerLeader int32
	hasLedger    bool
	ledgerErr    error // of its metadata
	ledgerNext   int64
	settledTo    int64 // of ledgerNext, when the runs were last trimmed

	// As of this sweep.
	unknown string // why
	unread  int64
	shares  map[sender]share
}

type backlogPartition struct {
	next, start, stable int64
	runs                []run
}

// run is dead letters at consecutive offsets, from one sender at about one time.
type run struct {
	from, to, millis int64
	sender           unique.Handle[sender]
}

// sender is who a dead letter says that it is from. Either may be empty.
type sender struct{ group, source string }

type share struct{ records, oldestMillis int64 }

func newBacklog(topicID [16]byte) *backlog {
	return &backlog{topicID: topicID, partitions: map[int32]*backlogPartition{}, ledger: ledger.New(topicID)}
}

func (p *backlogPartition) add(offset, millis int64, from sender) {
	handle := unique.Make(from)
	if n := len(p.runs); n > 0 {
		if last := &p.runs[n-1]; last.to == offset && last.sender == handle && max(millis-last.millis, last.millis-millis) < runMillis {
			last.to, last.millis = offset+1, min(last.millis, millis)
			return
		}
	}
	p.runs = append(p.runs, run{offset, offset + 1, millis, handle})
}

// trim drops what has been replayed, discarded or removed by retention.
func (b *backlog) trim() {
	for number, p := range b.partitions {
		if b.settledTo == b.ledgerNext && (len(p.runs) == 0 || p.runs[0].from >= p.start) {
			continue
		}
		var left []run
		for _, r := range p.runs {
			for span := range b.ledger.Outstanding(number, max(r.from, p.start), r.to) {
				left = append(left, run{span[0], span[1], r.millis, r.sender})
			}
		}
		p.runs = slices.Clip(left)
	}
	b.settledTo = b.ledgerNext
}

// unreadFrom returns the first offset of a partition that is outstanding and has not been read.
func (b *backlog) unreadFrom(number int32) int64 {
	p := b.partitions[number]
	return b.ledger.NextOutstanding(number, max(p.next, p.start), p.stable)
}

func (b *backlog) isFull(number int32) bool {
	return len(b.partitions[number].runs) >= maxRuns/len(b.partitions)
}

func (b *backlog) addUp() {
	b.unread, b.shares = 0, map[sender]share{}
	for number, p := range b.partitions {
		for span := range b.ledger.Outstanding(number, max(p.next, p.start), p.stable) {
			b.unread += span[1] - span[0]
		}
		for _, r := range p.runs {
			b.shares[r.sender.Value()] = b.shares[r.sender.Value()].plus(share{r.to - r.from, r.millis})
		}
	}
}

// plus passes over a missing timestamp, which is negative.
func (s share) plus(other share) share {
	if other.oldestMillis > 0 && (s.oldestMillis <= 0 || other.oldestMillis < s.oldestMillis) {
		s.oldestMillis = other.oldestMillis
	}
	s.records += other.records
	return s
}

// outstanding returns one group's part of the backlog, or why it is unknown.
func (t *deadTopic) outstanding(group string, now time.Time) (*lag.Outstanding, string) {
	b, own := t.backlog, t.tallies[group]
	switch {
	case t.isMissing():
		return &lag.Outstanding{}, ""
	case t.err != nil:
		return nil, explain(t.err)
	case b == nil:
		return nil, "it has not been read yet"
	case b.unknown != "":
		return nil, b.unknown
	}
	var out lag.Outstanding
	var all share
	for from, s := range b.shares {
		if from.group == group {
			out.Own, all = out.Own+s.records, all.plus(s)
		} else if from.group == "" && own.mayHaveWritten(t, from.source) {
			out.Unattributed, all = out.Unattributed+s.records, all.plus(s)
		}
	}
	if own.mayHaveWritten(t, "") {
		out.Unread = b.unread
	}
	if all.oldestMillis > 0 {
		out.OldestSeconds = new(max(0, now.Sub(time.UnixMilli(all.oldestMillis)).Seconds()))
	}
	return &out, ""
}
