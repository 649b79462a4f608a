package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// lettersQuietFor ends a run of dead letters.
const lettersQuietFor = 5 * minute

// letterCount is one dead-letter topic's latest run of arrivals.
type letterCount struct {
	lag.DeadLetters // as last seen
	seenAt          float64
	since, lastAt   float64
	own, maybe      int64
}

func (w *Window) observeDeadLetters() {
	if w.group.Detail == nil {
		return
	}
	for _, now := range w.group.Detail.DeadLetters {
		c := w.letters[now.Topic]
		if c == nil {
			c = &letterCount{}
			if w.now == w.first {
				c.DeadLetters = now
			}
			if w.letters == nil {
				w.letters = map[string]*letterCount{}
			}
			w.letters[now.Topic] = c
		}
		if own, maybe := max(0, now.Own-c.Own), max(0, now.Unattributed-c.Unattributed); own+maybe > 0 {
			if w.now-c.lastAt > lettersQuietFor {
				c.since, c.own, c.maybe = w.before, 0, 0
			}
			c.lastAt, c.own, c.maybe = w.now, c.own+own, c.maybe+maybe
		}
		c.DeadLetters, c.seenAt = now, w.now
	}
	maps.DeleteFunc(w.letters, func(_ string, c *letterCount) bool { return w.now-c.seenAt > remembered })
}

func (e *exam) deadLetters() {
	// A run is over when the topic has been seen quiet, not when it could not be seen.
	receiving := where(slices.Collect(maps.Values(e.letters)), func(c *letterCount) bool {
		return c.lastAt != 0 && (c.seenAt-c.lastAt <= lettersQuietFor && e.now-c.seenAt <= newsFor || c.Reason != "" && c.seenAt == e.now && e.now-c.lastAt < remembered)
	})
	if len(receiving) == 0 {
		return
	}
	slices.SortFunc(receiving, func(a, b *letterCount) int {
		return cmp.Or(cmp.Compare(b.own, a.own), cmp.Compare(b.maybe, a.maybe), cmp.Compare(a.Topic, b.Topic))
	})
	var own, maybe int64
	for _, c := range receiving {
		own, maybe = own+c.own, maybe+c.maybe
	}
	c, topics := receiving[0], each(receiving, func(c *letterCount) string { return c.Topic })
	f := Finding{
		Cause: DeadLetters, Severity: Warning, Confidence: Likely,
		Summary:  fmt.Sprintf("%s reached %s in %s.", show.Count(own+maybe, "dead letter"), list(topics), show.Seconds(e.now-c.since)),
		Evidence: Evidence{"topics": topics, "count": own + maybe, "unattributed": maybe, "seconds": round(e.now - c.since), "last_seconds_ago": round(e.now - c.lastAt)},
		Advice: fmt.Sprintf("These records have not been handled. Read them with their errors: "+
			"kafka-console-consumer --bootstrap-server BROKER --topic %s --from-beginning --property print.headers=true", show.ShellWord(c.Topic)),
	}
	f.Explanation = fmt.Sprintf("The last came %s ago.", show.Seconds(e.now-c.lastAt))
	if c.TopError != "" {
		f.Evidence["top_error"] = c.TopError
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("The commonest error is %q.", c.TopError))
	}
	if own > 0 {
		f.Confidence = Certain
	}
	if maybe > 0 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("No group is known for %s of them, so they may be another's.", show.Number(maybe)))
	}
	e.report(nil, f)
}
