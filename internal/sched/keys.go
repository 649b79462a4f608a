package sched

import "maps"

// keyTable maps each key that has tasks to the last of them. One entry lies
// outside the map, which is all that a single worker with quick calls needs.
type keyTable[R any] struct {
	key  uint64 // 0 when the entry is free
	last *Task[R]
	rest map[uint64]*Task[R]
}

// swap makes t its key's last task, and returns the one that was.
func (k *keyTable[R]) swap(t *Task[R]) (before *Task[R]) {
	if k.key == t.Key {
		before, k.last = k.last, t
		return before
	}
	if before = k.rest[t.Key]; before == nil && k.key == 0 {
		k.key, k.last = t.Key, t
	} else {
		k.rest[t.Key] = t
	}
	return before
}

func (k *keyTable[R]) delete(key uint64) {
	if k.key == key {
		k.key = 0
	} else {
		delete(k.rest, key)
	}
}

func (k *keyTable[R]) deleteFunc(unwanted func(last *Task[R]) bool) {
	if k.key != 0 && unwanted(k.last) {
		k.key, k.last = 0, nil
	}
	maps.DeleteFunc(k.rest, func(_ uint64, last *Task[R]) bool { return unwanted(last) })
}
