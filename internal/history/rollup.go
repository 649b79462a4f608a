package history

import (
	"maps"
	"slices"
)

// tiers say how wide a chunk's points are once it has reached an age. Width 0 keeps every sweep.
var tiers = []struct{ width, age int64 }{{0, 0}, {minute, 24 * hour}, {10 * minute, 7 * 24 * hour}}

// unfolded joins the samples of one cluster between two times. CROSS JOIN makes SQLite seek in each sweep, not scan.
const unfolded = `sweeps CROSS JOIN samples ON sweep = id
	WHERE cluster = ? AND time BETWEEN ? AND ? AND id >= (SELECT min(sweep) FROM samples)`

// The driver turns an empty blob, which only damage can leave, into a null.
const insertChunk = "INSERT INTO chunks (group_id, width, hour, block) VALUES (?, ?, ?, ifnull(?, x''))"

// fold moves some groups' samples of one past hour into a chunk for each group.
func fold(before int64) step {
	return func(t *txn) (bool, error) {
		var sweep, start int64
		var cluster string
		if err := t.one(`SELECT id, cluster, time FROM sweeps WHERE id >= (SELECT min(sweep) FROM samples) AND time < ?
			AND EXISTS (SELECT 1 FROM samples WHERE sweep = id) ORDER BY id LIMIT 1`,
			[]any{before}, &sweep, &cluster, &start); err != nil || sweep == 0 {
			return false, err
		}
		start = start / hour * hour
		const sweeps = " FROM sweeps WHERE cluster = ? AND time BETWEEN ? AND ?"
		var count int64
		if err := t.one("SELECT count(*)"+sweeps, []any{cluster, start, start + hour - 1}, &count); err != nil {
			return false, err
		}
		lastGroup, err := t.groupsThatFit(sweep, stepBytes/max(count, 1))
		if err != nil {
			return false, err
		}

		batch := []any{cluster, start, start + hour - 1, lastGroup}
		chunks := map[int64]*encoder{}
		var group int64
		var block []byte
		if err := t.each("SELECT group_id, block FROM "+unfolded+" AND group_id <= ? ORDER BY time", batch, []any{&group, &block}, func() error {
			if chunks[group] == nil {
				chunks[group] = &encoder{}
			}
			if decode(block, chunks[group].add) != nil {
				return t.exec(insertChunk, group, 0, start, block) // kept, for queries to report
			}
			return nil
		}); err != nil {
			return false, err
		}
		for _, group := range slices.Sorted(maps.Keys(chunks)) {
			if err := t.exec(insertChunk, group, 0, start, seal(chunks[group].data)); err != nil {
				return false, err
			}
		}
		return t.change("DELETE FROM samples WHERE sweep IN (SELECT id"+sweeps+") AND group_id <= ?", batch...)
	}
}

// groupsThatFit returns the id up to which a sweep's samples fill a budget. Neighbours share pages, so they are taken together.
func (t *txn) groupsThatFit(sweep, budget int64) (last int64, err error) {
	var group, size int64
	err = t.each("SELECT group_id, length(block) FROM samples WHERE sweep = ? ORDER BY group_id LIMIT ?",
		[]any{sweep, stepRows}, []any{&group, &size}, func() error {
			if budget -= size; budget >= 0 || last == 0 {
				last = group
			}
			return nil
		})
	return last, err
}

// rollUp rewrites some chunks that ended before a time with wider points.
func rollUp(from, to, before int64) step {
	return func(t *txn) (bool, error) {
		due, err := t.ids("SELECT id FROM chunks WHERE width = ? AND hour <= ? ORDER BY hour LIMIT ?", from, before-hour, stepChunks)
		if err != nil {
			return false, err
		}
		budget := stepBytes
		for _, id := range due {
			var group, start int64
			var block []byte
			// A new row, since one that shrank in place would leave its page half empty.
			if err := t.one("DELETE FROM chunks WHERE id = ? RETURNING group_id, hour, block", []any{id}, &group, &start, &block); err != nil {
				return false, err
			}
			if err := t.exec(insertChunk, group, to, start, widen(block, to)); err != nil {
				return false, err
			}
			if budget -= len(block); budget <= 0 {
				break
			}
		}
		return len(due) > 0, nil
	}
}

// widen merges a block's points into one for each multiple of the width. It returns a damaged block as it is.
func widen(block []byte, width int64) []byte {
	var e encoder
	var merged point
	flush := func() {
		if merged.sweeps > 0 {
			e.add(&merged)
			merged.sweeps = 0
		}
	}
	if decode(block, func(p *point) {
		if p.first/width != merged.first/width {
			flush()
		}
		merged.merge(p)
	}) != nil {
		return block
	}
	flush()
	return seal(e.data)
}
