package chaos

import (
	"fmt"
	"math"
	"strings"
)

// Report is what the checker found.
type Report struct {
	Records    int
	Lost       int // neither handled nor dead-lettered
	OutOfOrder int // calls that skipped a record of their key, or ran beside another
	Corrupt    int // calls and dead letters that match no record, and dead letters of records that never failed

	Duplicates        int // successes after a record's first
	DuplicatesByPhase map[int64]int
	StaleCallsByPhase map[int64]int // started by a member that was cut off, on a key that had gone further

	DeadLetters        int // records, however often each was written
	HealthyDeadLetters int

	Examples []string // the first few violations
}

// Err describes the violations, if there are any.
func (r Report) Err() error {
	if r.Lost+r.OutOfOrder+r.Corrupt == 0 {
		return nil
	}
	return fmt.Errorf("of %d records, %d lost, %d out of order, %d corrupt:\n%s",
		r.Records, r.Lost, r.OutOfOrder, r.Corrupt, strings.Join(r.Examples, "\n"))
}

// Check replays a ledger against the topics. Every record must succeed or be dead-lettered, and of each key:
//
//  1. A call starts only after the record before has succeeded, or has reached the dead-letter topic.
//  2. Once the key has gone back, it repeats every record from there on.
//  3. One call runs at a time.
//
// A member that is cut off may work beside the new owner. So its calls do not take a key
// back under rule 2, and rule 3 holds them only against its own. Rule 1 has no exception.
func Check(source []Record, letters []DeadLetter, ledger []Entry) Report {
	c := checker{
		report:  Report{Records: len(source), DuplicatesByPhase: map[int64]int{}, StaleCallsByPhase: map[int64]int{}},
		records: make(map[Position]*recordState, len(source)),
		cutOff:  map[int]bool{},
	}
	c.loadSource(source)
	for _, letter := range letters {
		if r := c.find(letter.Position, letter.Checksum, "a dead letter"); r != nil {
			r.deadAt = min(r.deadAt, letter.Millis)
		}
	}
	for _, entry := range ledger {
		c.replay(entry)
	}
	for _, record := range source {
		c.judgeFate(c.records[record.Position])
	}
	return c.report
}

type checker struct {
	report  Report
	records map[Position]*recordState
	cutOff  map[int]bool
	phase   int64
}

const never = math.MaxInt64

type recordState struct {
	Record
	key               *keyState
	index             int // among its key's records
	previous          *recordState
	succeeded, failed bool
	deadAt            int64
}

func (r *recordState) String() string {
	return fmt.Sprintf("%d/%d (number %d of %s)", r.Partition, r.Offset, r.index, r.Key)
}

type keyState struct {
	at      int           // the index of the record that it last started
	running map[int]*call // by member; a killed member's stays for ever
}

type call struct {
	record    *recordState
	overtaken string // by another member's call, which is wrong only if this one goes on to end
}

func (c *checker) loadSource(source []Record) {
	last := map[string]*recordState{}
	for _, record := range source {
		r := &recordState{Record: record, previous: last[record.Key], deadAt: never}
		if r.previous == nil {
			r.key = &keyState{running: map[int]*call{}}
		} else {
			r.key, r.index = r.previous.key, r.previous.index+1
		}
		last[record.Key], c.records[record.Position] = r, r
	}
}

func (c *checker) find(at Position, checksum uint32, what string) *recordState {
	r := c.records[at]
	if r == nil || r.Checksum != checksum {
		c.violation(&c.report.Corrupt, "%s for %d/%d matches no source record", what, at.Partition, at.Offset)
		return nil
	}
	return r
}

func (c *checker) replay(e Entry) {
	switch e.Event {
	case CutOff, Rejoined:
		c.cutOff[e.Member] = e.Event == CutOff
	case NewPhase:
		c.phase = e.Offset
	case Started:
		if r := c.find(e.Position, e.Checksum, "a call"); r != nil {
			c.start(e, r)
		}
	case Succeeded, Failed:
		if r := c.find(e.Position, e.Checksum, "a result"); r != nil {
			c.end(e, r)
		}
	default:
		c.violation(&c.report.Corrupt, "the ledger holds %+v", e)
	}
}

func (c *checker) start(e Entry, r *recordState) {
	key, cutOff := r.key, c.cutOff[e.Member]
	switch before := r.previous; {
	case before != nil && !before.succeeded && (!before.failed || before.deadAt > e.Millis):
		c.violation(&c.report.OutOfOrder, "member %d started %v before %v was finished", e.Member, r, before)
	case r.index > key.at+1 && !cutOff:
		c.violation(&c.report.OutOfOrder, "member %d skipped to %v from number %d", e.Member, r, key.at)
	case key.running[e.Member] != nil:
		c.violation(&c.report.OutOfOrder, "member %d started %v while it ran %v", e.Member, r, key.running[e.Member].record)
	}
	if cutOff {
		if r.index < key.at {
			c.report.StaleCallsByPhase[c.phase]++
		}
		key.at = max(key.at, r.index)
	} else {
		key.at = r.index
		for _, other := range key.running {
			if other.overtaken == "" {
				other.overtaken = fmt.Sprintf("member %d started %v", e.Member, r)
			}
		}
	}
	key.running[e.Member] = &call{record: r}
}

func (c *checker) end(e Entry, r *recordState) {
	if ended := r.key.running[e.Member]; ended != nil && ended.record == r {
		if ended.overtaken != "" && !c.cutOff[e.Member] {
			c.violation(&c.report.OutOfOrder, "%s while member %d ran %v", ended.overtaken, e.Member, r)
		}
		delete(r.key.running, e.Member)
	}
	switch {
	case e.Event == Failed:
		r.failed = true
	case r.succeeded:
		c.report.Duplicates++
		c.report.DuplicatesByPhase[c.phase]++
	default:
		r.succeeded = true
	}
}

func (c *checker) judgeFate(r *recordState) {
	if r.deadAt == never {
		if !r.succeeded {
			c.violation(&c.report.Lost, "%v was neither handled nor dead-lettered", r)
		}
		return
	}
	c.report.DeadLetters++
	if !r.Poison {
		c.report.HealthyDeadLetters++
	}
	if !r.failed {
		c.violation(&c.report.Corrupt, "%v was dead-lettered and never failed", r)
	}
}

func (c *checker) violation(count *int, format string, args ...any) {
	if *count++; *count <= 5 {
		c.report.Examples = append(c.report.Examples, fmt.Sprintf("phase %d: ", c.phase)+fmt.Sprintf(format, args...))
	}
}
