package lag

import (
	"cmp"
	"time"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// ClockSlack is how far a producer's clock may differ from ours before its timestamps are distrusted.
const ClockSlack = 5 * time.Second

// Bounds are a partition's offsets, read after the commits so that lag is never negative.
type Bounds struct {
	Start, LastStable, End int64
}

// Position is what the broker holds about one group in one partition.
type Position struct {
	Note     *wire.Note // from the commit's metadata, for a group on our library
	Commit   int64      // negative when there is none; the start offset for a share group
	Share    bool
	ShareLag int64 // as the broker counts it; negative when it does not

	// Watched is set, where there is no commit, once the end offset has been seen to be WatchedFrom.
	// Wherever the group began, it has not committed what arrived from there on.
	Watched     bool
	WatchedFrom int64
}

// ReadFrom returns the offset at which to look for the waiting record, if there can be one.
func (p Position) ReadFrom(log Bounds) (offset int64, needed bool) {
	offset = max(p.Commit, log.Start)
	if p.Watched {
		offset = max(offset, p.WatchedFrom)
		return offset, offset < log.End
	}
	if p.Share && p.ShareLag > 0 {
		offset = max(offset, log.End-p.ShareLag) // the start offset trails the work
	}
	return offset, p.Commit >= 0 && offset < log.End && (!p.Share || p.ShareLag > 0)
}

// Reading is the outcome of looking for the first data record at or after an offset.
// The zero value says that there is none.
type Reading struct {
	Found     bool
	Offset    int64
	Timestamp int64 // Unix milliseconds; negative when the record has none

	Searched string // set when the time came from a search: why the record was not read
	Timed    string // set when only the timeline gives the time: why the record was not read
	Failed   string // set when there is no answer: why
	// Unchecked marks an estimate that awaits a read, as nothing shows that any record is waiting.
	Unchecked bool
}

// Evidence is all that one partition's lag is computed from.
type Evidence struct {
	Position Position
	Log      Bounds
	Reading  Reading   // from Position.ReadFrom, if that was needed
	Timeline *Timeline // nil when arrivals were not watched
	Now      time.Time // when the commit was read
	ReadBy   time.Time // when the sweep had all its answers; no honest timestamp is later
}

// Measure fills in the offsets and the lag.
func (p *Partition) Measure(e Evidence) {
	commit, log := e.Position.Commit, e.Log
	from, needed := e.Position.ReadFrom(log)
	p.Start, p.End = &log.Start, &log.End
	p.LagOffsets, p.LostOffsets = new(max(0, log.End-from)), new(int64(0))
	if commit >= 0 {
		p.Committed, p.LostOffsets = &commit, new(max(0, log.Start-commit))
	}
	if e.Position.Share && e.Position.ShareLag >= 0 {
		p.LagOffsets = &e.Position.ShareLag
		if commit >= 0 { // what lies between a trailing start offset and the log's start may have been done
			p.LostOffsets = new(max(0, e.Position.ShareLag-(log.End-log.Start)))
		}
	}

	if e.Position.Watched {
		p.LagOffsets = new(max(0, log.End-log.Start))
	}

	switch {
	case commit > log.End:
		p.PastEnd = true
		p.SetUnknown("the commit is past the end of the log, so the group may skip records: reset its offset")
	case needed && e.Position.Watched && e.Reading.Found:
		p.measureWait(e, from)
		p.boundUncommitted(from > log.Start || p.NeverRead)
	case needed && !e.Position.Watched:
		p.measureWait(e, from)
	case *p.LagOffsets == 0 || from >= log.End && !e.Position.Watched:
		p.setExact(0)
	case commit < 0:
		p.SetUnknown("the group has never committed here, so where it began is unknown; the offsets left are an upper bound")
	default:
		p.LagOffsets = nil
		p.SetUnknown("the broker gives no lag for this share group yet")
	}
	if note := e.Position.Note; note != nil && p.LagOffsets != nil {
		p.UnfinishedOffsets = new(min(*p.LagOffsets, note.Unfinished(log.Start, log.End)))
	}
}

// boundUncommitted qualifies the wait of the first record that was seen to arrive.
// As a lower bound, the wait can make the group late but never ok.
func (p *Partition) boundUncommitted(lowerBound bool) {
	if p.LagSeconds != nil {
		p.Precision, p.LowerBound = Estimated, p.LowerBound || lowerBound
		p.Reason = "the group has never committed here; this is the age of the first record that arrived while it was watched"
	}
}

func (p *Partition) measureWait(e Evidence, from int64) {
	r := e.Reading
	switch {
	case r.Failed != "":
		p.SetUnknown(r.Failed)
		return
	case !r.Found && e.Position.Share:
		p.setExact(0)
		if from > max(e.Position.Commit, e.Log.Start) { // an earlier record may be the one that waits
			p.SetUnknown("the broker counts waiting offsets for this share group, but not which, and the latest ones hold no record")
		}
		return
	case !r.Found: // only markers and aborted records remain
		p.LagOffsets = new(int64(0))
		p.setExact(0)
		return
	}
	p.OpenTransaction = r.Offset == e.Log.LastStable
	if r.Searched == "" && r.Timed == "" {
		p.WaitingOffset = new(r.Offset)
	} else {
		p.MaybeMarker = (r.Unchecked || e.Log.End-r.Offset == 1) && !p.OpenTransaction && !e.Position.Share
		p.AwaitsRead = p.MaybeMarker && r.Unchecked
	}

	if r.Timed != "" {
		p.BadTimestamp = e.Timeline.misstamped
		p.setFromArrival(e, r.Timed)
	} else {
		p.setFromTimestamp(e)
	}
	var doubt string
	if e.Position.Share {
		doubt = "the broker only counts a share group's waiting records; this takes them to be the latest ones"
	}
	if r.Timed != "" && doubt != "" {
		p.Reason, p.ErrorSeconds = doubt, nil
	} else if doubt = cmp.Or(r.Searched, doubt); doubt != "" && p.Precision == Exact {
		p.Precision, p.Reason = Estimated, doubt
	}
}

// setFromTimestamp believes the record's timestamp unless a clock or the timeline contradicts it.
func (p *Partition) setFromTimestamp(e Evidence) {
	stamped := time.UnixMilli(e.Reading.Timestamp)
	after, by := e.Timeline.Arrival(e.Reading.Offset)
	var fault string
	switch {
	case e.Reading.Timestamp < 0:
		fault = "the waiting record has no timestamp"
	case stamped.After(e.ReadBy.Add(ClockSlack)):
		fault = "a timestamp lies in the future: check the producer's clock"
	case !by.IsZero() && stamped.After(by.Add(ClockSlack)):
		fault = "the waiting record's timestamp is later than its arrival: check the producer's clock"
	case !after.IsZero() && stamped.Before(after.Add(-ClockSlack)):
		fault = "the waiting record's timestamp is older than its arrival, as in a backfill"
	case stamped.After(e.ReadBy):
		p.setExact(0)
		p.Precision, p.Reason = Estimated, "the producer's clock is a little ahead of this machine's"
		return
	default:
		p.setExact(e.Now.Sub(stamped))
		return
	}

	p.BadTimestamp = true
	switch {
	case !after.IsZero() && !by.IsZero():
		p.setFromArrival(e, fault+"; timed from when it arrived")
	case !by.IsZero() && by.Before(e.Now):
		p.setExact(e.Now.Sub(by))
		p.Precision, p.Reason, p.LowerBound = Estimated, fault+"; timed from when it was first seen", true
	default:
		p.SetUnknown(fault)
	}
}

// setFromArrival needs an offset that the timeline brackets. The error allows for
// the producers' clocks too, so that reading the record would not move the lag by more.
func (p *Partition) setFromArrival(e Evidence, reason string) {
	arrived, margin, _ := e.Timeline.Estimate(e.Reading.Offset)
	p.setExact(e.Now.Sub(arrived))
	p.Precision, p.Reason, p.ErrorSeconds = Estimated, reason, seconds(margin+e.Timeline.stray)
}

// SetUnknown records that the lag in seconds could not be measured.
func (p *Partition) SetUnknown(reason string) {
	p.LagSeconds, p.Precision, p.Reason = nil, Unknown, reason
}

// A record written during the sweep is younger than the snapshot, hence the floor.
func (p *Partition) setExact(wait time.Duration) {
	p.LagSeconds, p.Precision = seconds(max(0, wait)), Exact
}

func seconds(d time.Duration) *float64 { return new(float64(d.Milliseconds()) / 1000) }
