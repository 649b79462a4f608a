package keepuptest

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Redeliver waits until all is committed, rewinds the group to the start, and waits again. So every record so far
// comes a second time, with the same Message.Origin. Use it to show that your effects happen once.
//
// As after any reset of offsets, dead letters, hand-offs and a Transform's outputs are written again too.
func (k *Kit) Redeliver() {
	k.t.Helper()
	k.Wait()
	k.retire(k.member)
	var starts kadm.Offsets
	for _, topic := range k.consumed() {
		for partition := range k.config.Partitions {
			starts.AddOffset(topic, partition, 0, -1)
		}
	}
	k.await("the group to be rewound", func(ctx context.Context) error {
		return k.admin.CommitAllOffsets(ctx, k.config.Consumer.Group, starts)
	})
	k.member = k.startMember()
	k.awaitOwningAll()
	k.Wait()
}

// Rebalance moves every partition to a new member, as a rolling deploy does: it joins, and the old one stops.
// Running calls get DrainTimeout to end; then their contexts are cancelled, and the new member repeats them.
func (k *Kit) Rebalance() {
	k.t.Helper()
	old := k.member
	k.instances++
	k.member = k.startMember()
	k.await("a new member to join", func(context.Context) error {
		if !k.member.Health().Ready {
			return errors.New("it has not")
		}
		return nil
	})
	k.retire(old)
	k.awaitOwningAll()
}

// Crash cuts the member off with no last commit, cancels its running calls, and starts another. That repeats
// whatever was not committed. To crash at a chosen point, have the handler wait there for its context to end.
//
// Both members run the same handler, so what it keeps in memory survives.
func (k *Kit) Crash() {
	k.t.Helper()
	old := k.member
	old.network.cut()
	k.await("the member to drop its partitions", func(context.Context) error {
		if len(old.Health().Partitions) > 0 {
			return errors.New("it still has some")
		}
		return nil
	})
	old.stop()
	k.member = k.startMember()
	k.awaitOwningAll()
}

// retire stops a member and takes it out of the group, which a static member does not do for itself.
func (k *Kit) retire(m *member) {
	k.t.Helper()
	m.stop()
	k.check("the consumer stopped", m.err)
	ctx, cancel := k.patience()
	defer cancel()
	_, err := k.admin.LeaveGroup(ctx, kadm.LeaveGroup(k.config.Consumer.Group).InstanceIDs(m.instance)) // it may have left already
	k.check("remove the member from its group", err)
}
