package staging

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func (r *run) newCollector() *collect.Collector {
	return collect.New(r.kafka.Client(collect.ClientOptions(0)...),
		collect.Options{Groups: lag.Only(r.group), Detailed: true, ReadBudget: collect.DefaultReadBudget})
}

func (r *run) sweep(collector *collect.Collector) (sweep, error) {
	snapshot, err := collector.Sweep(r.t.Context())
	if err != nil {
		return sweep{}, err
	}
	if len(snapshot.Groups) == 0 {
		return sweep{}, fmt.Errorf("the group is missing: %+v", snapshot.Errors)
	}
	// Digits below a millisecond would double the size of a recording.
	g := &snapshot.Groups[0]
	g.LagSeconds = inMilliseconds(g.LagSeconds)
	for i := range g.Partitions {
		p := &g.Partitions[i]
		p.LagSeconds, p.ErrorSeconds = inMilliseconds(p.LagSeconds), inMilliseconds(p.ErrorSeconds)
	}
	return sweep{snapshot.Time.UTC().Round(time.Millisecond), g}, nil
}

func inMilliseconds(s *float64) *float64 {
	if s == nil {
		return nil
	}
	return new(math.Round(*s*1000) / 1000)
}

// record starts a monitor that knows nothing of the group, a little later, and keeps its sweeps.
func (r *run) record() {
	r.wait(r.draw("unwatched_seconds", 8, 14) + r.warmUp)
	r.onset()
	collector := r.newCollector()
	r.background.Go(func() {
		for next := time.Now(); sleep(r.t.Context(), time.Until(next)); next = later(next.Add(sweepInterval), time.Now()) {
			if s, err := r.sweep(collector); err == nil {
				r.sweepsMu.Lock()
				r.recording.Sweeps = append(r.recording.Sweeps, s)
				r.sweepsMu.Unlock()
			} else if r.t.Context().Err() == nil {
				r.t.Log("a sweep is left out: ", err)
			}
		}
	})
}

// soFar returns a copy of the recording that later sweeps do not change.
func (r *run) soFar() *recording {
	r.sweepsMu.Lock()
	defer r.sweepsMu.Unlock()
	return new(*r.recording)
}

// await returns the group once it meets a condition. It has a collector of its own, to leave the recording be.
func (r *run) await(what string, met func(*lag.Group) bool) (g *lag.Group) {
	r.t.Helper()
	if r.lookout == nil {
		r.lookout = r.newCollector()
	}
	testbed.Eventually(r.t, func() error {
		s, err := r.sweep(r.lookout)
		if g = s.Group; err == nil && met(g) {
			return nil
		}
		r.wait(1)
		return errors.Join(fmt.Errorf("want %s", what), err)
	})
	return g
}

// awaitSettled waits until every member has joined and has its share.
func (r *run) awaitSettled() *lag.Group {
	r.t.Helper()
	return r.await("a settled group", func(g *lag.Group) bool {
		if !hasMembers(g, len(r.members)) || len(r.members) == 0 {
			return hasMembers(g, len(r.members))
		}
		owners := map[string]bool{}
		for _, p := range g.Partitions {
			if p.Owner == nil {
				return false
			}
			owners[p.Owner.MemberID] = true
		}
		return g.State == "Stable" && len(owners) >= min(len(r.members), slices.Max(r.partitions))
	})
}

func hasMembers(g *lag.Group, n int) bool { return g.Members != nil && *g.Members == n }

// ownerOf returns the client id of a partition's owner, and all that it owns.
func (r *run) ownerOf(partition diagnose.Partition) (clientID string, owned []diagnose.Partition) {
	byOwner := map[string][]diagnose.Partition{}
	for _, p := range r.awaitSettled().Partitions {
		byOwner[p.Owner.ClientID] = append(byOwner[p.Owner.ClientID], idOf(p))
		if idOf(p) == partition {
			clientID = p.Owner.ClientID
		}
	}
	return clientID, byOwner[clientID]
}

func idOf(p lag.Partition) diagnose.Partition {
	return diagnose.Partition{Topic: p.Topic, Number: p.Partition}
}

func backlogOf(g *lag.Group) (offsets int64) {
	for _, p := range g.Partitions {
		offsets += orZero(p.LagOffsets)
	}
	return offsets
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
