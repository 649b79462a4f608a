package keepup

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// noteRefresh is how often a note is rewritten with no news, so that a monitor can tell it from a dead member's.
const noteRefresh = 10 * time.Second

// savedNote is enough of the last commit to tell whether there is news.
type savedNote struct {
	offset, done int64
	blocked      wire.Blocked
	pause        wire.PauseReason
	at           sched.Time
	written      bool
}

// draft is one partition's commit on its way to the broker.
type draft struct {
	note      wire.Note
	epoch     int32
	partition *partition
	ownership *ownership
	summary   savedNote
	due       bool
}

// draftCommit reports false for a partition that is not owned, or whose position is not known yet.
func (c *Consumer) draftCommit(p *partition) (draft, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !p.Owned() || p.Fetched() < 0 {
		return draft{}, false
	}
	return c.draftOf(p, p.Progress()), true
}

// draftOf completes a note that has its offset, and what is done or blocked. It needs mu.
func (c *Consumer) draftOf(p *partition, note wire.Note) draft {
	now := c.clock.now()
	note.WrittenAt, note.AppVersion = time.Now(), c.config.AppVersion
	note.Running, note.Concurrency = c.pool.running, c.config.Concurrency
	note.Epochs = p.ownership.epochs.between(note.Offset, note.DoneTo())
	note.FirstPartitions = p.firstPartitions
	pause := p.route.queue.Pause()
	if pause.Reason != "" {
		note.Pause = &wire.Pause{Reason: pause.Reason, Since: note.WrittenAt.Add(pause.Since - now), Error: pause.Error}
	}
	if record, waiting := p.HotKey(); waiting > 0 && p.route.Order == ByKey {
		note.HotKey = &wire.HotKey{Key: string(record.Key), Waiting: waiting}
	}
	if c.config.PrivateNotes {
		redact(&note)
	}

	before := p.ownership.saved
	summary := savedNote{offset: note.Offset, done: note.DoneCount, pause: pause.Reason, at: before.at, written: true}
	if note.Blocked != nil {
		summary.blocked = *note.Blocked
	}
	due := summary != before || now-before.at >= noteRefresh
	summary.at = now
	return draft{note: note, epoch: p.ownership.epochs.before(note.Offset), partition: p, ownership: p.ownership, summary: summary, due: due}
}

func redact(note *wire.Note) {
	if note.Blocked != nil {
		note.Blocked.Error = ""
	}
	if note.Pause != nil {
		note.Pause.Error = ""
	}
	if note.HotKey != nil {
		note.HotKey.Key = ""
	}
}
