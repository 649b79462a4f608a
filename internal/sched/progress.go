package sched

import "github.com/keepup-kafka/keepup/internal/wire"

// Progress returns a note with the offset to commit and the work done beyond it,
// which agree because they are taken together. The offset is negative until the start is known.
func (p *Partition[R]) Progress() wire.Note {
	frontier := p.frontier()
	note := wire.Note{Offset: p.Watermark(), Blocked: p.Blocked()}
	markDone := func(from, to int64) {
		switch last := len(note.Done) - 1; {
		case from >= to:
			return
		case from == note.Offset:
			note.Offset = to
			return
		case last >= 0 && note.Done[last].To == from:
			note.Done[last].To = to
		default:
			note.Done = append(note.Done, wire.Range{From: from, To: to})
		}
		note.DoneCount += to - from
	}
	for t := p.oldest; t != nil; t = t.later {
		if t.later != nil {
			markDone(t.Offset+1, t.later.Offset)
		} else {
			markDone(t.Offset+1, frontier)
		}
	}
	for _, r := range p.inherited {
		markDone(max(r.From, frontier), r.To)
	}
	return note
}

// Watermark returns the offset below which this ownership has finished every record.
func (p *Partition[R]) Watermark() int64 {
	if p.oldest != nil {
		return p.oldest.Offset
	}
	return p.frontier()
}

// frontier is the first offset that has not been looked at.
func (p *Partition[R]) frontier() int64 {
	if len(p.backlog) > 0 {
		return p.backlog[0].entries[0].Offset
	}
	return p.fetched
}

// Blocked describes the oldest record that is in trouble, if there is one.
func (p *Partition[R]) Blocked() *wire.Blocked {
	for t := p.oldest; t != nil; t = t.later {
		if t.trouble != nil {
			return &wire.Blocked{Reason: t.trouble.reason, Offset: t.Offset, Attempts: t.Attempts, Error: t.trouble.text}
		}
	}
	return nil
}

// minHotKey is the shortest queue that is worth a word.
const minHotKey = 10

// HotKey returns a record of the key that holds over half of the partition's buffer, and that key's count; or 0.
func (p *Partition[R]) HotKey() (record R, waiting int) {
	// A majority survives pairing off each record against one of another key.
	var candidate *Task[R]
	lead := 0
	for t := p.oldest; t != nil; t = t.later {
		switch {
		case lead == 0:
			candidate, lead = t, 1
		case t.Key == candidate.Key:
			lead++
		default:
			lead--
		}
	}
	for t := p.oldest; t != nil; t = t.later {
		if t.Key == candidate.Key && t.Key != 0 {
			waiting++
		}
	}
	if waiting < minHotKey || 2*waiting <= p.records {
		return record, 0
	}
	return candidate.Record, waiting
}
