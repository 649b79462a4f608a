package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

const (
	// heartbeatEvery is how soon a member learns of a rebalance.
	heartbeatEvery = time.Second
	// sessionTimeout outlasts a Ctrl-Z, after which every group would otherwise seem to have been deployed.
	sessionTimeout = 24 * time.Hour
)

// service is a group of plain franz-go consumers. Each member handles one record
// at a time, retries a failure for ever, and tells the monitor nothing.
type service struct {
	group  string
	topic  topic
	handle func(context.Context, *kgo.Record) error
	// pollRecords is Java's max.poll.records.
	pollRecords int
	// pollInterval is Java's max.poll.interval.ms, which franz-go lacks. Zero is none.
	pollInterval time.Duration
	options      []kgo.Opt
}

// decoding lets a plain consumer call a handler that was written for the library.
func decoding[T any](handle func(context.Context, keepup.Message[T]) error) func(context.Context, *kgo.Record) error {
	return func(ctx context.Context, record *kgo.Record) error {
		var m keepup.Message[T]
		if err := json.Unmarshal(record.Value, &m.Data); err != nil {
			return err
		}
		return handle(ctx, m)
	}
}

// calling is a handler that only waits for its downstream.
func calling(takes time.Duration) func(context.Context, *kgo.Record) error {
	return func(ctx context.Context, _ *kgo.Record) error { return call(ctx, takes) }
}

// call stands for a request to a database or another service.
func call(ctx context.Context, takes time.Duration) error {
	sleep(ctx, takes)
	return ctx.Err()
}

// startService returns a function that stops each member.
func (s *Shop) startService(v service, members int) (stops []context.CancelFunc) {
	s.members[v.group] = members
	for range members {
		stops = append(stops, s.startMember(v))
	}
	return stops
}

func (s *Shop) startMember(v service) context.CancelFunc {
	ctx, stop := context.WithCancel(s.ctx)
	options := append(s.clientOptions(podName(v.group),
		kgo.ConsumerGroup(v.group), kgo.ConsumeTopics(v.topic.name), kgo.Balancers(kgo.RangeBalancer()),
		kgo.HeartbeatInterval(heartbeatEvery), kgo.SessionTimeout(sessionTimeout),
		kgo.BlockRebalanceOnPoll(), kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second),
	), v.options...)
	s.running.Go(func() {
		for ctx.Err() == nil {
			client, err := kgo.NewClient(options...)
			if err != nil {
				s.report("start a member of "+v.group, err)
				return
			}
			v.consume(ctx, client)
		}
	})
	return stop
}

func podName(group string) string { return fmt.Sprintf("%s-%05x", group, rand.N(1<<20)) }

// consume returns when the member is stopped, or has lost its place by polling too late.
func (v service) consume(ctx context.Context, client *kgo.Client) {
	leave := sync.OnceFunc(client.CloseAllowingRebalance)
	defer leave()
	waiting := map[int32][]*kgo.Record{}
	var generation int32
	for ctx.Err() == nil {
		fetches := client.PollRecords(ctx, v.pollRecords)
		if _, now := client.GroupMetadata(); now != generation {
			generation = now
			clear(waiting) // after an eager rebalance, whoever owns them fetches them again
		}
		for record := range fetches.RecordsAll() {
			waiting[record.Partition] = append(waiting[record.Partition], record)
		}
		inTime := func() bool { return true }
		if v.pollInterval > 0 {
			// As in Java, the member leaves at once, and finds out only when its batch is done.
			inTime = time.AfterFunc(v.pollInterval, leave).Stop
		}
		done := v.work(ctx, waiting)
		if !inTime() {
			return
		}
		client.MarkCommitRecords(done...)
		client.AllowRebalance()
	}
}

// work handles each partition's records in order. One that fails waits for the next poll, with all that are behind it.
func (v service) work(ctx context.Context, waiting map[int32][]*kgo.Record) (done []*kgo.Record) {
	for partition, records := range waiting {
		for len(records) > 0 && v.handle(ctx, records[0]) == nil {
			done, records = append(done, records[0]), records[1:]
		}
		if waiting[partition] = records; len(records) == 0 {
			delete(waiting, partition)
		}
	}
	return done
}
