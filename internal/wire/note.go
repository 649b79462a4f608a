// Package wire is all that the consumer library and the monitor share: the
// note in a commit's metadata, and the headers of dead and replayed records.
//
// These are stored formats. docs/formats.md describes them, and testdata holds
// fixtures that every later version must read.
package wire

import "time"

// MaxNoteSize is the broker's default limit on commit metadata.
const MaxNoteSize = 4096

// Range is the offsets from From up to, and not including, To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// RangesBelow returns the parts of ranges that are below an offset.
func RangesBelow(ranges []Range, offset int64) (below []Range) {
	for _, r := range ranges {
		if r.From < offset {
			below = append(below, Range{r.From, min(r.To, offset)})
		}
	}
	return below
}

// EpochSpan says in which leader epoch some offsets were read: those from the end of the span before it, up to To.
type EpochSpan struct {
	Epoch int32 // -1 if it is not known
	To    int64
}

// Note is what the library knows about a partition at one commit.
type Note struct {
	WrittenAt time.Time `json:"written_at"`
	Offset    int64     `json:"offset"` // the commit that it belongs to; with any other it means nothing

	// Done holds offsets above the commit that need no more work, in order and apart.
	// An encoded note may lack the highest; DoneCount counts them all.
	Done      []Range `json:"done,omitempty"`
	DoneCount int64   `json:"done_count"`
	// Epochs follow on from Offset. A record of another epoch was written after a truncation, and is not done.
	// They may end before Done does, and nothing then checks the rest.
	Epochs []EpochSpan `json:"-"`

	// FirstPartitions is how many partitions the topic had when the group began it at its end or at a time. It is otherwise 0.
	FirstPartitions int32 `json:"-"`

	Blocked *Blocked `json:"blocked,omitempty"`
	HotKey  *HotKey  `json:"hot_key,omitempty"`
	Pause   *Pause   `json:"pause,omitempty"`

	Running     int    `json:"running"` // calls in progress, in the whole process
	Concurrency int    `json:"concurrency"`
	AppVersion  string `json:"app_version,omitempty"`
}

// BlockReason says why a record is not finishing.
type BlockReason string

// The reasons that this version writes.
const (
	Retrying          BlockReason = "retrying"
	Stuck             BlockReason = "stuck" // the call has ignored its time-out
	DeadLetterRefused BlockReason = "dead_letter_refused"
	OutputRefused     BlockReason = "output_refused" // a transform's, or a hand-off
)

// Blocked is the partition's oldest record that is in trouble.
type Blocked struct {
	Reason   BlockReason `json:"reason"`
	Offset   int64       `json:"offset"`
	Attempts int         `json:"attempts"`
	Error    string      `json:"error,omitempty"`
}

// HotKey is a key that holds most of the partition's buffer.
type HotKey struct {
	Key     string `json:"key,omitempty"`
	Waiting int    `json:"waiting"`
}

// PauseReason says why a route is starting no calls.
type PauseReason string

// The reasons that this version writes.
const (
	Manual      PauseReason = "manual"
	Unavailable PauseReason = "unavailable"
	BreakerOpen PauseReason = "breaker_open"
	BadDeploy   PauseReason = "bad_deploy"
)

// Pause is a deliberate stop.
type Pause struct {
	Reason PauseReason `json:"reason"`
	Since  time.Time   `json:"since"`
	Error  string      `json:"error,omitempty"`
}

// DoneTo returns the offset after the last one in Done, or 0 if Done is empty.
func (n *Note) DoneTo() int64 {
	if len(n.Done) == 0 {
		return 0
	}
	return n.Done[len(n.Done)-1].To
}

// Unfinished returns how many offsets from start up to end still need work.
func (n *Note) Unfinished(start, end int64) int64 {
	done := n.DoneCount
	for _, r := range n.Done {
		done -= max(0, min(r.To, start)-r.From) // retention has taken these out of the count already
	}
	return max(0, end-max(start, n.Offset)-done)
}
