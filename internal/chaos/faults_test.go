//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// fault is one kind of harm. It strikes all groups side by side, and returns once it is lifted.
type fault struct {
	name   string
	inject func(*run)
	shared bool // it is one event, however many groups feel it
	rests  int  // rounds that it sits out after each turn, as it takes long
}

const killed, frozenProcess = "kill -9", "frozen process"

var faults = []fault{
	{name: killed, inject: (*run).killMember},
	{name: "rolling restart", inject: (*run).rollingRestart},
	{name: frozenProcess, inject: (*run).freezeMember},
	{name: "downstream outage", inject: (*run).outage},
	{name: "poison records", inject: (*run).poisonRun, shared: true},
	{name: "broker killed", inject: (*run).killBroker, shared: true, rests: 2},
}

func faultsNamed(names ...string) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !slices.Contains(names, f.name) })
}

const membersPerGroup = 3

// run is the state of one chaos run.
type run struct {
	t       *testing.T
	kafka   *testbed.Cluster
	traffic *traffic
	groups  []*group
	random  *rand.Rand

	outageTime time.Duration
	freezes    int
}

func (r *run) pick(g *group) *member { return g.members[r.random.IntN(len(g.members))] }

func (r *run) sleepUpTo(limit time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(limit))))
}

// killMember kills a member at work, or in the rebalance that its replacement has just set off.
// A transform first loses another in mid-transaction.
func (r *run) killMember() {
	for _, g := range r.groups {
		if g.program.transacts() {
			g.killBefore(r.pick(g), []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.EndTxn}[r.random.IntN(2)])
			g.start(g.program)
		}
		victim := r.pick(g)
		g.start(g.program)
		if r.random.IntN(2) == 0 {
			r.sleepUpTo(600 * time.Millisecond)
		}
		g.kill(victim)
	}
}

func (r *run) rollingRestart() {
	for range membersPerGroup {
		for _, g := range r.groups {
			g.stop(g.members[0])
			g.start(g.program)
		}
		for _, g := range r.groups {
			g.awaitMembers(g.members)
		}
	}
}

// freezeMember stops a process until the group has dropped it and others have committed its records.
func (r *run) freezeMember() {
	frozen := map[*group]*member{}
	for _, g := range r.groups {
		frozen[g] = r.pick(g)
		g.note(chaos.CutOff, frozen[g])
		// A transform first wakes with its output written and its offsets still to send. Later it is stopped anywhere.
		if moments := []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.EndTxn}; g.program.transacts() && r.freezes%3 < len(moments) {
			g.freezeBefore(frozen[g], moments[r.freezes%3])
		} else {
			must(r.t, frozen[g].Signal(syscall.SIGSTOP))
		}
	}
	r.freezes++
	for _, g := range r.groups {
		g.awaitMembers(slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m == frozen[g] }))
		g.awaitCaughtUp()
		must(r.t, frozen[g].Signal(syscall.SIGCONT))
	}
	for _, g := range r.groups {
		g.awaitMembers(g.members)
		g.note(chaos.Rejoined, frozen[g])
	}
}

// outage makes every call return a plain error, for many times as long as a record's retries last.
func (r *run) outage() {
	began := time.Now()
	for _, g := range r.groups {
		must(r.t, os.WriteFile(g.spec.OutagePath, nil, 0o600))
	}
	for _, g := range r.groups {
		g.awaitEach(chaos.Failed, g.members)
	}
	time.Sleep(2 * time.Second)
	r.sleepUpTo(time.Second)
	for _, g := range r.groups {
		must(r.t, os.Remove(g.spec.OutagePath))
	}
	r.outageTime += time.Since(began)
}

// poisonRun writes bad records of every kind, with no good one between them.
func (r *run) poisonRun() {
	sent := 0
	r.traffic.send(90, func(*rand.Rand) byte {
		sent++
		return poisons[sent%len(poisons)]
	})
	r.traffic.awaitAcks()
}

// killBroker kills the groups' coordinator, which also leads partitions. The groups must recover without it.
func (r *run) killBroker() {
	var id int32
	first := r.groups[0]
	first.await(func(ctx context.Context) error {
		found := r.kafka.Admin.FindGroupCoordinators(ctx, first.spec.Group)[first.spec.Group]
		id = found.NodeID
		return found.Err
	})
	for _, g := range r.groups {
		g.note(chaos.CutOff, g.members...)
	}
	r.kafka.Apache.Node(id).Kill()
	killed := time.Now()
	r.awaitHealthy()
	r.t.Logf("caught up without broker %d after %.1fs", id, time.Since(killed).Seconds())
	must(r.t, r.kafka.Apache.Restart(r.t.Context(), id))
	first.await(r.allReplicasInSync)
	for _, g := range r.groups {
		g.awaitMembers(g.members)
		g.note(chaos.Rejoined, g.members...)
	}
}

func (r *run) allReplicasInSync(ctx context.Context) error {
	topics, err := r.kafka.Admin.ListTopicsWithInternal(ctx)
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("%s/%d has only %v in sync", p.Topic, p.Partition, p.ISR)
			}
		}
	}
	return errors.Join(err, topics.Error())
}
