package lag

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// PartitionSet picks whole topics, or some of their partitions. The zero value picks none.
type PartitionSet []PartitionRange

// PartitionRange is a run of partitions in each topic that matches a pattern.
type PartitionRange struct {
	topics      Selector
	first, last int32
}

// PartitionRangeForms says what ParsePartitionRange takes.
const PartitionRangeForms = "a topic (audit), a partition (orders/2) or a range of them (orders/2-3, orders/2-), with * and ? as the only wildcards"

var partitionRangeForm = regexp.MustCompile(`^([\w.*?-]{1,249})(?:/(\d{1,9})(-(\d{0,9}))?)?$`)

// ParsePartitionRange reads one of PartitionRangeForms.
func ParsePartitionRange(text string) (PartitionRange, error) {
	match := partitionRangeForm.FindStringSubmatch(text)
	if match == nil {
		return PartitionRange{}, errors.New("give " + PartitionRangeForms)
	}
	topic, first, dashAndLast, last := match[1], match[2], match[3], match[4]
	r := PartitionRange{topics: Select(topic), first: numberOr(first, 0), last: numberOr(last, math.MaxInt32)}
	if first != "" && dashAndLast == "" {
		r.last = r.first
	}
	if r.first > r.last {
		return PartitionRange{}, errors.New("give the lower partition first, as in orders/2-3")
	}
	return r, nil
}

func numberOr(digits string, otherwise int32) int32 {
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return otherwise
	}
	return int32(number)
}

// Has reports whether the partition is picked.
func (s PartitionSet) Has(topic string, partition int32) bool {
	return slices.ContainsFunc(s, func(r PartitionRange) bool {
		return r.first <= partition && partition <= r.last && r.topics.Matches(topic)
	})
}
