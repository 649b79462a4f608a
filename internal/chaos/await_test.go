//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// await waits for a condition, and fails at once if a member dies meanwhile.
func (g *group) await(condition func(context.Context) error) {
	g.t.Helper()
	testbed.Eventually(g.t, func() error {
		g.t.Helper()
		g.requireAlive()
		ctx, cancel := context.WithTimeout(g.t.Context(), testbed.Patience/3)
		defer cancel()
		if err := condition(ctx); err != nil {
			if errors.Is(err, syscall.ECONNREFUSED) {
				// For DescribeGroups and OffsetFetch, franz-go goes on asking a dead coordinator.
				g.kafka.Admin.Close()
				g.kafka.Admin = kadm.NewClient(g.kafka.Client())
			}
			time.Sleep(75 * time.Millisecond) // leaves the processor to the brokers
			return fmt.Errorf("%s: %w", g.spec.Group, err)
		}
		return nil
	})
}

// awaitHealthy waits until every process is a working member and no partition is left behind.
// Without that, the next fault's rebalance could hide a stall.
func (g *group) awaitHealthy() {
	g.t.Helper()
	g.awaitMembers(g.members)
	g.awaitEach(chaos.Succeeded, g.members)
	g.awaitCaughtUp()
}

// awaitMembers waits until the broker shows a stable group of just these members.
func (g *group) awaitMembers(members []*member) {
	g.t.Helper()
	var want []string
	for _, m := range members {
		want = append(want, clientID(m.number))
	}
	slices.Sort(want)
	g.await(func(ctx context.Context) error {
		state, got, err := g.describe(ctx)
		if slices.Sort(got); err == nil && (state != "Stable" || !slices.Equal(got, want)) {
			err = fmt.Errorf("the group is %s with %v, want Stable with %v", state, got, want)
		}
		return err
	})
}

// describe asks in the group's own protocol, so a member that fell back to the other is not found.
func (g *group) describe(ctx context.Context) (state string, clientIDs []string, err error) {
	name := g.spec.Group
	if g.program.usesKIP848() {
		described, err := g.kafka.Admin.DescribeConsumerGroups(ctx, name)
		for _, m := range described[name].Members {
			clientIDs = append(clientIDs, m.ClientID)
		}
		return described[name].State, clientIDs, errors.Join(err, described[name].Err)
	}
	described, err := g.kafka.Admin.DescribeGroups(ctx, name)
	for _, m := range described[name].Members {
		clientIDs = append(clientIDs, m.ClientID)
	}
	return described[name].State, clientIDs, errors.Join(err, described[name].Err)
}

// awaitEach waits until each of these members has written a new entry of this kind.
func (g *group) awaitEach(event chaos.Event, members []*member) {
	g.t.Helper()
	from := len(g.history())
	g.await(func(context.Context) error {
		recent := g.history()[from:]
		for _, m := range members {
			if !slices.ContainsFunc(recent, func(e chaos.Entry) bool { return e.Member == m.number && e.Event == event }) {
				return fmt.Errorf("member %d has written no new %c entry", m.number, event)
			}
		}
		return nil
	})
}

// awaitCaughtUp waits until the group has committed all that the topic holds now.
func (g *group) awaitCaughtUp() {
	g.t.Helper()
	var ends kadm.ListedOffsets
	g.await(func(ctx context.Context) (err error) {
		ends, err = g.kafka.Admin.ListEndOffsets(ctx, g.spec.Topic)
		return errors.Join(err, ends.Error())
	})
	g.await(func(context.Context) error {
		commits, err := g.kafka.Committed(g.spec.Group, g.spec.Topic)
		ends.Each(func(end kadm.ListedOffset) {
			if commit := commits[end.Partition]; commit < end.Offset {
				err = errors.Join(err, fmt.Errorf("partition %d is committed to %d of %d", end.Partition, commit, end.Offset))
			}
		})
		return err
	})
}
