package collect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// LetterScope is the rule by which the monitor counts a dead letter for a group, for the commands to pick the same ones.
type LetterScope struct {
	group  string
	reads  []string
	exists func(group string) bool
}

// ScopeOf asks Kafka what the rule needs to know: which topics the group reads, and which groups exist.
func ScopeOf(ctx context.Context, client *kgo.Client, timeout time.Duration, name string) (*LetterScope, error) {
	s := New(client, Options{Groups: lag.Only(name), Timeout: timeout}).newSweep()
	groups, err := s.loadGroups(ctx)
	if err != nil {
		return nil, err
	}
	g := byName(groups)[name]
	if g == nil {
		return nil, fmt.Errorf("cannot tell which topics the group %q reads: it does not exist, or Describe is denied on it", name)
	}
	if err := g.err(); err != nil {
		return nil, fmt.Errorf("cannot tell which topics the group %q reads: %s", name, explain(err))
	}
	s.current = byName(groups)
	slices.Sort(s.others)
	return &LetterScope{group: name, reads: g.topicsRead(), exists: s.groupExists}, nil
}

// Counts reports whether a dead letter in a topic is, or may be, the group's.
func (s *LetterScope) Counts(topic string, d *wire.DeadLetter) bool {
	return senderOf(d, s.exists).countsFor(s.group, s.reads, topic)
}

func (from sender) countsFor(group string, reads []string, deadLetterTopic string) bool {
	return from.group == group || from.group == "" && mayHaveWritten(reads, deadLetterTopic, from.source)
}

// groupExists is true of groups that are not selected too. It needs others to be sorted.
func (s *sweep) groupExists(name string) bool {
	_, unselected := slices.BinarySearch(s.others, name)
	return unselected || s.current[name] != nil
}

// senderOf takes a connector's letter for that of its usual group only if that exists, as a connector may use another.
func senderOf(d *wire.DeadLetter, exists func(group string) bool) sender {
	if group := d.LikelyGroup(); d.Group != "" || group != "" && exists(group) {
		return sender{group, d.Topic}
	}
	return sender{source: d.Topic}
}

// mayHaveWritten reports whether a dead letter that names no group may be that of a group which reads some topics.
// It is false for a group that reads the dead letters, as that is there to retry or report them.
func mayHaveWritten(reads []string, deadLetterTopic, source string) bool {
	return !slices.Contains(reads, deadLetterTopic) && (source == "" || slices.Contains(reads, source))
}
