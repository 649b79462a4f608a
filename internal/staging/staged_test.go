package staging

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// A score means nothing if a scenario misfired. These checks use the raw offsets and members, and no diagnosis.
func TestRecordingsShowWhatWasStaged(t *testing.T) {
	played := map[uint64]int{}
	for _, r := range load(t, "*") {
		played[r.Seed]++
		if err := misfire(r); err != nil {
			t.Errorf("%v: %s", err, r.describe())
		}
	}
	for seed, runs := range played {
		if runs != len(scenarios) {
			t.Errorf("seed %d has %d runs, and there are %d scenarios", seed, runs, len(scenarios))
		}
	}
	for _, cause := range diagnose.Causes {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return slices.Equal(s.causes, []diagnose.Cause{cause}) }) {
			t.Errorf("no scenario stages %s alone", cause)
		}
	}
}

// misfire says why a recording does not show what its scenario claims.
func misfire(r *recording) error {
	if stalled(r) {
		return errors.New("the machine stalled")
	}
	if r.healthy() && stretch(r.Sweeps).ever(func(g *lag.Group) bool { return !g.Complete || *g.LagSeconds > r.LimitSeconds }) {
		return errors.New("the lag is unknown or over the limit")
	}
	for _, cause := range r.Causes {
		if !shows(cause, r.Culprits[cause], r.between(time.Time{}, r.Onset), r.between(r.Onset, r.Deadline)) {
			return fmt.Errorf("no sign of %s", cause)
		}
	}
	return nil
}

// stalled reports whether the broker fell far behind with the sweeps. It then held up the consumers too.
func stalled(r *recording) bool {
	sweeps := r.Sweeps
	if slices.Contains(r.Causes, diagnose.PartitionOffline) {
		sweeps = r.between(time.Time{}, r.Onset)
	}
	for i, s := range sweeps {
		if s.Group.Members == nil || i > 0 && s.Time.Sub(sweeps[i-1].Time) > 2*sweepInterval {
			return true
		}
	}
	return len(sweeps) == 0
}

func shows(cause diagnose.Cause, culprits []diagnose.Partition, before, after stretch) bool {
	last, lately := after.last(), after[len(after)/2:]
	members, partitions := orZero(last.Members), len(last.Partitions)
	guilty, spared := split(last, culprits)
	overloaded := after.rate(committed) < 0.9*after.rate(end) && orZero(last.LagSeconds) > 10
	frozen := func(p lag.Partition) bool { return lately.advance(p, committed) == 0 && orZero(p.LagOffsets) > 0 }
	moving := func(p lag.Partition) bool { return after.advance(p, committed) > 0 }
	late := func(p lag.Partition) bool { return orZero(p.LagSeconds) > 12 }

	switch cause {
	case diagnose.PartitionOffline:
		return all(guilty, func(p lag.Partition) bool { return orZero(p.Detail).Offline }) && all(spared, moving)
	case diagnose.OffsetReset:
		leap := orZero(after[1].Group.LagSeconds) - orZero(before[len(before)-2].Group.LagSeconds)
		return leap > 60 || leap < -60
	case diagnose.OpenTransaction:
		return all(guilty, frozen) && all(guilty, func(p lag.Partition) bool { return p.OpenTransaction })
	case diagnose.Backpressure:
		return all(last.Partitions, frozen) && members > 0
	case diagnose.RebalanceLoop:
		return after.memberIDs() >= 2*before.memberIDs() || after.departures() >= 2
	case diagnose.DeployRebalance:
		return slices.Concat(before, after).memberIDs() >= 2*orZero(before[0].Group.Members)-1 && before[0].Group.Detail.Assignor == "range"
	case diagnose.NoConsumers:
		return members == 0 && all(last.Partitions, frozen)
	case diagnose.UnownedPartition:
		return last.State == "Stable" && all(guilty, func(p lag.Partition) bool { return p.Owner == nil && frozen(p) })
	case diagnose.UnreadTopic:
		return members > 0 && all(guilty, func(p lag.Partition) bool { return p.Owner == nil && frozen(p) }) && all(spared, moving)
	case diagnose.UnreadPartitions:
		return members == 0 && all(guilty, func(p lag.Partition) bool { return p.Committed == nil && end(p) > 0 }) && all(spared, moving)
	case diagnose.StuckMember, diagnose.StuckPartition:
		return all(guilty, frozen) && all(spared, moving)
	case diagnose.HotPartition:
		hot := guilty[0]
		return moving(hot) && after.advance(hot, end) > after.advance(hot, committed) &&
			all(spared, func(p lag.Partition) bool { return after.advance(hot, end) > 2*after.advance(p, end) })
	case diagnose.ProcessingSlowed:
		return overloaded && lately.rate(committed) < 0.8*before.rate(committed) && after.rate(end) < 1.4*before.rate(end)
	case diagnose.Burst:
		return after[:5].rate(end) > 2.5*before.rate(end) && after.ever(func(g *lag.Group) bool { return slices.ContainsFunc(g.Partitions, late) })
	case diagnose.UnevenAssignment, diagnose.SlowMember:
		return slices.ContainsFunc(guilty, late) && all(guilty, moving) && !slices.ContainsFunc(spared, late)
	case diagnose.PartitionCeiling:
		return overloaded && members == partitions
	case diagnose.SlowConsumers:
		return overloaded && members < partitions
	case diagnose.RetentionLoss:
		return slices.Concat(before, after).lostRecords()
	case diagnose.RetentionRisk:
		return !after.lostRecords() && after.rate(committed) > after.rate(end) && *last.LagSeconds > *after[0].Group.LagSeconds+20
	case diagnose.DeadLetters:
		return slices.ContainsFunc(last.Detail.DeadLetters, func(d lag.DeadLetters) bool { return d.Own+d.Unattributed > 0 })
	case diagnose.IdleMembers:
		return members > partitions
	}
	return false
}

