package collect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

const (
	// maxRuns bounds a topic's memory at about 1 MiB. Reading waits there until some are dealt with.
	maxRuns = 32_768
	// runMillis is how much too old the oldest dead letter can look.
	runMillis = 60_000
	// namedBatches is how many unreadable batches a count names.
	namedBatches = 5
)

// backlog is what is outstanding in one dead-letter topic. Of each record, only its place is kept.
type backlog struct {
	topicID    [16]byte
	partitions map[int32]*backlogPartition
	redacted   bool // the errors that were counted have no text

	ledger          *ledger.Ledger
	ledgerID        [16]byte
	ledgerPartition logs.Partition
	ledgerWatch     truncationWatch
	hasLedger       bool
	ledgerErr       error // of its metadata
	ledgerNext      int64
	settledTo       int64 // of ledgerNext, when the runs were last trimmed

	// As of this sweep.
	unknown    string // why
	unread     int64
	shares     map[sender]share
	unreadable []string // the first such batches
}

type backlogPartition struct {
	next, start, stable int64
	runs                []run
	errors              errorTally
	watch               truncationWatch
}

// run is dead letters at consecutive offsets, from one sender at about one time.
type run struct {
	from, to, millis int64
	sender           unique.Handle[sender]
	// unreadable says that they are in a batch that cannot be read, and so have no sender and no time.
	unreadable bool
}

// sender is who a dead letter says that it is from. Either may be empty.
type sender struct{ group, source string }

type share struct{ records, oldestMillis int64 }

func newBacklog(topicID [16]byte) *backlog {
	return &backlog{topicID: topicID, partitions: map[int32]*backlogPartition{}, ledger: ledger.New(topicID)}
}

// emptied returns a backlog that has read nothing, and knows where the ledger is.
func (b *backlog) emptied() *backlog {
	fresh := newBacklog(b.topicID)
	fresh.redacted = b.redacted
	fresh.hasLedger = b.hasLedger
	fresh.ledgerID = b.ledgerID
	fresh.ledgerPartition = b.ledgerPartition
	fresh.ledgerErr = b.ledgerErr
	return fresh
}

// redact has the errors counted again when their text is to be left out, or put back.
func (b *backlog) redact(redacted bool) {
	if b.redacted == redacted {
		return
	}
	b.redacted = redacted
	for _, p := range b.partitions {
		p.errors = errorTally{}
	}
}

func (p *backlogPartition) addUnreadable(span ledger.Span) {
	if n := len(p.runs); n > 0 && p.runs[n-1].unreadable && p.runs[n-1].to == span[0] {
		p.runs[n-1].to = span[1]
		return
	}
	p.runs = append(p.runs, run{from: span[0], to: span[1], sender: unique.Make(sender{}), unreadable: true})
}

func (p *backlogPartition) add(offset, millis int64, from sender) {
	handle := unique.Make(from)
	if n := len(p.runs); n > 0 {
		if last := &p.runs[n-1]; !last.unreadable && last.to == offset && last.sender == handle && max(millis-last.millis, last.millis-millis) < runMillis {
			last.to, last.millis = offset+1, min(last.millis, millis)
			return
		}
	}
	p.runs = append(p.runs, run{from: offset, to: offset + 1, millis: millis, sender: handle})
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
				part := r
				part.from = span[0]
				part.to = span[1]
				left = append(left, part)
			}
		}
		if !slices.Equal(left, p.runs) {
			p.errors = errorTally{}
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
	b.unreadable = nil
	for _, number := range slices.Sorted(maps.Keys(b.partitions)) {
		p := b.partitions[number]
		for span := range b.ledger.Outstanding(number, max(p.next, p.start), p.stable) {
			b.unread += span[1] - span[0]
		}
		for _, r := range p.runs {
			b.shares[r.sender.Value()] = b.shares[r.sender.Value()].plus(share{r.to - r.from, r.millis})
			if r.unreadable && len(b.unreadable) < namedBatches {
				batch := records.Unreadable{From: r.from, To: r.to}
				b.unreadable = append(b.unreadable, fmt.Sprint(number, ":", batch.Offsets()))
			}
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
		out.UnreadableOffsets = strings.Join(b.unreadable, ",")
	}
	if all.oldestMillis > 0 {
		out.OldestSeconds = new(max(0, now.Sub(time.UnixMilli(all.oldestMillis)).Seconds()))
	}
	return &out, ""
}
