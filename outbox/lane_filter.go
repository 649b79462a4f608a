package outbox

import "hash/crc32"

// laneFilter is a set of lanes in fixed memory. It may have lanes that were never added, and a nil one has all.
type laneFilter struct {
	buckets [1 << 16]bool
	used    bool
}

func bucketOf(lane string) uint16 { return uint16(crc32.ChecksumIEEE([]byte(lane))) }

func (f *laneFilter) add(lane string) {
	if f != nil {
		f.buckets[bucketOf(lane)], f.used = true, true
	}
}

func (f *laneFilter) mayHave(lane string) bool { return f == nil || f.buckets[bucketOf(lane)] }

func (f *laneFilter) isEmpty() bool { return f != nil && !f.used }
