package history

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// A block is a run of one group's points, each stored as its difference from the one before.

var errDamaged = errors.New("damaged block")

// A point's flags.
const (
	flagBroken = 1 << iota
	flagPartitions
	flagsEnd
)

// What a stored stat begins with. From tokenValue up, the token is the value.
const (
	tokenUnknown = iota
	tokenPartial
	tokenValue
)

func zigzag(n int64) uint64   { return uint64(n<<1) ^ uint64(n>>63) }
func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// seal appends a checksum, since SQLite has none and a flipped bit must not pass for a measurement.
func seal(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// cursor reads sealed data. After a fault it is bad, and gives zeros.
type cursor struct {
	data []byte
	bad  bool
}

func unseal(sealed []byte) cursor {
	end := len(sealed) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return cursor{bad: true}
	}
	return cursor{data: sealed[:end]}
}

func (c *cursor) require(ok bool) {
	if !ok {
		*c = cursor{bad: true}
	}
}

func (c *cursor) uvarint() uint64 {
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.require(false)
		return 0
	}
	c.data = c.data[size:]
	return value
}

func (c *cursor) atMost(limit int64) int64 {
	value := c.uvarint()
	if value > uint64(limit) {
		c.require(false)
		return 0
	}
	return int64(value)
}

// encoder builds a block. The zero value is empty.
type encoder struct {
	data       []byte
	first      int64
	partitions []diagnose.Partition
	values     []int64 // the last known in each column
}

func (e *encoder) put(numbers ...uint64) {
	for _, n := range numbers {
		e.data = binary.AppendUvarint(e.data, n)
	}
}

func (e *encoder) add(p *point) {
	var flags uint64
	if p.broken {
		flags |= flagBroken
	}
	if e.values == nil || !slices.Equal(e.partitions, p.partitions) {
		flags |= flagPartitions
	}
	e.put(flags, zigzag(p.first-e.first), uint64(p.last-p.first), uint64(p.interval), uint64(p.sweeps))
	e.first = p.first
	if flags&flagPartitions != 0 {
		e.putPartitions(p.partitions)
	}
	for i, s := range p.stats {
		if s.known == 0 {
			e.put(tokenUnknown)
			continue
		}
		if s.known != p.sweeps {
			e.put(tokenPartial, uint64(s.known))
		}
		value := int64(math.Round(s.value))
		e.put(tokenValue + zigzag(value-e.values[i]))
		e.values[i] = value
	}
}

func (e *encoder) putPartitions(partitions []diagnose.Partition) {
	e.partitions, e.values = partitions, make([]int64, statCount(len(partitions)))
	e.put(uint64(len(partitions)))
	topic := ""
	for _, partition := range partitions {
		if partition.Topic == topic {
			e.put(0)
		} else {
			topic = partition.Topic
			e.put(uint64(len(topic)) + 1)
			e.data = append(e.data, topic...)
		}
		e.put(uint64(uint32(partition.Number)))
	}
}

// decode calls visit with each point of a block. The point is reused.
func decode(block []byte, visit func(*point)) error {
	c := unseal(block)
	var p point
	var values []int64
	for len(c.data) > 0 {
		flags := c.atMost(flagsEnd - 1)
		p.broken = flags&flagBroken != 0
		p.first += unzigzag(c.uvarint())
		p.last = p.first + c.atMost(endOfTime)
		p.interval, p.sweeps = c.atMost(endOfTime), c.atMost(endOfTime)
		if flags&flagPartitions != 0 {
			p.partitions = c.partitions()
			p.stats, values = make([]stat, statCount(len(p.partitions))), make([]int64, statCount(len(p.partitions)))
		}
		c.require(values != nil && p.sweeps > 0 && p.first >= 0 && p.first <= endOfTime)
		for i := range p.stats {
			p.stats[i] = c.stat(&values[i], p.sweeps)
		}
		if !c.bad {
			visit(&p)
		}
	}
	if c.bad {
		return errDamaged
	}
	return nil
}

func (c *cursor) stat(value *int64, known int64) stat {
	token := c.uvarint()
	switch token {
	case tokenUnknown:
		return stat{}
	case tokenPartial:
		known, token = c.atMost(known), c.uvarint()
	}
	*value += unzigzag(token - tokenValue)
	c.require(token >= tokenValue && known > 0 && *value >= -maxValue && *value <= maxValue)
	return stat{value: float64(*value), known: known}
}

func (c *cursor) partitions() []diagnose.Partition {
	partitions := make([]diagnose.Partition, c.atMost(int64(len(c.data)/partitionColumns)))
	topic := ""
	for i := range partitions {
		if size := c.atMost(int64(len(c.data))) - 1; size >= 0 {
			if c.require(size <= int64(len(c.data))); !c.bad {
				topic, c.data = string(c.data[:size]), c.data[size:]
			}
		}
		partitions[i] = diagnose.Partition{Topic: topic, Number: int32(c.atMost(math.MaxUint32))}
		c.require(i == 0 || comparePartitions(partitions[i-1], partitions[i]) < 0)
	}
	return partitions
}
