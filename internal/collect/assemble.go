package collect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func (s *sweep) assemble(groups []*group) *lag.Snapshot {
	readBy := time.Now()
	snapshot := &lag.Snapshot{Time: s.time, Errors: s.errors, Groups: []lag.Group{}}
	for _, g := range groups {
		if why := s.whyLeftOut(g); why != "" {
			if slices.Contains(s.options.Groups.Names(), g.name) {
				snapshot.Errors = append(snapshot.Errors, lag.Error{Group: g.name, Message: why})
			} else if len(g.mentionedTopics()) > 0 {
				put(&snapshot.Elsewhere, g.name, true)
			}
			continue
		}
		g.footprint = s.footprintOf(g)
		out := lag.Group{
			Name: g.name, Type: cmp.Or(g.kind, "unknown"), State: cmp.Or(g.state, "Unknown"), Members: g.members,
			Reason: g.whyIncomplete(), Partitions: make([]lag.Partition, 0, len(g.partitions)), Footprint: g.footprint,
		}
		if g.err() != nil {
			snapshot.Errors = append(snapshot.Errors, lag.Error{Group: g.name, Message: out.Reason})
		}
		for _, tp := range g.partitions {
			out.Partitions = append(out.Partitions, s.assemblePartition(g, tp, readBy))
		}
		if s.options.Detailed {
			s.addDetails(&out, g)
		}
		out.Summarize()
		snapshot.Groups = append(snapshot.Groups, out)
	}
	snapshot.Errors = append(snapshot.Errors, s.unmatched(groups, s.topicsOf(groups))...)
	return snapshot
}

// unmatched names what was asked for and matched nothing, so that a typo cannot pass for health.
func (s *sweep) unmatched(groups []*group, topics []string) (errs []lag.Error) {
	idle := s.options.Groups.IdlePatterns(slices.Collect(maps.Keys(byName(groups))))
	if s.options.Groups.All() && len(groups) == 0 && len(s.others) > 0 {
		idle = []string{"*"}
	}
	for _, glob := range idle {
		message := "no group matches %q: run keepup lag with no pattern to list them"
		if slices.ContainsFunc(s.others, lag.Select(glob).Matches) {
			message = "every group that matches %q is left out: narrow exclude_groups"
		}
		errs = append(errs, lag.Error{Unmatched: true, Message: fmt.Sprintf(message, glob)})
	}
	unread := filter(s.options.Topics.Names(), func(name string) bool { return !slices.Contains(topics, name) })
	for _, name := range append(unread, s.options.Topics.IdlePatterns(topics)...) {
		errs = append(errs, lag.Error{Unmatched: true, Message: fmt.Sprintf("no group was seen to read topic %q", name)})
	}
	return errs
}

func (s *sweep) whyLeftOut(g *group) string {
	switch {
	case !g.consumes():
		return fmt.Sprintf("it is a %q group, which consumes nothing and so has no lag", g.protocol)
	case s.options.Topics.Narrows() && g.err() == nil && len(g.partitions) == 0 && g.hiddenTopic == "":
		return "it reads none of the chosen topics, or Describe is denied on them"
	default:
		return ""
	}
}

func (g *group) whyIncomplete() string {
	switch {
	case g.commitsErr != nil:
		return explain(g.commitsErr)
	case errors.Is(g.describeErr, kerr.TopicAuthorizationFailed):
		return "Describe is denied on a topic that the group reads: see keepup access"
	case g.describeErr != nil:
		return "its members are unknown: " + explain(g.describeErr)
	case g.hiddenTopic != "":
		return g.hiddenTopic
	case len(g.partitions) == 0:
		return "no commit is visible: the group has none, or Describe is denied on its topics"
	default:
		return ""
	}
}

func (s *sweep) assemblePartition(g *group, tp topicPartition, readBy time.Time) lag.Partition {
	p := lag.Partition{Topic: tp.topic, Partition: tp.partition, Owner: g.owners[tp], Abandoned: g.leavesOut(tp), Ignored: g.ignores(tp)}
	l, c := s.logs[tp], g.commitOf(tp)
	if !p.Abandoned {
		p.ReaderLeft = g.readership.ReaderLeft(tp.topic)
		p.NeverRead = c.err == nil && c.position.Commit < 0 && g.assignsItself(tp.topic)
	}
	if c.err != nil || l.bounds == nil {
		if c.err == nil && c.position.Commit >= 0 {
			p.Committed = new(c.position.Commit)
		}
		p.SetUnknown(explain(cmp.Or(c.err, l.err)))
		return p
	}
	position := l.watched(g.name, c.position)
	from, needed := position.ReadFrom(*l.bounds)
	var reading lag.Reading
	if answer := l.readings[from]; answer != nil {
		reading = *answer
	} else if needed {
		reading.Failed = explain(cmp.Or(l.err, errOmitted))
	}
	p.Measure(lag.Evidence{
		Position: position, Log: *l.bounds, Reading: reading,
		Timeline: &l.memory.timeline, Now: s.time, ReadBy: readBy,
	})
	return p
}

// explain words an error for whoever is on call.
func explain(err error) string {
	refusal, _ := errors.AsType[*kerr.Error](err)
	switch refusal {
	case nil:
		return err.Error()
	case kerr.GroupAuthorizationFailed:
		return "Describe is denied on the group: see keepup access"
	case kerr.TopicAuthorizationFailed:
		return "Describe is denied on the topic: see keepup access"
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID:
		return "the topic or partition does not exist"
	case kerr.LeaderNotAvailable, kerr.NotLeaderForPartition:
		return errNoLeader.Error() + ", or it is moving"
	case kerr.OffsetOutOfRange:
		return "retention removed the waiting record each time it was about to be read"
	case kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable, kerr.NotCoordinator:
		return "the group coordinator is moving or still loading"
	default:
		return "the broker answered " + refusal.Message
	}
}
