package keepuptest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Wait returns once the group has committed every record of the routes' topics, including any that one route wrote
// for another, and the outbox of each Relay is empty.
// If that takes longer than Config.Timeout, it fails the test with what the consumer says holds it up.
func (k *Kit) Wait() {
	k.t.Helper()
	k.await("every record to be committed", func(ctx context.Context) error {
		// Commits are read first: whatever a committed record led to is then in an outbox, or among the ends.
		commits, err := k.admin.FetchOffsets(ctx, k.config.Consumer.Group)
		if err != nil {
			return err
		}
		for _, checkEmpty := range k.outboxChecks {
			if err := checkEmpty(ctx); err != nil {
				return err
			}
		}
		ends, err := k.admin.ListEndOffsets(ctx, k.consumed()...)
		err = errors.Join(err, ends.Error())
		ends.Each(func(end kadm.ListedOffset) {
			if commit, _ := commits.Lookup(end.Topic, end.Partition); max(commit.At, 0) < end.Offset {
				err = errors.Join(err, fmt.Errorf("%s/%d is committed to %d of %d", end.Topic, end.Partition, max(commit.At, 0), end.Offset))
			}
		})
		return err
	})
}

func (k *Kit) awaitOwningAll() {
	k.t.Helper()
	want := len(k.config.Consumer.Routes) * int(k.config.Partitions)
	k.await("the consumer to own every partition", func(context.Context) error {
		if got := len(k.member.Health().Partitions); got < want {
			return fmt.Errorf("it has %d of %d", got, want)
		}
		return nil
	})
}

// await calls condition until it returns nil.
func (k *Kit) await(what string, condition func(context.Context) error) {
	k.t.Helper()
	ctx, cancel := k.patience()
	defer cancel()
	var why error
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(pause+pause/8, 50*time.Millisecond) {
		err := condition(ctx)
		if err == nil {
			return
		}
		if ctx.Err() == nil || why == nil { // or it would only say that time ran out
			why = err
		}
		if k.member != nil && k.member.hasEnded() {
			k.check("the consumer stopped", k.member.err)
		}
		time.Sleep(pause)
	}
	reasons := []string{why.Error()}
	if k.member != nil {
		health := k.member.Health()
		reasons = append(append(reasons, health.Problems...), fmt.Sprint("calls still running: ", health.Running))
	}
	k.t.Fatalf("keepuptest: waited %s for %s:\n%s", k.config.Timeout, what, strings.Join(reasons, "\n"))
}
