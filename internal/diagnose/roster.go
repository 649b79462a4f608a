package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// maxChanges bounds what is kept of a group that churns without end.
const maxChanges = 256

// roster is what has been seen of a group's members.
type roster struct {
	members  map[string]seat // by member id; nil until the group has been described
	assignor string          // the last that was shown
	epoch    int32
	epochAt  float64 // the last sweep that showed it

	coordinator int32
	movedAt     float64 // the last sweep with a new coordinator

	departures []departure
	joins      []float64
	unseen     []float64 // rebalances that only the epoch gave away
	changedAt  float64   // the last sweep with a join or a departure

	rebalance        *Event // the one under way
	rebalancingSince float64
	disturbedAt      float64 // the last sweep with any sign of a rebalance
	// upheavalSince is when the present run of rebalances began.
	upheavalSince float64
	pausedAt      float64 // the last sweep that caught the group in a rebalance

	everJoined     bool
	emptySince     float64 // 0 while it has members
	longestAbsence float64 // that records waited out, before members came
}

// seat is a member, and the line of members that it has replaced.
type seat struct {
	lag.Owner
	vacated        int // how often
	firstVacatedAt float64
}

type departure struct {
	seat
	at       float64
	replaced bool
	// returned says that a static member took its own place at once, which needs no rebalance.
	returned bool
}

// upheavalGap is the quiet that separates one deploy's rebalances from the next's.
const upheavalGap = 2 * minute

func rebalancing(g *lag.Group) bool {
	return strings.HasSuffix(g.State, "Rebalance") || g.State == "Assigning" || g.State == "Reconciling"
}

func (r *roster) observe(w *Window) (events []Event) {
	g, first := w.group, r.members == nil
	if g.Detail == nil {
		return nil
	}
	r.assignor = cmp.Or(g.Detail.Assignor, r.assignor)
	if g.Detail.Coordinator != r.coordinator && !first {
		r.movedAt = w.now
	}
	r.coordinator = g.Detail.Coordinator
	events, reshuffled := r.observeMembers(w, first)
	advanced := !first && r.epoch >= 0 && g.Detail.Epoch > r.epoch
	// A change of members explains the next epoch, and a cooperative group's one after.
	if advanced && r.changedAt < r.epochAt-shortGrace {
		r.unseen = append(r.unseen, w.now)
	}
	if first || g.Detail.Epoch >= 0 {
		r.epoch, r.epochAt = g.Detail.Epoch, w.now
	}
	r.forget(w.now)
	r.observeAbsence(w, first)

	switch {
	case !rebalancing(g):
		r.rebalancingSince = 0
	case r.rebalancingSince == 0:
		r.rebalancingSince = w.now
		fallthrough
	default:
		r.pausedAt = w.now
	}
	if rebalancing(g) || advanced || len(events) > 0 {
		if w.now-r.disturbedAt > upheavalGap {
			r.upheavalSince = w.now
		}
		r.disturbedAt = w.now
		if r.rebalance == nil && len(r.members) > 0 && (rebalancing(g) || advanced || reshuffled) {
			r.rebalance = new(w.event(Rebalanced, "", "The group rebalanced."))
			if rebalancing(g) {
				events = append(events, *r.rebalance)
			}
		}
	}
	if r.rebalance != nil && !rebalancing(g) {
		r.rebalance.Until = new(w.time)
		events, r.rebalance = append(events, *r.rebalance), nil
	}
	return events
}

func (r *roster) observeMembers(w *Window, first bool) (events []Event, reshuffled bool) {
	present := w.group.Detail.Members
	if !first && len(present) == len(r.members) && !slices.ContainsFunc(present, func(m lag.Owner) bool { return r.members[m.MemberID].MemberID == "" }) {
		return nil, false
	}
	before := r.members
	r.members = make(map[string]seat, len(present))
	var joined []lag.Owner
	for _, m := range present {
		if s, stayed := before[m.MemberID]; stayed || first {
			s.Owner = m
			r.members[m.MemberID] = s
			delete(before, m.MemberID)
		} else {
			joined = append(joined, m)
		}
	}
	returns := 0
	for _, id := range sortedKeys(before) {
		s := before[id]
		if s.vacated == 0 || w.now-s.firstVacatedAt > remembered {
			s.vacated, s.firstVacatedAt = 0, w.now
		}
		s.vacated++
		returned := s.InstanceID != "" && slices.ContainsFunc(joined, func(m lag.Owner) bool { return m.InstanceID == s.InstanceID })
		if returned {
			returns++
		}
		r.departures = append(r.departures, departure{seat: s, at: w.now, returned: returned})
		events = append(events, w.event(MemberLeft, id, fmt.Sprintf("%s left.", who(s.Owner))))
	}
	for _, m := range joined {
		r.members[m.MemberID], r.joins = r.inherit(m), append(r.joins, w.now)
		events = append(events, w.event(MemberJoined, m.MemberID, fmt.Sprintf("%s joined.", who(m))))
	}
	if len(events) > 0 {
		r.changedAt = w.now
	}
	return events, len(events) > 2*returns
}

// inherit seats a new member in an empty place: its own if it has been here, as a restarted pod may have a new address.
func (r *roster) inherit(m lag.Owner) seat {
	i := slices.IndexFunc(r.departures, func(d departure) bool { return !d.replaced && d.Host == m.Host && d.ClientID == m.ClientID })
	if i < 0 {
		i = slices.IndexFunc(r.departures, func(d departure) bool { return !d.replaced })
	}
	if i < 0 {
		return seat{Owner: m}
	}
	r.departures[i].replaced = true
	s := r.departures[i].seat
	s.Owner = m
	return s
}

func (r *roster) observeAbsence(w *Window, first bool) {
	switch {
	case len(r.members) == 0 && r.emptySince == 0:
		r.emptySince = w.now
	case len(r.members) > 0:
		if waited := w.lagBefore(); r.emptySince != 0 && !first && waited > trailingBy {
			r.longestAbsence = max(r.longestAbsence, waited)
		} else if w.now-r.changedAt > newsFor {
			r.longestAbsence = 0 // these members have come to stay
		}
		r.emptySince, r.everJoined = 0, true
	}
}

func (r *roster) forget(now float64) {
	old := func(at float64) bool { return now-at > remembered }
	r.departures = latest(slices.DeleteFunc(r.departures, func(d departure) bool { return old(d.at) }))
	r.joins, r.unseen = latest(slices.DeleteFunc(r.joins, old)), latest(slices.DeleteFunc(r.unseen, old))
}

func latest[T any](items []T) []T { return slices.Delete(items, 0, max(0, len(items)-maxChanges)) }

// eager reports whether every rebalance stops every partition.
func (w *Window) eager() bool {
	assignor := w.roster.assignor
	return w.group.Type == lag.Classic && assignor != "" && assignor != "stream" && !strings.Contains(assignor, "cooperative")
}

func (r *roster) static() bool {
	for _, s := range r.members {
		if s.InstanceID != "" {
			return true
		}
	}
	return false
}
