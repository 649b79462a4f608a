package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// receiving is over when the topic has been seen quiet, not when it could not be seen.
func (e *exam) receiving(c *letterCount) bool {
	return c.lastAt != 0 && (c.seenAt-c.lastAt <= lettersQuietFor && e.now-c.seenAt <= newsFor || c.Reason != "" && c.seenAt == e.now && e.now-c.lastAt < remembered)
}

// deadLetters goes by what is outstanding or, where that is not known, by what arrives.
func (e *exam) deadLetters() {
	found := where(slices.Collect(maps.Values(e.letters)), func(c *letterCount) bool {
		return c.Outstanding.Count() > 0 && e.now-c.seenAt <= newsFor || !c.Outstanding.Complete() && e.receiving(c)
	})
	if len(found) == 0 {
		e.uncountedLetters()
		return
	}
	slices.SortFunc(found, func(a, b *letterCount) int {
		return cmp.Or(cmp.Compare(b.Outstanding.Count(), a.Outstanding.Count()), cmp.Compare(b.own, a.own), cmp.Compare(b.maybe, a.maybe), cmp.Compare(a.Topic, b.Topic))
	})
	f := Finding{Cause: DeadLetters, Severity: Warning, Confidence: Likely, Evidence: Evidence{"topics": topicsOf(found)}}
	counted := where(found, e.receiving)
	own, maybe := e.describeArrivals(&f, counted)
	held := where(found, func(c *letterCount) bool { return c.Outstanding.Count() > 0 })
	if len(held) > 0 {
		counted = held
		own, maybe = describeOutstanding(&f, held)
	}
	describeTopError(&f, counted)
	describeUnreadable(&f, held)
	if why := found[0].OutstandingReason; len(held) == 0 && why != "" {
		f.Explanation = sentences(f.Explanation, "How many are outstanding is unknown: "+why+".")
	}
	f.Evidence["unattributed"] = maybe
	if own > 0 {
		f.Confidence = Certain
	}
	if maybe > 0 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("No group is known for %s of them, so they may be another's.", show.Number(maybe)))
	}
	f.Advice = fmt.Sprintf("These records have not been handled. Look at them (%s), mend the cause, then replay or discard them.", e.showCommands(counted))
	e.report(nil, f)
}

// showCommands gives a command for each topic, which picks the dead letters that were counted there and no others.
func (e *exam) showCommands(counted []*letterCount) string {
	const most = 5
	commands := each(counted[:min(len(counted), most)], func(c *letterCount) string {
		filter := "--group " + show.ShellWord(e.group.Name)
		if c.mayCountOthers() {
			filter += " --or-no-group"
		}
		return "keepup dlt show " + filter + " " + show.Operand(c.Topic)
	})
	if len(counted) > most {
		commands = append(commands, "and likewise in "+show.Count(len(counted)-most, "more topic"))
	}
	return strings.Join(commands, "; ")
}

// mayCountOthers reports whether the count has, or may come to have, dead letters that name no group.
func (c *letterCount) mayCountOthers() bool {
	if c.Outstanding == nil {
		return c.maybe > 0
	}
	return c.Outstanding.Unattributed > 0 || !c.Outstanding.Complete()
}

// describeTopError quotes the first of the topics that has an error. They are sorted with the fullest first.
func describeTopError(f *Finding, counted []*letterCount) {
	i := slices.IndexFunc(counted, func(c *letterCount) bool { return c.TopError != "" })
	if i < 0 {
		return
	}
	subject := "The commonest error"
	if len(counted) > 1 {
		subject += " in " + counted[i].Topic
	}
	f.Evidence["top_error"] = counted[i].TopError
	f.Explanation = sentences(f.Explanation, fmt.Sprintf("%s is %q.", subject, counted[i].TopError))
}

func describeUnreadable(f *Finding, held []*letterCount) {
	i := slices.IndexFunc(held, func(c *letterCount) bool { return c.Outstanding.UnreadableOffsets != "" })
	if i < 0 {
		return
	}
	f.Explanation = sentences(f.Explanation, fmt.Sprintf("The records at %s of %s cannot be read, as their batch is corrupt or too large, so they can only be discarded.",
		held[i].Outstanding.UnreadableOffsets, held[i].Topic))
}

// uncountedLetters keeps a count that is unknown from passing for none. It pages no one.
func (e *exam) uncountedLetters() {
	uncounted := where(slices.Collect(maps.Values(e.letters)), func(c *letterCount) bool {
		return c.seenAt == e.now && (c.OutstandingReason != "" || c.Outstanding != nil && !c.Outstanding.Complete())
	})
	if len(uncounted) == 0 {
		return
	}
	slices.SortFunc(uncounted, func(a, b *letterCount) int { return cmp.Compare(a.Topic, b.Topic) })
	first := uncounted[0]
	e.report(nil, Finding{
		Cause: DeadLetters, Severity: Info, Confidence: Likely, Evidence: Evidence{"topics": topicsOf(uncounted)},
		Summary:     fmt.Sprintf("Whether dead letters are outstanding in %s is unknown.", list(topicsOf(uncounted))),
		Explanation: fmt.Sprintf("%s is not counted: %s.", first.Topic, cmp.Or(first.OutstandingReason, "some of it has not been read yet")),
		Advice:      fmt.Sprintf("Count them with keepup dlt list %s.", show.Operand(first.Topic)),
	})
}

func topicsOf(counts []*letterCount) []string {
	return each(counts, func(c *letterCount) string { return c.Topic })
}

func (e *exam) describeArrivals(f *Finding, receiving []*letterCount) (own, maybe int64) {
	if len(receiving) == 0 {
		return 0, 0
	}
	for _, c := range receiving {
		own, maybe = own+c.own, maybe+c.maybe
	}
	c := receiving[0]
	f.Summary = fmt.Sprintf("%s reached %s in %s.", show.Count(own+maybe, "dead letter"), list(topicsOf(receiving)), show.Seconds(e.now-c.since))
	f.Explanation = fmt.Sprintf("The last came %s ago.", show.Seconds(e.now-c.lastAt))
	maps.Copy(f.Evidence, Evidence{"arrived_records": own + maybe, "counted_seconds": round(e.now - c.since), "last_seconds_ago": round(e.now - c.lastAt)})
	return own, maybe
}

// describeOutstanding puts its count in front of any arrivals.
func describeOutstanding(f *Finding, held []*letterCount) (own, maybe int64) {
	var oldest *float64
	lead, verb := "", "are"
	for _, c := range held {
		o := c.Outstanding
		if own, maybe = own+o.Own, maybe+o.Unattributed; lag.CompareSeconds(o.OldestSeconds, oldest) > 0 {
			oldest = o.OldestSeconds
		}
		if !o.Complete() {
			lead = "At least "
		}
	}
	if own+maybe == 1 {
		verb = "is"
	}
	f.Explanation = sentences(f.Summary, f.Explanation)
	f.Summary = fmt.Sprintf("%s%s %s outstanding in %s.", lead, show.Count(own+maybe, "dead letter"), verb, list(topicsOf(held)))
	if f.Evidence["outstanding"] = own + maybe; oldest != nil {
		f.Evidence["oldest_seconds"] = round(*oldest)
		f.Explanation = sentences(fmt.Sprintf("The oldest has waited %s.", show.Seconds(*oldest)), f.Explanation)
	}
	return own, maybe
}
