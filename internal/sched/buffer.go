package sched

// Add buffers fetched records, which lie in order from Fetched up to next; other offsets there need no work.
// It keeps the slice. When the records do not all fit it keeps the first few and
// returns false, and the rest must be fetched again from Fetched.
//
// Stamps never fall; Detach tells old records by them.
func (p *Partition[R]) Add(entries []Entry[R], next, stamp int64) (whole bool) {
	var bytes int64
	for i := range entries {
		bytes += entries[i].Size
	}
	whole, p.refused = true, 0
	if room := p.room(bytes); bytes > room {
		kept := 0
		// An empty partition takes one record of any size, or it could never move.
		for bytes = 0; kept < len(entries) && (bytes+entries[kept].Size <= room || kept+p.records == 0); kept++ {
			bytes += entries[kept].Size
		}
		if whole = kept == len(entries); !whole {
			p.refused = entries[kept].Size
			next, entries = entries[kept].Offset, append([]Entry[R](nil), entries[:kept]...)
		}
	}
	if len(entries) > 0 {
		p.backlog = append(p.backlog, chunk[R]{entries, stamp})
		p.account(len(entries), bytes)
		p.route.enterLine(p)
	}
	p.fetched = next
	return whole
}

func (p *Partition[R]) account(records int, bytes int64) {
	p.records += records
	p.bytes += bytes
	p.route.scheduler.bytes += bytes
}

func (s *Scheduler[R]) byteShare() int64 { return s.limits.Bytes / 2 / int64(max(1, s.owned)) }

// room is what is left of the partition's share and of the half that all may use.
func (p *Partition[R]) room(wanted int64) int64 {
	s := p.route.scheduler
	common := s.limits.Bytes / 2
	if s.bytes+wanted <= common {
		return wanted
	}
	share := s.byteShare()
	for _, other := range s.partitions {
		common -= max(0, other.bytes-share)
	}
	return max(0, share-p.bytes) + max(0, common)
}

// Full reports whether the partition should not be fetched: it holds its
// share, or it cut a fetch short and would take too little of another.
func (p *Partition[R]) Full() bool {
	if p.holds(1) {
		return true
	}
	if p.refused == 0 || p.records == 0 {
		return false
	}
	worthwhile := max(p.refused, p.route.scheduler.byteShare()/4)
	return p.room(worthwhile) < worthwhile
}

// Hungry reports whether the partition is worth a poll: it holds less than half its share, or has room and nothing new to start.
func (p *Partition[R]) Hungry() bool {
	return p.owned && !p.draining && (!p.holds(2) || len(p.backlog) == 0) && !p.Full()
}

func (p *Partition[R]) holds(sharePart int64) bool {
	s := p.route.scheduler
	scale := sharePart * int64(s.owned)
	return p.records > 0 && (int64(p.records)*scale >= int64(s.limits.Records) || p.bytes*scale >= s.limits.Bytes/2)
}

// Buffered returns the partition's unfinished records and kept outputs, and their size.
func (p *Partition[R]) Buffered() (records int, bytes int64) { return p.records, p.bytes }

// detached is the stamp of a record that has been copied.
const detached = -1

// Detach replaces each record stamped before a time with a copy, once. A fetched
// record shares memory with its whole response, which one straggler would otherwise keep alive.
func (s *Scheduler[R]) Detach(before int64, clone func(R) R) {
	for _, p := range s.partitions {
		for t := p.oldest; t != nil && t.stamp < before; t = t.later {
			if t.stamp != detached && t.state != running { // a call may be reading it
				t.Replace(clone(t.Record))
			}
		}
		for i := range p.backlog {
			if c := &p.backlog[i]; c.stamp < before && c.stamp != detached {
				for j := range c.entries {
					c.entries[j].Record = clone(c.entries[j].Record)
				}
				c.stamp = detached
			}
		}
	}
}
