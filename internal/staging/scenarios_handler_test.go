package staging

import (
	"errors"
	"sync/atomic"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Scenarios in which a handler fails.

func poisonRecord(r *run) {
	r.start()
	r.leadIn()
	stuck := r.anyStream().Partition
	r.poison(stuck)
	if pick(r, "owner_restarted", true, false, false) { // the first thing that anyone tries
		r.wait(25)
		owner, _ := r.ownerOf(stuck)
		r.stopMember(owner)
		r.wait(3)
		r.startMembers()
	}
}

func blockedKey(r *run) {
	r.useClients(library)
	r.blockOnFailure = true
	r.start()
	r.leadIn()
	r.poison(r.anyStream().Partition)
}

func (r *run) poison(p diagnose.Partition) {
	r.send(p, poison)
	r.blame(diagnose.StuckPartition, p)
}

func hungCall(r *run) {
	r.start()
	victim := r.anyStream().Partition
	_, owned := r.ownerOf(victim)
	r.leadIn()
	r.send(victim, hang)
	r.blame(diagnose.StuckMember, owned...)
}

// The handler either says that its downstream is out, or just fails until the breaker opens.
func databaseDown(r *run) {
	r.useClients(library)
	r.outage = &atomic.Pointer[error]{}
	r.start()
	r.leadIn()
	err := errors.New("orders database: connection refused")
	if pick(r, "unavailable", true, true, false) {
		err = keepup.Unavailable(err, seconds(r.draw("pause_seconds", 1, 10)))
	}
	r.outage.Store(&err)
}

func invalidRecords(r *run) {
	r.useClients(library, java, librdkafka, franzGo)
	r.createDeadLetterTopic()
	r.start()
	r.leadIn()
	r.spoilInput()
}

func (r *run) createDeadLetterTopic() {
	r.deadLetterTopic = r.topics[0] + pick(r, "dead_letter_suffix", "-dlt", ".DLT")
	r.kafka.CreateTopic(r.deadLetterTopic, int32(r.partitions[0]))
}

func (r *run) spoilInput() {
	share := r.draw("invalid_share", 0.01, 0.15)
	r.traffic.change(func() { r.traffic.invalidShare = share })
}

func poisonAndInvalid(r *run) {
	r.createDeadLetterTopic()
	r.start()
	r.leadIn()
	r.spoilInput()
	r.poison(r.anyStream().Partition)
}

func poisonAndHotTenant(r *run) {
	r.start()
	r.leadIn()
	order := r.random.Perm(len(r.traffic.streams))
	r.heat(r.traffic.streams[order[0]])
	r.poison(r.traffic.streams[order[1]].Partition)
}

// A member that is behind comes to the record only later, so the onset is when the commit reaches it.
func poisonAndTooFew(r *run) {
	r.shapeWithMembers(r.count(3, 4))
	r.cost = r.overloadingCost(1.25, 1.6)
	r.start()
	r.wait(r.draw("lead_in_seconds", 5, 15))
	stuck := r.anyStream().Partition
	offset := r.send(stuck, poison)
	r.blame(diagnose.StuckPartition, stuck)
	r.await("the commit at the poison record", func(g *lag.Group) bool { return orZero(g.Partitions[stuck.Number].Committed) == offset })
	r.onset()
}
