package keys

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

const listedKeys = 10

// Report is how a topic's present key spreads its traffic.
type Report struct {
	Topic  string   `json:"topic"`
	Sample Coverage `json:"sample"`
	Balance
	Partitions []Partition `json:"partitions"`
	TopKeys    []Key       `json:"top_keys"`

	Partitioner placement.Partitioner `json:"partitioner"`
	// PartitionerFit is the share of keys that each partitioner would put where they were seen.
	PartitionerFit map[placement.Partitioner]float64 `json:"partitioner_fit"`
	// SplitKeys counts those seen in several partitions, whose order is broken already. SplitExamples has the heaviest.
	SplitKeys     int      `json:"split_keys"`
	SplitExamples []Key    `json:"split_examples"`
	Warnings      []string `json:"warnings"`
}

// Partition is one partition's traffic in the window, estimated unless the sample is exact. It is nil if it was not read.
type Partition struct {
	Partition int32    `json:"partition"`
	Records   *int64   `json:"records"`
	Bytes     *int64   `json:"bytes"`
	Share     *float64 `json:"share"`
}

// Key is one key's traffic.
type Key struct {
	// Key is clipped, and is hex where the key is not text.
	Key   string  `json:"key"`
	Share float64 `json:"share"`
	// Error bounds the share on both sides, 19 times in 20.
	Error      *float64 `json:"share_error"`
	Partitions []int32  `json:"partitions"`
}

// PartitionsText lists the first few of the key's partitions.
func (k Key) PartitionsText() string {
	const most = 8
	text := strings.Trim(fmt.Sprint(k.Partitions[:min(len(k.Partitions), most)]), "[]")
	if len(k.Partitions) > most {
		text += " and " + show.Number(len(k.Partitions)-most) + " more"
	}
	return text
}

// Analyse reports on the key that the records have.
func (s *Sample) Analyse() *Report {
	present := s.present()
	r := &Report{
		Topic: s.Topic, Sample: s.Coverage, Balance: present.balance(), Partitions: s.traffic(present),
		TopKeys: []Key{}, SplitExamples: []Key{}, Warnings: []string{},
	}
	var splitShare float64
	for _, k := range present.keys {
		if len(r.TopKeys) < listedKeys {
			r.TopKeys = append(r.TopKeys, s.describe(k))
		}
		if len(k.others) > 0 && k.key != "" { // librdkafka takes the empty key for none
			if r.SplitKeys, splitShare = r.SplitKeys+1, splitShare+k.share; len(r.SplitExamples) < listedKeys {
				r.SplitExamples = append(r.SplitExamples, s.describe(k))
			}
		}
	}
	found := s.findPartitioner()
	r.Partitioner, r.PartitionerFit = found.certain, found.fit
	if r.SplitKeys > 0 {
		example := r.SplitExamples[0]
		r.Warnings = append(r.Warnings, fmt.Sprintf("Order is broken already for %s in several partitions, %s of the records. %q is in [%s]. %s",
			show.Count(r.SplitKeys, "key"), show.Percent(splitShare), example.Key, example.PartitionsText(), found.whySplit(len(s.Partitions))))
	}
	if len(s.Unread) > 0 {
		r.Verdict, r.Summary = Unknown, fmt.Sprintf("The balance is unknown: %s could not be read (%s).", show.Count(len(s.Unread), "partition"), s.Reason)
	}
	if s.UnreadableBatches > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The sample leaves out what cannot be read, in %s. The first is in %v.",
			show.Count(s.UnreadableBatches, "place"), s.FirstUnreadable))
	}
	if s.Sparse() {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Only %s of the offsets hold a record. Compaction hides how often a key was written, and aborted records are left out.",
			show.Percent(float64(s.WindowRecords)/float64(s.Offsets))))
	}
	r.warnOfBytes()
	return r
}

func (s *Sample) describe(k *keyShare) Key {
	return Key{
		Key: show.Key(k.key), Share: round(k.share), Partitions: slices.Sorted(slices.Values(append([]int32{k.partition}, k.others...))),
		Error: s.errorOf(func(i int) bool { return s.Records[i].Key != nil && string(s.Records[i].Key) == k.key }),
	}
}

func (s *Sample) traffic(present *spread) []Partition {
	records, bytes := make([]float64, len(s.Partitions)), make([]float64, len(s.Partitions))
	for i := range s.Records {
		r := &s.Records[i]
		records[r.Partition] += s.weight(r)
		bytes[r.Partition] += s.weight(r) * float64(r.Bytes)
	}
	all := make([]Partition, len(s.Partitions))
	for i := range all {
		if all[i].Partition = int32(i); !slices.Contains(s.Unread, int32(i)) {
			all[i].Records, all[i].Bytes, all[i].Share = new(int64(math.Round(records[i]))), new(int64(math.Round(bytes[i]))), new(round(present.partitions[i]))
		}
	}
	return all
}

// warnOfBytes catches large records under one key, which an even count hides.
func (r *Report) warnOfBytes() {
	if r.Verdict != Even {
		return
	}
	var total, most int64
	var heaviest int32
	for _, p := range r.Partitions {
		if total += *p.Bytes; *p.Bytes > most {
			most, heaviest = *p.Bytes, p.Partition
		}
	}
	if float64(most)*float64(len(r.Partitions)) > 2*float64(total) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The records are even, but partition %d has %s of the bytes.", heaviest, show.Percent(float64(most)/float64(total))))
	}
}
