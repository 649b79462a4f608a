//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Consumers are killed in a backlog. The checker must tell the sound one from the broken.
func TestCheckerOnRealConsumers(t *testing.T) {
	t.Run("a transform without transactions duplicates", func(t *testing.T) {
		t.Parallel()
		sound, broken := killBetweenOutputAndCommit(t)
		if must(t, errors.Join(sound.Err(), sound.Untried())); broken.Duplicates == 0 || broken.Lost > 0 {
			t.Errorf("want duplicates and no loss: %+v", broken)
		}
	})
	t.Run("the library passes", func(t *testing.T) {
		t.Parallel()
		must(t, killInBacklog(t, classicMember, classicMember).Err())
	})
	t.Run("committing before the work loses records", func(t *testing.T) {
		t.Parallel()
		if report := killInBacklog(t, commitsTooSoon, classicMember); report.Lost == 0 {
			t.Errorf("found no loss: %+v", report)
		}
	})
	t.Run("ignoring keys breaks their order", func(t *testing.T) {
		t.Parallel()
		// Both members are broken, as the first may die before two records of one key meet.
		if report := killInBacklog(t, ignoresOrder, ignoresOrder); report.OutOfOrder == 0 || report.Lost > 0 {
			t.Errorf("want disorder and no loss: %+v", report)
		}
	})
}

func killInBacklog(t *testing.T, first, replacement program) chaos.Report {
	tr := newTraffic(t, testbed.Fake(t), 1)
	tr.send(3000, func(random *rand.Rand) byte {
		if random.IntN(20) == 0 {
			return slow
		}
		return ordinary
	})
	source := tr.finish()

	g := newGroup(tr, first)
	victim := g.start(first)
	g.await(func(context.Context) error {
		if !slices.ContainsFunc(g.history(), func(e chaos.Entry) bool { return e.Event == chaos.Succeeded }) {
			return errors.New("nothing is handled yet")
		}
		return nil
	})
	g.kill(victim)
	g.start(replacement)
	g.awaitMembers(g.members)
	report := g.check(source)
	t.Logf("%d lost, %d out of order, %d duplicates", report.Lost, report.OutOfOrder, report.Duplicates)
	return report
}

// commitThenWork has the classic bug: what it has polled counts as done.
func commitThenWork(ctx context.Context, spec memberSpec, h handler) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(spec.Brokers...), kgo.ConsumerGroup(spec.Group), kgo.ConsumeTopics(spec.Topic),
		kgo.DisableAutoCommit(), kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(300*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := errors.Join(fetches.Err(), client.CommitUncommittedOffsets(ctx)); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if err := h.handle(ctx, keepup.Message[[]byte]{Data: r.Value, Key: r.Key, Partition: r.Partition, Offset: r.Offset}); err != nil {
				return err
			}
		}
	}
}
