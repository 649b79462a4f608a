package diagnose

import (
	"cmp"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// track is what has been seen of one group in one partition.
type track struct {
	id      Partition
	topicID string
	seenAt  float64 // the last sweep that listed it, measured or not
	samples series  // of the sweeps that measured it

	// As of the last sample.
	commit     int64 // negative with none
	done       int64 // the commit, plus what our library has finished beyond it
	start, end int64
	lag        float64 // 0 when unknown

	moves      [3]float64 // the last sweeps at which the commit had moved, the latest first; 0 for none
	stillSince float64    // the first sweep that showed this commit
	endThen    int64      // the log's end at that sweep
	// Of the time since then, how long it could not be measured, as in an outage that stops members too, and how long it had no owner.
	unseenFor, unownedFor float64
	// waits are the latest times for which the commit was seen to stand still with records waiting, and then moved.
	waits [4]float64
	// calmWait is the longest of them as of the last commit that did not trail. A backlog stretches them.
	calmWait float64
	// delay is the least that the last commit can have trailed the log by. A commit interval alone leaves none.
	delay float64
	// behindSince is when the commits began to trail; 0 while they do not.
	behindSince float64

	// passedOver counts the group's commits that have left out this partition, in which it has none, while records waited.
	passedOver int

	owner      string // member id
	ownedSince float64
	owners     int // how many have held this commit

	advance int64 // of the commit, at the sweep being observed
	// caughtUpTo is the log's end when only markers and aborted records were last left.
	caughtUpTo int64
	trimmed    []trim
	jump       *jump
	loss       loss
}

func newTrack(id Partition, topicID string, now float64) *track {
	return &track{id: id, topicID: topicID, ownedSince: now, commit: -1}
}

func detailOf(p *lag.Partition) lag.PartitionDetail {
	if p.Detail == nil {
		return lag.PartitionDetail{}
	}
	return *p.Detail
}

func noteOf(p *lag.Partition) *wire.Note { return detailOf(p).Note }

// replacedBy reports whether the partition is of a later topic with the same name.
func (t *track) replacedBy(p *lag.Partition) bool {
	if id := detailOf(p).TopicID; id != "" && t.topicID != "" {
		return id != t.topicID
	}
	return p.End != nil && *p.End < t.end/2 // a new leader's end can trail a little
}

func (t *track) observeOwner(now float64, p *lag.Partition) {
	var owner string
	if p.Owner != nil {
		owner = p.Owner.MemberID
	}
	if owner != t.owner {
		t.owner, t.ownedSince = owner, now
		if owner != "" {
			t.owners++
		}
	}
}

// position is the commit, except that a share group's start offset trails its work.
func position(p *lag.Partition, share bool) int64 {
	switch {
	case share && p.LagOffsets != nil:
		return *p.End - *p.LagOffsets
	case p.Committed != nil:
		return *p.Committed
	default:
		return -1
	}
}

// observe adds a sweep that measured the partition, and reports whether the commit moved.
func (t *track) observe(w *Window, p *lag.Partition) (moved bool) {
	commit, lagNow := position(p, w.group.Type == lag.Share), valueOr(p.LagSeconds, 0)
	if p.MaybeMarker {
		lagNow = 0
	}
	t.topicID = cmp.Or(t.topicID, detailOf(p).TopicID)
	done := commit
	if note := noteOf(p); note != nil {
		done += note.DoneCount
	}
	next := sample{at: w.now, committedAt: w.now}
	if len(t.samples) == 0 {
		t.stillSince, t.endThen, t.end, t.done = w.now, *p.End, *p.End, done
	} else {
		next = t.samples.last()
		if w.missed(t) {
			t.unseenFor += w.now - next.at
		} else if t.owner == "" {
			t.unownedFor += w.now - next.at
		}
		next.at, next.arrived = w.now, next.arrived+max(0, *p.End-t.end)
		if w.group.Type == lag.Share {
			commit = max(commit, t.commit) // the broker counts the lag before we read the end
		}
		moved = commit >= 0 && commit != t.commit
		switch {
		case t.commit < 0 || commit < 0 || moved && t.observeJump(w, p, commit):
			t.done, t.delay = done, 0
		case moved && t.startedOver(w, p):
			// The member found its place gone. Its last steps before that went unseen, and are taken at its pace.
			worked := max(commit-*p.Start, int64(t.pace()*(w.now-t.stillSince)))
			t.loss.raise(w.now, t.commit, *p.Start-t.commit)
			next.consumed, next.committedAt, t.done = next.consumed+min(worked, commit-t.commit), w.now, done
		case done > t.done:
			next.consumed, next.committedAt = next.consumed+done-t.done, w.now
			t.done = done
		}
		if moved {
			t.observeMove(w, lagNow, *p.End)
		}
	}
	t.observeRetention(w.now, p)
	if p.LagSeconds != nil && lagNow <= trailingBy {
		t.delay, t.behindSince = 0, 0
	}
	next.lag = lagNow
	t.samples = t.samples.add(next, w.reach)
	t.commit, t.start, t.end, t.lag = commit, *p.Start, max(t.end, *p.End), lagNow
	return moved
}

// trailingBy is how far a commit may trail the log, as with a batch in hand, before that is a backlog.
const trailingBy = 4

func (t *track) observeMove(w *Window, lagNow float64, end int64) {
	before := t.samples.last().at
	wait := max(0, min(before-t.stillSince-t.unseenFor, t.lag))
	t.unseenFor, t.unownedFor = 0, 0
	switch {
	case t.moves[0] == 0: // the wait began unseen, and how far the lag fell says how long it was
		t.waits[0] = max(wait, t.lag-lagNow)
	case w.roster.disturbedAt > t.stillSince: // a rebalance says nothing of the commit interval
	case t.moves[1] == 0:
		t.waits[0] = wait
	default:
		copy(t.waits[1:], t.waits[:])
		t.waits[0] = wait
	}
	if t.jump != nil && t.jump.mayBeJobRun && t.jump.at < w.now && !w.roster.everJoined {
		t.jump = nil // it commits again, so it was a job
	}
	copy(t.moves[1:], t.moves[:])
	t.moves[0], t.stillSince, t.endThen, t.owners = w.now, w.now, end, min(1, len(t.owner))

	switch t.delay = max(0, lagNow-(w.now-before)); {
	case t.delay <= trailingBy:
		t.behindSince, t.calmWait = 0, t.longestWait()
	case t.behindSince == 0:
		t.behindSince = w.now
	}
}

// pace is the consumption of the minute up to the last sample.
func (t *track) pace() float64 {
	last := t.samples.last().at
	return t.samples.consumeRate(last-minute, last)
}

func (t *track) hasMoved() bool { return t.moves[0] != 0 }

func (t *track) longestWait() float64 { return slices.Max(t.waits[:]) }

func valueOr[T any](pointer *T, otherwise T) T {
	if pointer == nil {
		return otherwise
	}
	return *pointer
}
