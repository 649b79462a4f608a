package lag

import (
	"slices"
	"time"
)

// replacementWindow is how long before or after a subscription's last member leaves a new one can take its place.
// It covers a slow rolling deploy.
const replacementWindow = time.Hour

// Readership tells a topic that has lost its reader from one that the group has moved away from.
//
// Kafka shows both alike: commits in a topic to which no member subscribes. The difference is in what happened.
// In a move, members with a new subscription arrive at about the time that the old ones go.
// When a reader is lost, the members that remain read what they always did.
//
// It is stored as JSON. Its slices are shared between sweeps: replace them, never write to them.
type Readership struct {
	// Subscriptions has those of the present members, and those that left a topic behind and were not replaced.
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	// Uncommitted lists the topics among them in which the group has yet to commit. Nothing in Kafka recalls these once their reader is gone.
	Uncommitted []string `json:"uncommitted,omitempty"`
}

// Subscription is a set of topics that one or more members subscribe to.
type Subscription struct {
	Topics []string `json:"topics"` // sorted
	// Since is when its first member was seen. It is zero if that was before the watch began.
	Since time.Time `json:"since,omitzero"`
	// Left is when the group was first seen to have members, and none with this subscription.
	Left time.Time `json:"left,omitzero"`
	// Continues is set if it arrived with a topic of an earlier subscription, as when a member's pattern matches a new topic.
	// It can then replace only a subscription that it shares a topic with.
	Continues bool `json:"continues,omitempty"`
}

func (s Subscription) present() bool { return s.Left.IsZero() }

func (s Subscription) has(topic string) bool {
	_, found := slices.BinarySearch(s.Topics, topic)
	return found
}

func (s Subscription) overlaps(other Subscription) bool {
	return slices.ContainsFunc(s.Topics, other.has)
}

// arrivedToReplace reports whether a subscription came at the right time to have taken an earlier one's place.
func (s Subscription) arrivedToReplace(earlier Subscription) bool {
	together := earlier.Left.Sub(s.Since)
	if !s.Since.After(earlier.Since) || together.Abs() > replacementWindow {
		return false
	}
	// Members that start one after another, and then run side by side for longer than that, are colleagues.
	return earlier.Since.IsZero() || together <= s.Since.Sub(earlier.Since)
}

// Membership is what one sweep shows of a group that has members.
type Membership struct {
	Now time.Time
	// Subscriptions has each member's topics, sorted.
	Subscriptions [][]string
	// JoinedUnseen says that the members were there before the watch began.
	JoinedUnseen bool
}

// Observe returns the readership after a sweep that showed the members' subscriptions.
// A group with no members changes nothing, so that members which return can be compared with those that left.
func (r Readership) Observe(m Membership) Readership {
	all := slices.Clone(r.Subscriptions)
	for i, s := range all {
		switch {
		case slices.ContainsFunc(m.Subscriptions, func(topics []string) bool { return slices.Equal(topics, s.Topics) }):
			all[i].Left = time.Time{}
		case s.present():
			all[i].Left = m.Now
		}
	}
	for _, topics := range m.Subscriptions {
		if slices.ContainsFunc(all, func(s Subscription) bool { return slices.Equal(topics, s.Topics) }) {
			continue
		}
		arrived := Subscription{Topics: topics, Since: m.Now}
		arrived.Continues = slices.ContainsFunc(r.Subscriptions, arrived.overlaps)
		if m.JoinedUnseen {
			arrived.Since = time.Time{}
		}
		all = append(all, arrived)
	}
	seen := Readership{Subscriptions: all}
	r.Subscriptions = slices.DeleteFunc(slices.Clone(all), func(s Subscription) bool {
		return !s.present() && (seen.allSubscribed(s.Topics) || seen.replaced(s))
	})
	return r
}

func (r Readership) allSubscribed(topics []string) bool {
	return !slices.ContainsFunc(topics, func(topic string) bool { return !r.Subscribed(topic) })
}

// replaced reports whether a new subscription has taken the place of one that left.
func (r Readership) replaced(left Subscription) bool {
	return slices.ContainsFunc(r.Subscriptions, func(candidate Subscription) bool {
		isNewReader := len(candidate.Topics) > 0 && !candidate.Continues
		mayReplace := candidate.overlaps(left) || isNewReader
		return mayReplace && candidate.present() && candidate.arrivedToReplace(left)
	})
}

// Subscribed reports whether the members that were last seen subscribed to a topic.
func (r Readership) Subscribed(topic string) bool {
	return slices.ContainsFunc(r.Subscriptions, func(s Subscription) bool { return s.present() && s.has(topic) })
}

// ReaderLeft returns when a topic lost its last reader. It is zero if the topic has one, or the group moved away from it.
func (r Readership) ReaderLeft(topic string) (left time.Time) {
	if r.Subscribed(topic) {
		return left
	}
	for _, s := range r.Subscriptions {
		if s.has(topic) && s.Left.After(left) {
			left = s.Left
		}
	}
	return left
}

// NoteCommits returns the readership with Uncommitted brought up to date.
func (r Readership) NoteCommits(committed func(topic string) bool) Readership {
	var uncommitted []string
	for _, s := range r.Subscriptions {
		for _, topic := range s.Topics {
			if !committed(topic) && (s.present() || slices.Contains(r.Uncommitted, topic)) {
				uncommitted = append(uncommitted, topic)
			}
		}
	}
	slices.Sort(uncommitted)
	r.Uncommitted = slices.Compact(uncommitted)
	return r
}

// Keep returns the readership without the subscriptions that have left nothing behind but topics that no longer matter.
func (r Readership) Keep(matters func(topic string) bool) Readership {
	leftBehind := func(topic string) bool { return !r.Subscribed(topic) && matters(topic) }
	kept := r
	kept.Subscriptions = slices.DeleteFunc(slices.Clone(r.Subscriptions), func(s Subscription) bool {
		return !s.present() && !slices.ContainsFunc(s.Topics, leftBehind)
	})
	return kept
}

// Equal reports whether both hold the same.
func (r Readership) Equal(other Readership) bool {
	return slices.Equal(r.Uncommitted, other.Uncommitted) &&
		slices.EqualFunc(r.Subscriptions, other.Subscriptions, func(a, b Subscription) bool {
			return slices.Equal(a.Topics, b.Topics) && a.Since.Equal(b.Since) && a.Left.Equal(b.Left) && a.Continues == b.Continues
		})
}
