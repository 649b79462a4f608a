package diagnose

import (
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// staleNoteHeededFor is how long the last word of a member that has gone quiet is still the best guess.
const staleNoteHeededFor = 2 * minute

var pauses = map[wire.PauseReason]struct{ why, advice string }{
	wire.Manual:      {"the application paused it", "Resume it when whatever it was paused for is done."},
	wire.Unavailable: {"its downstream is unavailable", "Fix the downstream. The records are safe in Kafka, and it resumes by itself."},
	wire.BreakerOpen: {"every call is failing", "Fix what the handler calls. It probes with one record at a time, and resumes at the first success."},
	wire.BadDeploy:   {"nearly every record fails to decode", "Roll back the producer or the consumer that changed the format."},
}

func (e *exam) backpressure() {
	paused := e.unexplained(func(p *part) bool {
		note := noteOf(p.Partition)
		return note != nil && note.Pause != nil && p.Owner != nil && e.now-seconds(note.WrittenAt) < staleNoteHeededFor
	})
	if len(paused) == 0 {
		return
	}
	p := paused[0]
	pause := noteOf(p.Partition).Pause
	words, known := pauses[pause.Reason]
	if !known {
		words.why, words.advice = string(pause.Reason), "See the consumer's log."
	}
	alike := where(paused, func(p *part) bool { return noteOf(p.Partition).Pause.Reason == pause.Reason })
	since, backlog := max(0, e.now-seconds(pause.Since)), int64(sum(paused, backlogOf))
	f := Finding{
		Cause: Backpressure, Severity: e.severity(paused), Confidence: Likely,
		Summary:     fmt.Sprintf("The consumer has paused %s for %s: %s.", names(alike), show.Seconds(since), words.why),
		Explanation: sentences(fmt.Sprintf("%s %s waiting.", show.Count(backlog, "offset"), agree(int(backlog), "is", "are")), errorSentence(pause.Error)),
		Evidence: Evidence{
			"reason": string(pause.Reason), "error": pause.Error, "since": pause.Since.UTC().Format(time.RFC3339),
			"paused_seconds": round(since), "waiting_offsets": backlog,
		},
		Advice: words.advice + " More consumers will not help.",
	}
	if others := len(paused) - len(alike); others > 0 {
		f.Explanation = sentences(f.Explanation, fmt.Sprintf("%s %s paused for another reason.", show.Count(others, "more partition"), agree(others, "is", "are")))
	}
	if e.freshNote(p) != nil {
		f.Confidence = Certain
	}
	if f.Severity == Warning && (backlog == 0 || max(since, p.lag) < trailingBy) {
		f.Severity = Info
	}
	e.add(paused, f)
}

func errorSentence(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("The last error was %q.", text)
}

// blocked returns the record that holds the commit, if our library says that it is in trouble.
func (e *exam) blocked(p *part) *wire.Blocked {
	if note := e.freshNote(p); note != nil && note.Blocked != nil && note.Blocked.Offset <= valueOr(p.WaitingOffset, p.commit) {
		return note.Blocked
	}
	return nil
}

func (e *exam) addWhatTheLibrarySays(f *Finding, p *part) {
	b := e.blocked(p)
	if b == nil {
		return
	}
	why := "the record has failed " + show.Count(b.Attempts, "time")
	f.Advice = fmt.Sprintf("More consumers will not help. Look at the record (%s), then fix the handler, or let the route dead-letter it.", e.peekCommand(p))
	switch b.Reason {
	case wire.Stuck:
		why = "a call is ignoring its time-out"
		f.Advice = "Take a goroutine dump, then restart that member. Make the handler pass its context to whatever it calls."
	case wire.DeadLetterRefused:
		why = "the broker refuses its dead letter"
		f.Advice = "Fix the dead-letter topic: its ACLs, its size limit or its replicas. The consumer then goes on by itself."
	case wire.OutputRefused:
		why = "the broker refuses its output"
		f.Advice = "Fix the topic that it writes to: its ACLs or its replicas. The consumer then goes on by itself."
	}
	f.Confidence, f.Summary = Certain, fmt.Sprintf("%s is stuck at offset %s: %s.", p.id, show.Number(b.Offset), why)
	f.Evidence["offset"], f.Evidence["reason"], f.Evidence["attempts"], f.Evidence["error"] = b.Offset, string(b.Reason), b.Attempts, b.Error
	f.Explanation = sentences(f.Explanation, errorSentence(b.Error))
}
