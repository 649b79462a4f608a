package keepup

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// boundsTimeout keeps one partition with no leader from holding up the others' start.
const boundsTimeout = 3 * time.Second

// resumePoint is where an ownership begins.
type resumePoint struct {
	start  int64      // negative if the partition's leader did not answer,
	lookUp kgo.Offset // and the client must then find this
	done   []wire.Range
	epochs leaderEpochs
	loss   *LossEvent

	// unchecked is set for a commit with no epoch whose leader did not answer. Were it past the
	// log's end, a fetch would send the client back to the log's start, so the partition waits.
	unchecked bool

	firstPartitions int32 // as in wire.Note
}

// logFacts is what Kafka says about newly assigned partitions. One whose leader did not answer is missing from the offsets.
type logFacts struct {
	starts, ends map[TopicPartition]int64
	atStartTime  map[TopicPartition]int64
	// adrift holds the partitions whose commit is past the end of the log, with no epoch to tell where the log was cut.
	adrift map[TopicPartition]bool
	// firstPartitions says, by topic, to how many partitions Config.StartAt applies. The rest were added later.
	firstPartitions map[string]int32
}

// resumePoints decides where newly assigned partitions begin.
func (c *Consumer) resumePoints(ctx context.Context, commits map[TopicPartition]commitRecord) (map[TopicPartition]resumePoint, error) {
	facts, err := c.learnFacts(ctx, commits)
	if err != nil {
		return nil, err
	}
	points := map[TopicPartition]resumePoint{}
	for name, commit := range commits {
		if commit.Offset < 0 {
			points[name] = facts.withNoCommit(name, &c.config)
		} else {
			points[name] = facts.fromCommit(name, commit, c.routes[name.Topic].Handler.transform)
		}
	}
	return points, nil
}

func (c *Consumer) learnFacts(ctx context.Context, commits map[TopicPartition]commitRecord) (*logFacts, error) {
	facts := &logFacts{}
	facts.starts, facts.ends = listBounds(ctx, c.client, commits)

	uncommitted := map[TopicPartition]bool{}
	pastStable := map[TopicPartition]commitRecord{}
	for name, commit := range commits {
		if commit.Offset < 0 {
			uncommitted[name] = true
		} else if end, known := facts.ends[name]; known && commit.Offset > end {
			pastStable[name] = commit
		}
	}
	facts.findAdrift(ctx, c.client, pastStable)

	if len(uncommitted) > 0 && (c.config.StartAt == Latest || !c.config.StartTime.IsZero()) {
		all, err := c.groupCommits(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the group's commits: %w", err)
		}
		facts.firstPartitions = c.countFirstPartitions(all)
	}
	if !c.config.StartTime.IsZero() {
		// The ends were read first. If no record is late enough now, then none before those ends is.
		bounded, cancel := context.WithTimeout(ctx, boundsTimeout)
		defer cancel()
		facts.atStartTime = listOffsets(bounded, c.client, uncommitted, firstAfter(c.config.startMillis()))
	}
	return facts, ctx.Err()
}

func listBounds[T any](ctx context.Context, client *kgo.Client, partitions map[TopicPartition]T) (starts, ends map[TopicPartition]int64) {
	ctx, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	endsSoon := make(chan map[TopicPartition]int64, 1)
	go func() { endsSoon <- listOffsets(ctx, client, partitions, lastStable) }()
	starts = listOffsets(ctx, client, partitions, logStart)
	return starts, <-endsSoon
}

// findAdrift passes over a commit inside an open transaction, and one whose epoch lets the client find the cut.
func (f *logFacts) findAdrift(ctx context.Context, client *kgo.Client, pastStable map[TopicPartition]commitRecord) {
	ctx, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	watermarks := listOffsets(ctx, client, pastStable, highWatermark)
	pastEnd := map[TopicPartition]commitRecord{}
	for name, commit := range pastStable {
		watermark, answered := watermarks[name]
		if answered && commit.Offset > watermark {
			pastEnd[name] = commit
		} else if !answered && commit.LeaderEpoch < 0 {
			delete(f.ends, name) // half an answer is none, so the partition waits and asks again
		}
	}
	f.adrift = unknownEpochs(ctx, client, pastEnd)
}

// countFirstPartitions counts all the partitions of a topic with no commit, and none of a topic that has one.
// But the members of a new group do not commit at the same moment, so the first passes its count on in its notes.
func (c *Consumer) countFirstPartitions(all map[TopicPartition]commitRecord) map[string]int32 {
	counts := map[string]int32{}
	for name, commit := range all {
		counts[name.Topic] = max(counts[name.Topic], noteOf(commit).FirstPartitions)
	}
	for topic, r := range c.routes {
		if _, committed := counts[topic]; !committed {
			counts[topic] = r.partitionsAtStart
		}
	}
	return counts
}

// noteOf returns an empty note for a commit that has none.
func noteOf(commit commitRecord) *wire.Note {
	if commit.Metadata != nil {
		if note := wire.DecodeNote(*commit.Metadata, commit.Offset); note != nil {
			return note
		}
	}
	return &wire.Note{}
}

func (c *Config) startMillis() int64 { return max(0, c.StartTime.UnixMilli()) }

func (f *logFacts) withNoCommit(name TopicPartition, config *Config) resumePoint {
	point := resumePoint{firstPartitions: f.firstPartitions[name.Topic]}
	var known bool
	switch {
	case name.Partition >= point.firstPartitions:
		point.lookUp = kgo.NewOffset().AtStart()
		point.start, known = f.starts[name]
	case config.StartAt == Latest:
		point.lookUp = kgo.NewOffset().AtEnd()
		point.start, known = f.ends[name]
	default:
		point.lookUp = kgo.NewOffset().AfterMilli(config.startMillis())
		point.start, known = f.atStartTime[name]
		if point.start < 0 {
			point.start, known = f.ends[name]
		}
	}
	if !known {
		point.start = -1
	}
	point.epochs = epochsFrom(point.start, noEpoch, nil)
	return point
}

func (f *logFacts) fromCommit(name TopicPartition, commit commitRecord, transform bool) resumePoint {
	note := noteOf(commit)
	point := resumePoint{start: commit.Offset, firstPartitions: note.FirstPartitions}
	end, endKnown := f.ends[name]
	point.unchecked = !endKnown && commit.LeaderEpoch < 0
	if f.adrift[name] {
		point.start = end
		point.epochs = epochsFrom(end, noEpoch, nil)
		point.loss = &LossEvent{TopicPartition: name, From: end, To: commit.Offset, Truncated: true, DivergenceUnknown: true}
		return point
	}

	if transform { // a plain handler wrote no output for what it did out of order
		note = &wire.Note{}
	}
	point.done = note.Done
	point.epochs = epochsFrom(commit.Offset, commit.LeaderEpoch, note.Epochs)
	if doneTo := note.DoneTo(); endKnown && doneTo > end {
		// The log has been cut, and other records will take these offsets. Only epochs can vouch for those below its end.
		point.epochs.cut(end)
		point.done = wire.RangesBelow(note.Done, point.epochs.end())
		if end >= commit.Offset { // or else the client reports it, from where the log was cut
			point.loss = &LossEvent{TopicPartition: name, From: end, To: doneTo, Truncated: true}
		}
	}
	if start, known := f.starts[name]; known && commit.Offset < start {
		point.start = start
		point.loss = &LossEvent{TopicPartition: name, From: commit.Offset, To: start}
	}
	return point
}