func split(g *lag.Group, culprits []diagnose.Partition) (guilty, spared []lag.Partition) {
	for _, p := range g.Partitions {
		if slices.Contains(culprits, idOf(p)) {
			guilty = append(guilty, p)
		} else {
			spared = append(spared, p)
		}
	}
	return guilty, spared
}

// all is false of no partitions.
func all(partitions []lag.Partition, holds func(lag.Partition) bool) bool {
	return len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p lag.Partition) bool { return !holds(p) })
}

// stretch is successive sweeps.
type stretch []sweep

func committed(p lag.Partition) int64 { return orZero(p.Committed) }
func end(p lag.Partition) int64       { return orZero(p.End) }

func (s stretch) last() *lag.Group { return s[len(s)-1].Group }

func (s stretch) ever(holds func(*lag.Group) bool) bool {
	return slices.ContainsFunc(s, func(s sweep) bool { return holds(s.Group) })
}

// advance is how far an offset came, up to a partition of the last sweep.
func (s stretch) advance(last lag.Partition, offset func(lag.Partition) int64) int64 {
	first, _ := split(s[0].Group, []diagnose.Partition{idOf(last)})
	if len(first) == 0 {
		return offset(last)
	}
	return offset(last) - offset(first[0])
}

func (s stretch) rate(offset func(lag.Partition) int64) float64 {
	var total int64
	for _, p := range s.last().Partitions {
		total += s.advance(p, offset)
	}
	return float64(total) / s[len(s)-1].Time.Sub(s[0].Time).Seconds()
}

func (s stretch) memberIDs() int {
	seen := map[string]bool{}
	for _, sweep := range s {
		for _, m := range orZero(sweep.Group.Detail).Members {
			seen[m.MemberID] = true
		}
	}
	return len(seen)
}

func (s stretch) departures() (n int) {
	for i := 1; i < len(s); i++ {
		n += one(orZero(s[i].Group.Members) < orZero(s[i-1].Group.Members))
	}
	return n
}

// lostRecords also sees a loss that the consumer had stepped over by the next sweep.
func (s stretch) lostRecords() bool {
	for i := 1; i < len(s); i++ {
		for j, p := range s[i].Group.Partitions {
			if orZero(p.Start) > committed(s[i-1].Group.Partitions[j]) {
				return true
			}
		}
	}
	return false
}
