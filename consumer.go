package keepup

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// Consumer is one member of a consumer group. Its methods are safe for concurrent use.
type Consumer struct {
	config          Config
	routes          map[string]*route // by topic
	observers       []Observer
	observesSuccess bool
	log             *throttledLogger
	clock           clock
	keySeed         maphash.Seed
	partitioner     partitioner
	session         *session

	// Set by Run before anything else starts.
	values  context.Context // Run's, without its cancellation
	commits context.Context // ends when a shutdown has no more time to commit
	client  *kgo.Client
	fail    context.CancelCauseFunc

	committers   []*committer // one for Transform routes and one for the rest, if there are any
	transactor   *transactor  // nil with no Transform route
	destinations destinations

	// Locks are taken in this order: committer.turn, poller.gate, poller.polling, mu.
	// No observer, handler or broker is called under mu.
	mu         sync.Mutex
	drained    *sync.Cond
	scheduler  *sched.Scheduler[*kgo.Record]
	partitions []*partition // every one that this member has ever owned
	pool       pool
	poller     poller
	phase      phase
	joined     bool
	groupErr   error
	// trustedUntil is when calls stop starting, unless the coordinator confirms again that this is a member.
	trustedUntil sched.Time
}

type task = sched.Task[*kgo.Record]

type phase int

const (
	unstarted phase = iota
	running
	stopping
	stopped
)

type route struct {
	Route
	queue      *sched.Route[*kgo.Record]
	committer  *committer
	topicID    [16]byte
	partitions map[int32]*partition

	partitionsAtStart int32 // how many the topic had when Run began

	deadLetters        []*deadLetter
	deadLettersWaiting chan struct{}

	// What observers were last told.
	toldPause     wire.PauseReason
	toldBadDeploy bool
}

// New checks the config and returns a consumer. It makes no connection.
func New(config Config) (*Consumer, error) {
	config, err := config.withDefaults()
	chosen, clientErr := checkClientOptions(config.Client)
	if err = errors.Join(err, clientErr); err != nil {
		return nil, fmt.Errorf("keepup: invalid config: %w", err)
	}
	log := newThrottledLogger(config.Logger.With("group", config.Group))
	c := &Consumer{
		log:    log,
		config: config, routes: map[string]*route{}, clock: clock{time.Now()}, keySeed: maphash.MakeSeed(),
		scheduler:       sched.New[*kgo.Record](sched.Limits{Calls: config.Concurrency, Records: config.Buffer.MaxRecords, Bytes: config.Buffer.MaxBytes}, rand.Float64),
		observers:       append([]Observer{logObserver(log)}, config.Observers...),
		observesSuccess: slices.ContainsFunc(config.Observers, func(o Observer) bool { return o.OnHandled != nil }),
		partitioner:     partitioner{config.Routes, chosen}, destinations: destinations{unusable: map[string]unusableTopic{}},
	}
	c.session = newSession(config, c.clock)
	c.drained = sync.NewCond(&c.mu)
	c.pool.alarmAt = sched.Never
	for _, r := range config.Routes {
		c.routes[r.Topic] = &route{
			Route: r, queue: c.scheduler.AddRoute(r.policy()), committer: c.committerFor(r),
			partitions: map[int32]*partition{}, deadLettersWaiting: make(chan struct{}, 1),
		}
	}
	return c, nil
}

