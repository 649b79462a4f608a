package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Window is the recent past of one group. The zero value is empty. One goroutine may use it at a time.
type Window struct {
	group              *lag.Group
	time               time.Time
	first, before, now float64 // sweeps
	reach              float64 // how far back samples are kept

	tracks  map[Partition]*track
	current []*track             // those of group.Partitions that are not abandoned, in order
	sizes   map[string]topicSize // by topic
	roster  roster
	outline []point
	letters map[string]*letterCount // by dead-letter topic

	lastCommit      time.Time
	hadMembers      bool
	memberlessSince time.Time // zero while the group has members
	deploys         []*deploy
	versions        map[string]float64 // of the application, and when each was last in a note
}

// point is the whole group at one sweep.
type point struct {
	at       float64
	lag      float64 // the peak since the point before
	complete bool
	members  int
}

// Observe adds the group as a detailed sweep saw it, and returns the events that are new or have changed.
// It keeps the group until the next call, and does not change it.
func (w *Window) Observe(now time.Time, g *lag.Group) []Event {
	if seconds(now) <= w.now { // the clock was set back, so no difference in time can be trusted
		*w = *Resume(w.Memory())
	}
	if w.tracks == nil {
		w.tracks, w.sizes, w.first = map[Partition]*track{}, map[string]topicSize{}, seconds(now)
	}
	w.group, w.time, w.before, w.now = g, now, w.now, seconds(now)
	w.reach = min(remembered+w.behindFor(), farthestReach)

	events := w.roster.observe(w)
	w.hadMembers = w.hadMembers || w.roster.everJoined
	w.observeEmptiness()
	w.observePartitions()
	w.observeDeadLetters()
	w.outline = thin(w.outline, w.now, w.reach, func(p *point) float64 { return p.at }, func(into, dropped *point) { into.lag = max(into.lag, dropped.lag) })
	w.outline = append(w.outline, point{at: w.now, lag: valueOr(g.LagSeconds, 0), complete: g.Complete, members: valueOr(g.Members, 0)})
	return slices.Concat(events, w.resetEvents(), w.growthEvents(), w.deployEvents())
}

func (w *Window) observePartitions() {
	w.current = w.current[:0]
	listed := make([]*lag.Partition, 0, len(w.group.Partitions))
	for p := range w.partitions {
		id := Partition{p.Topic, p.Partition}
		t := w.tracks[id]
		if t == nil || t.replacedBy(p) {
			t = newTrack(id, detailOf(p).TopicID, w.now)
			w.tracks[id] = t
		}
		if t.seenAt, t.advance = w.now, 0; t.commit >= 0 && p.Committed != nil {
			t.advance = *p.Committed - t.commit
		}
		w.current, listed = append(w.current, t), append(listed, p)
	}
	for i, p := range listed {
		// With the commits unreadable, no commit is no news.
		t := w.current[i]
		if p.End != nil && p.Start != nil && (p.Committed != nil || t.commit < 0 || w.group.Reason == "") && t.observe(w, p) {
			w.lastCommit = w.time
		}
	}
	for i, p := range listed {
		if p.NeverRead && valueOr(p.LagOffsets, 0) > 0 && w.lastCommit.Equal(w.time) {
			w.current[i].passedOver++
		}
	}
	if w.group.Detail != nil {
		for i, p := range listed {
			w.current[i].observeOwner(w.now, p)
		}
	}
	if len(w.tracks) > len(w.current) {
		maps.DeleteFunc(w.tracks, func(_ Partition, t *track) bool { return w.now-t.seenAt > newsFor })
	}
}

// missed reports whether sweeps have failed, or been held up, since a partition's last sample.
func (w *Window) missed(t *track) bool {
	last, n := t.samples.last().at, len(t.samples)
	return last < w.before || n > 1 && w.now-last > 2*(last-t.samples[n-2].at)+grace
}

// behindFor is how long the oldest backlog has lasted.
func (w *Window) behindFor() (longest float64) {
	for _, t := range w.current {
		if t.behindSince != 0 {
			longest = max(longest, w.now-t.behindSince)
		}
	}
	return longest
}

// partitions yields those that count toward the group's lag.
func (w *Window) partitions(yield func(*lag.Partition) bool) {
	for i := range w.group.Partitions {
		if p := &w.group.Partitions[i]; !p.Abandoned && !yield(p) {
			return
		}
	}
}

// topicSize is the most partitions that a topic was seen to have. Brokers learn of new ones at different times.
type topicSize struct {
	topicID    string
	partitions int
	seenAt     float64
}

func (w *Window) growthEvents() (events []Event) {
	for p := range w.partitions {
		detail := detailOf(p)
		size, known := w.sizes[p.Topic]
		if detail.TopicSize == 0 || size.seenAt == w.now {
			continue
		}
		if !known || size.topicID != detail.TopicID {
			size = topicSize{topicID: detail.TopicID, partitions: detail.TopicSize}
		}
		if detail.TopicSize > size.partitions {
			text := fmt.Sprintf("%s grew from %d to %d partitions.", p.Topic, size.partitions, detail.TopicSize)
			events = append(events, w.event(PartitionsAdded, p.Topic, text))
			size.partitions = detail.TopicSize
		}
		size.seenAt = w.now
		w.sizes[p.Topic] = size
	}
	maps.DeleteFunc(w.sizes, func(_ string, size topicSize) bool { return w.now-size.seenAt > newsFor })
	return events
}

func (w *Window) event(kind EventKind, subject, text string) Event {
	return Event{Group: w.group.Name, Kind: kind, Time: w.time, Subject: subject, Text: text}
}

// lagBefore is the group's lag at the sweep before the one being observed.
func (w *Window) lagBefore() float64 {
	if len(w.outline) == 0 {
		return 0
	}
	return w.outline[len(w.outline)-1].lag
}

// peakLag reports false if no sweep fell in the span.
func (w *Window) peakLag(from, to float64) (peak float64, seen bool) {
	for _, p := range w.outline {
		if from <= p.at && p.at <= to {
			peak, seen = max(peak, p.lag), true
		}
	}
	return peak, seen
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
