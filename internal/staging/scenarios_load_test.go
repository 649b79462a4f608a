package staging

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Scenarios in which the input and the capacity do not match.

func tooFewMembers(r *run) {
	r.cost = r.overloadingCost(1.25, 2.2)
	r.start()
}

func tooFewPartitions(r *run) {
	partitions := r.count(3, 6)
	r.shape(partitions, partitions)
	r.cost = r.overloadingCost(1.25, 2.2)
	r.start()
}

// An autoscaler that knows nothing of partitions.
func tooManyMembers(r *run) {
	r.recording.Harmless = true
	partitions := r.count(2, 4)
	r.shape(partitions, partitions)
	r.startAndStrike(func() {
		r.size += pick(r, "spare_members", 1, 2, 3)
		r.startMembers()
	})
}

// The range assignor gives the odd partition of every topic to the same member.
func rangeOverSmallTopics(r *run) {
	r.useProtocols(eager, eager, kip848)
	r.rangeAssignor = true
	members, small := r.count(3, 4), r.count(3, 5)
	r.shape(members, append([]int{members}, slices.Repeat([]int{1}, small)...)...)
	// Spread evenly, the same load would leave the members time to spare.
	r.cost = r.draw("group_busy", 0.65, 0.85) * float64(members) / sum(r.sortedRates())
	r.start()
	_, owned := r.ownerOf(diagnose.Partition{Topic: r.topics[1]})
	r.blame(diagnose.UnevenAssignment, owned...)
}

func badHost(r *run) {
	r.shapeWithMembers(r.count(3, 4))
	r.startAndStrike(func() {
		clientID, owned := r.ownerOf(r.anyStream().Partition)
		r.members[clientID].setCost(r.overloadingCost(1.5, 4))
		r.blame(diagnose.SlowMember, owned...)
	})
}

func slowDownstream(r *run) {
	r.start()
	r.leadIn()
	r.slowHandlers(r.overloadingCost(1.5, 4))
}

func (r *run) slowHandlers(cost float64) {
	for _, m := range r.members {
		m.setCost(cost)
	}
}

func hotTenant(r *run) {
	r.useClients(java, librdkafka, franzGo, library)
	if pick(r, "member_per_partition", true, false, false) {
		partitions := r.count(4, 6)
		r.shape(partitions, partitions)
	}
	r.startAndStrike(func() { r.heat(r.anyStream()) })
}

// heat gives one key more records than a handler can take one after the other.
func (r *run) heat(s *stream) {
	rate := r.draw("hot_key_overload", 1.3, 2.5) / r.cost
	r.traffic.change(func() { s.hotRate = rate })
	r.recording.HotKey = hotKey
	r.blame(diagnose.HotPartition, s.Partition)
}

func longBurst(r *run) {
	r.keepBusy(0.45, 0.65)
	r.start()
	r.leadIn()
	r.multiplyInput(r.draw("burst_factor", 4, 8))
}

// The burst lasts, for the score, until half of its backlog has drained.
func shortBurst(r *run) {
	r.recording.Harmless = true
	r.keepBusy(0.45, 0.65)
	r.start()
	r.leadIn()
	r.multiplyInput(r.draw("burst_factor", 4, 8))
	r.wait(r.draw("burst_seconds", 10, 25))
	r.multiplyInput(1)
	var peak int64
	r.await("half of the backlog drained", func(g *lag.Group) bool {
		peak = max(peak, backlogOf(g))
		return backlogOf(g) < peak/2 || r.pastDeadline()
	})
	r.passed()
}

func (r *run) multiplyInput(factor float64) { r.traffic.change(func() { r.traffic.factor = factor }) }
