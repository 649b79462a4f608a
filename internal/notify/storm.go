package notify

import (
	"net/http"
	"slices"
	"time"
)

const (
	// stormLasts is how long a receiver goes on getting summaries after the last sign of a storm.
	stormLasts = time.Minute
	// stormGathers is how long notifications of one sort gather between two messages, during a storm.
	stormGathers = 10 * time.Second
	// manyMessages in a minute are more than a channel's readers can follow. A summary of as many keeps a storm going.
	manyMessages = 10
	// A webhook is timed for paceWindow, and is too slow if its queue would then take longer than longestQueue.
	paceWindow   = 5 * time.Second
	longestQueue = 20 * time.Second

	maxSummarized = 500
	// maxSlackNames bounds the bytes of the names in one summary. Slack refuses a message that is too long.
	maxSlackNames = 7000
)

// message is one request to Slack, PagerDuty or a webhook: one notice, or a summary of notices of one sort.
type message struct {
	notices []*notice
	summary *notice
	// closes is the earlier summary whose last incidents this one ends.
	closes *delivery
	// leavesMore says that there were more than one summary takes.
	leavesMore bool
}

// lead is the notice that the message is about.
func (msg *message) lead() *notice {
	if msg.summary != nil {
		return msg.summary
	}
	return msg.notices[0]
}

// sort says which occasions can share a summary: those that give the same.
func (o occasion) sort() occasion {
	if o.fires() {
		return started
	}
	return o
}

// storm decides when a receiver has too many notifications to get each by itself.
type storm struct {
	until time.Time
	// gathersUntil is, by sort, when the next message may go during a storm.
	gathersUntil map[occasion]time.Time
	// smaller is the size to keep summaries to, after the receiver failed on a larger one. It is zero otherwise.
	smaller int

	recent []time.Time // when Slack's latest messages were sent

	// A webhook has been busy since busySince, and has accepted so many requests in that time.
	busySince time.Time
	accepted  int
}

// rages reports whether there is a storm, given how many notifications wait that a summary could take.
func (s *storm) rages(kind Kind, waiting int, now time.Time) bool {
	tooMany := false
	switch kind {
	case Slack:
		s.recent = slices.DeleteFunc(s.recent, func(sent time.Time) bool { return now.Sub(sent) >= time.Minute })
		tooMany = waiting > 0 && len(s.recent)+waiting > manyMessages
	case Webhook:
		tooMany = s.fallsBehind(waiting, now)
	}
	if tooMany {
		s.until = now.Add(stormLasts)
	}
	return now.Before(s.until)
}

func (s *storm) fallsBehind(waiting int, now time.Time) bool {
	if waiting == 0 || s.busySince.IsZero() {
		s.stopTiming()
		if waiting > 0 {
			s.busySince = now
		}
		return false
	}
	busyFor := now.Sub(s.busySince)
	if busyFor < paceWindow || s.accepted == 0 {
		return false
	}
	pace := busyFor / time.Duration(s.accepted)
	s.busySince = now
	s.accepted = 0
	return pace*time.Duration(waiting) > longestQueue
}

func (s *storm) stopTiming() {
	s.busySince = time.Time{}
	s.accepted = 0
}

// record takes the outcome of a message.
func (s *storm) record(kind Kind, msg *message, failed *failure, now time.Time) {
	if failed != nil {
		s.recordFailure(msg, failed)
		return
	}
	s.accepted++
	if kind == Slack {
		s.recent = append(s.recent, now)
	}
	s.smaller *= 2
	if s.smaller >= maxSummarized {
		s.smaller = 0
	}
	if kind != PagerDuty && len(msg.notices) >= manyMessages {
		s.until = now.Add(stormLasts)
	}
	ofGroups := msg.notices[0].Group != ""
	if now.Before(s.until) && ofGroups && !msg.leavesMore {
		if s.gathersUntil == nil {
			s.gathersUntil = map[occasion]time.Time{}
		}
		s.gathersUntil[msg.lead().occasion.sort()] = now.Add(stormGathers)
		s.stopTiming()
	}
}

func (s *storm) recordFailure(msg *message, failed *failure) {
	if failed.rateLimited() {
		return
	}
	s.stopTiming() // a receiver that is down is not slow
	if len(msg.notices) > 1 && failed.status != 0 && failed.status <= http.StatusInternalServerError {
		// The summary may be too large, or hold one incident that the receiver cannot take.
		s.smaller = len(msg.notices) / 2
		for _, n := range msg.notices {
			n.of.rest = 0
		}
	}
}

// nextMessage picks what to send. With nothing to send it says when there will be.
func (m *mailbox) nextMessage(now time.Time, externalURL string) (msg *message, dueAt time.Time) {
	turns, dueAt := m.ready(now)
	foldable := slices.DeleteFunc(slices.Clone(turns), func(t *turn) bool { return !m.foldable(t) })
	inStorm := m.storm.rages(m.receiver.Kind, len(foldable), now)
	for _, t := range turns {
		if !m.foldable(t) {
			return &message{notices: []*notice{m.pick(t, externalURL)}}, time.Time{}
		}
		gathersUntil := m.storm.gathersUntil[t.occasion.sort()]
		if inStorm && gathersUntil.After(now) {
			dueAt = earliest(dueAt, gathersUntil)
			continue
		}
		alike := slices.DeleteFunc(foldable, func(other *turn) bool { return !sharesSummary(t, other) })
		mustSummarize := m.receiver.Kind == PagerDuty || t.occasion == over && t.OnlyInSummary
		if !mustSummarize && !inStorm {
			alike = alike[:1]
		}
		fitting := m.fitting(alike)
		msg = &message{leavesMore: len(fitting) < len(alike)}
		for _, member := range fitting {
			msg.notices = append(msg.notices, m.pick(member, externalURL))
		}
		if mustSummarize || len(fitting) > 1 {
			m.summarize(msg, now, externalURL)
		}
		return msg, time.Time{}
	}
	return nil, dueAt
}

// foldable reports whether a turn may go into a summary.
func (m *mailbox) foldable(t *turn) bool {
	switch {
	case m.receiver.Kind == PagerDuty: // its incidents merge by their keys, so each that is open needs its own
		return t.occasion == missed
	case t.Firing.Group == "": // a cluster's incident must not be lost among its groups'
		return false
	case m.receiver.Kind == Slack || t.occasion.fires():
		return true
	case t.Tried: // a program that had a start by itself expects the end by itself
		return false
	default:
		return t.occasion == missed || t.OnlyInSummary
	}
}

func sharesSummary(a, b *turn) bool {
	if a.occasion.sort() != b.occasion.sort() || a.Firing.Cluster != b.Firing.Cluster {
		return false
	}
	ofCluster := a.Firing.Group == "" || b.Firing.Group == ""
	if ofCluster && a.Firing.Subject() != b.Firing.Subject() { // a fault of the cluster must not be lost among others
		return false
	}
	if a.shelvedAt().IsZero() != b.shelvedAt().IsZero() { // one that keeps failing must not take new ones with it
		return false
	}
	return a.occasion != over || a.InSummary == b.InSummary
}

// fitting returns as many turns as one summary takes, and at least one.
func (m *mailbox) fitting(turns []*turn) []*turn {
	most := maxSummarized
	if m.storm.smaller > 0 {
		most = m.storm.smaller
	}
	turns = turns[:min(len(turns), most)]
	if m.receiver.Kind != Slack {
		return turns
	}
	size := 0
	for i, t := range turns {
		size += len(slackName(t.Firing)) + len(", ")
		if size > maxSlackNames {
			return turns[:max(i, 1)]
		}
	}
	return turns
}