// Run consumes until ctx is cancelled. It then lets running calls finish, commits,
// leaves the group and returns nil. That takes at most DrainTimeout and 7 s, whatever
// the brokers do. Handlers see ctx's values, but not its cancellation.
//
// It returns an error if it cannot start within 30 s: no broker answers, a topic is
// missing, a dead-letter topic cannot be made or used, the group's commits cannot be read
// or have been lost, or a Transform may not transact.
// Later it rides out every fault except the deletion of a topic. A Consumer runs once.
func (c *Consumer) Run(ctx context.Context) error {
	c.mu.Lock()
	first := c.phase == unstarted
	c.phase = max(c.phase, running)
	c.mu.Unlock()
	if !first {
		return errors.New("keepup: Run was called twice: make a new Consumer")
	}
	defer c.enter(stopped)

	c.values = context.WithoutCancel(ctx)
	// live has no deadline, so whatever a stop interrupts sees context.Canceled, and does not take it for a time-out of Kafka's.
	live, fail := context.WithCancelCause(c.values)
	defer fail(nil)
	defer context.AfterFunc(ctx, func() { fail(nil) })()
	c.fail = fail
	commits, endCommits := context.WithCancelCause(c.values)
	defer endCommits(nil)
	c.commits = commits
	clientLife, endClient := context.WithCancel(context.Background())
	defer endClient()
	if err := c.start(live, clientLife); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("keepup: cannot start: %w", err)
	}

	// Dead letters and the watch go on through the drain, so they have a context of their own.
	background, stopBackground := context.WithCancel(c.values)
	var helpers sync.WaitGroup
	for _, committer := range c.committers {
		helpers.Go(func() { c.commitLoop(commits, committer) })
	}
	helpers.Go(func() { c.watch(background) })
	helpers.Go(func() { c.watchMembership(background) })
	helpers.Go(func() { c.watchSilence(live) })
	for _, r := range c.routes {
		helpers.Go(func() { c.writeDeadLetters(background, r) })
	}
	c.pollLoop(live)

	deadline := time.Now().Add(c.config.DrainTimeout + shutdownGrace)
	c.handOverAll(endCommits)
	stopBackground()
	helpers.Wait()
	if c.transactor != nil {
		c.transactor.close()
	}
	c.leave(deadline)
	endClient() // or Close could wait on a broker that is gone
	c.client.Close()
	c.awaitWorkers(deadline)

	if gone, ok := errors.AsType[*topicGoneError](context.Cause(live)); ok {
		return fmt.Errorf("keepup: %w", gone)
	}
	return nil
}

// start joins the group only once the topics are known to be usable.
func (c *Consumer) start(ctx, clientLife context.Context) (err error) {
	if c.client, err = kgo.NewClient(c.clientOptions(clientLife)...); err != nil {
		return err
	}
	c.destinations.client = c.client
	if err = c.prepare(ctx); err != nil {
		c.client.Close()
		return err
	}
	c.mu.Lock()
	c.pool.alarm, c.pool.check = time.AfterFunc(sched.Never, c.onAlarm), time.AfterFunc(sched.Never, c.onSoloCheck)
	for _, m := range c.committers {
		if m.transactional {
			m.timeout = max(m.timeout, c.client.OptValue(kgo.TransactionTimeout).(time.Duration))
		}
	}
	c.mu.Unlock()
	c.client.AddConsumeTopics(slices.Collect(maps.Keys(c.routes))...)
	return nil
}

func (c *Consumer) prepare(ctx context.Context) error {
	if err := c.prepareTopics(ctx); err != nil {
		return err
	}
	if err := c.checkForLostCommits(ctx); err != nil {
		return err
	}
	if c.transactor == nil {
		return nil
	}
	return c.transactor.start(ctx, c.client, c.config.Group)
}

// signal wakes the reader of a channel with room for one, unless that is in hand already.
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (c *Consumer) enter(phase phase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.phase = phase
}

// Pause starts no more calls for these topics, or for all when none is named. Running calls
// go on, fetching stops once the buffer is full, and the member stays in its group.
// For a topic that no route has, it returns an error and pauses nothing.
func (c *Consumer) Pause(topics ...string) error { return c.setPaused(topics, true) }

// Resume undoes Pause.
func (c *Consumer) Resume(topics ...string) error { return c.setPaused(topics, false) }

func (c *Consumer) setPaused(topics []string, paused bool) error {
	for _, topic := range topics {
		if c.routes[topic] == nil {
			return fmt.Errorf("keepup: no route has the topic %q", topic)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	for topic, r := range c.routes {
		if len(topics) == 0 || slices.Contains(topics, topic) {
			r.queue.SetPaused(now, paused)
		}
	}
	c.offerWork(now)
	return nil
}
