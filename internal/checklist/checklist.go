// Package checklist judges whether a group is ready to go live.
//
// The JSON names in this package are a public contract: add, never rename.
package checklist

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/consumerconfig"
	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Status is one line's verdict.
type Status string

// What cannot be seen is CannotTell, never Pass.
const (
	Pass       Status = "pass"
	CannotTell Status = "cannot_tell"
	Warn       Status = "warn"
	Fail       Status = "fail"
)

// Statuses are in order, the gravest first.
var Statuses = []Status{Fail, Warn, CannotTell, Pass}

// Line is one check of the group, or of one of its topics. Its text may quote Kafka.
type Line struct {
	Check    string `json:"check"`
	Topic    string `json:"topic,omitempty"`
	Status   Status `json:"status"`
	Evidence string `json:"evidence"`
	// Fix is the setting to change or, where it cannot be told, how to find out.
	Fix string `json:"fix,omitempty"`
}

// Evidence is all that was gathered about a group.
type Evidence struct {
	Time   time.Time
	Group  *lag.Group // with its details
	Limit  time.Duration
	Topics []Topic
	// Config, RecordTime and Server are zero unless they were given.
	Config     *consumerconfig.Config
	RecordTime time.Duration
	Server     *Server
}

// Topic is one that the group reads.
type Topic struct {
	Settings
	// Keys is nil if KeysErr says why.
	Keys    *keys.Report
	KeysErr error
	// DeadLetters are those of its dead-letter topics that exist. If there are none, Hidden says why some may.
	DeadLetters []Settings
	Hidden      error
	// Missing is one that was named, and does not exist.
	Missing string
	// HoldsDeadLetters says that it is one itself.
	HoldsDeadLetters bool
}

// Settings are a topic's configs, or why they are unknown.
type Settings struct {
	Name    string
	Configs map[string]string
	Err     error
}

type check struct {
	name    string
	ofGroup func(*Evidence) Line
	ofTopic func(*Evidence, *Topic) Line
}

var checks = []check{
	{name: "key_skew", ofTopic: (*Evidence).keySkew},
	{name: "members", ofGroup: (*Evidence).members},
	{name: "rebalancing", ofGroup: (*Evidence).rebalancing},
	{name: "static_membership", ofGroup: (*Evidence).staticMembership},
	{name: "commit_mode", ofGroup: (*Evidence).commitMode},
	{name: "poll_interval", ofGroup: (*Evidence).pollInterval},
	{name: "dead_letter_topic", ofTopic: (*Evidence).deadLetterTopic},
	{name: "retention", ofTopic: (*Evidence).retention},
	{name: "limit", ofGroup: (*Evidence).limit},
	{name: "receiver", ofGroup: (*Evidence).receiver},
	{name: "idempotence", ofGroup: (*Evidence).idempotence},
	{name: "timeouts", ofGroup: (*Evidence).timeouts},
}

// Names returns the checks, in order.
func Names() (names []string) {
	for _, c := range checks {
		names = append(names, c.name)
	}
	return names
}

// Run makes every check but those to skip.
func Run(e *Evidence, skip []string) []Line {
	lines := []Line{}
	for _, c := range checks {
		add := func(l Line, topic string) {
			l.Check, l.Topic = c.name, topic
			lines = append(lines, l)
		}
		switch {
		case slices.Contains(skip, c.name):
		case c.ofGroup != nil:
			add(c.ofGroup(e), "")
		default:
			for i := range e.Topics {
				add(c.ofTopic(e, &e.Topics[i]), e.Topics[i].Name)
			}
			if e.Group.Reason != "" || len(e.Topics) == 0 {
				add(say(CannotTell, "Some of the group's topics are not known: %s.", cmp.Or(e.Group.Reason, "it has no commits and no assignment")).fix("Run keepup access."), "")
			}
		}
	}
	return lines
}

func say(status Status, format string, args ...any) Line {
	return Line{Status: status, Evidence: fmt.Sprintf(format, args...)}
}

func (l Line) fix(format string, args ...any) Line {
	l.Fix = fmt.Sprintf(format, args...)
	return l
}

// graver returns the first of the gravest.
func graver(lines ...Line) Line {
	return slices.MinFunc(lines, func(a, b Line) int { return slices.Index(Statuses, a.Status) - slices.Index(Statuses, b.Status) })
}

func (e *Evidence) idempotence() Line {
	return say(CannotTell, "Whether handling a record twice is harmless cannot be seen from outside, and after any crash some come twice.").
		fix("Record each id in the same transaction as its effect, as Keepup's inbox does, and test by delivering everything twice.")
}

func (e *Evidence) timeouts() Line {
	if e.onLibrary() {
		return say(CannotTell, "Keepup's library gives each call a deadline, but whether the handler heeds it cannot be seen from outside.").
			fix("Pass the handler's context to every call that it makes.")
	}
	return say(CannotTell, "Whether the handler's calls have time-outs cannot be seen from outside. One that hangs stops its partitions.").
		fix("Give every call to a database or a service a time-out, and bound its retries.")
}
