package collect

import (
	"context"
	"errors"
	"slices"
	"time"
)

// slowLifetime is how long a partition that was found to be slow is asked about apart from the others.
const slowLifetime = 10 * time.Minute

var errNoTime = errors.New("the time allowed for it ran out")

// method is a way to time a waiting record. A topic can be slow for one and quick for the other.
type method int

const (
	byReading method = iota
	bySearching
	methods
)

// task is what remains to be asked about one log.
type task interface {
	partitionLog() *partitionLog
	active() bool
	// remote reports whether the task is known to need the remote tier.
	remote() bool
	fail(error)
}

// brokerState is what one sweep has learnt of a broker. Only the goroutine that works on that broker uses it.
type brokerState struct {
	// boundsTook is how long the broker took to give its logs' bounds. That is the yardstick for a slow answer.
	boundsTook         time.Duration
	listOffsetsVersion int16
	spentOnSlow        [methods]time.Duration
}

func (s *sweep) stateOf(broker int32) *brokerState {
	state, _ := s.brokerStates.LoadOrStore(broker, &brokerState{})
	return state.(*brokerState)
}

// pacer runs one broker's tasks so that a slow topic costs only itself. A request is as slow as its
// slowest partition, so quick topics share their requests, and slow ones take turns in a time of their own.
type pacer[T task] struct {
	*sweep
	broker *brokerState
	method method
	// deadline is when to stop starting requests. It is zero for never.
	deadline time.Time
	// request sends one request, for as many of the tasks as fit, and returns the size of the answer.
	// It deals with every error but a time-out.
	request func(ctx context.Context, tasks []T, timeout time.Duration) (bytes int, stall *stallError)
}

// outcome is how one request went.
type outcome struct {
	took  time.Duration
	slow  bool
	stall *stallError
}

// run ends with no task active.
func (p *pacer[T]) run(ctx context.Context, tasks []T) {
	p.runTogether(ctx, tasks)
	p.runSlow(ctx, filter(tasks, func(t T) bool { return t.active() && p.isSlow(t) }))
	failAll(tasks, errNoTime)
}

func (p *pacer[T]) runTogether(ctx context.Context, tasks []T) {
	mayFindSlowTopic := true
	extended := false
	for !p.expired(ctx) {
		tasks = filter(tasks, func(t T) bool { return t.active() && !p.isSlow(t) })
		if len(tasks) == 0 {
			return
		}
		began := time.Now()
		result := p.send(ctx, tasks, p.requestTimeout())
		if !result.slow {
			continue
		}
		topics := splitByTopic(tasks)
		if len(topics) > 1 && mayFindSlowTopic {
			mayFindSlowTopic = p.findSlowTopics(ctx, topics)
			// The quick topics get back the time that this took, but only once, so that the sweep ends.
			if mayFindSlowTopic && !extended && !p.deadline.IsZero() {
				p.deadline = p.deadline.Add(time.Since(began))
				extended = true
			}
			continue
		}
		if len(topics) == 1 {
			p.markSlow(tasks, result)
		}
		if result.stall != nil {
			failAll(tasks, result.stall)
		}
	}
}

// findSlowTopics sends one request for each topic alone, and reports whether any was slow.
// It goes on past the deadline. Otherwise a topic that hangs would never be found, and would cost every sweep all its time.
func (p *pacer[T]) findSlowTopics(ctx context.Context, topics [][]T) (found bool) {
	began := time.Now()
	for _, tasks := range topics {
		if ctx.Err() != nil || time.Since(began) > p.options.Timeout {
			break
		}
		tasks = filter(tasks, T.active)
		if len(tasks) == 0 {
			continue
		}
		if result := p.send(ctx, tasks, p.options.Timeout/2); result.slow {
			p.markSlow(tasks, result)
			found = true
		}
	}
	return found
}

// slowTopic is one topic's place in the queue of slow ones.
type slowTopic[T task] struct {
	tasks []T
	// perRequest doubles while the answers are quick, so that a topic which was slow by chance loses little.
	perRequest int
}

// runSlow gives each topic one request in turn. What was served longest ago goes first, so that over several sweeps all are.
func (p *pacer[T]) runSlow(ctx context.Context, tasks []T) {
	slices.SortStableFunc(tasks, func(a, b T) int {
		return p.memoryOf(a).servedAt.Compare(p.memoryOf(b).servedAt)
	})
	var queue []slowTopic[T]
	for _, ofTopic := range splitByTopic(tasks) {
		queue = append(queue, slowTopic[T]{tasks: ofTopic, perRequest: 1})
	}
	for len(queue) > 0 && !p.expired(ctx) && p.broker.spentOnSlow[p.method] < p.slowAllowance() {
		topic := queue[0]
		queue = queue[1:]
		topic.tasks = filter(topic.tasks, T.active)
		if len(topic.tasks) > 0 {
			p.serve(ctx, &topic)
			queue = append(queue, topic)
		}
	}
}

func (p *pacer[T]) serve(ctx context.Context, topic *slowTopic[T]) {
	// Before Kafka 4.2 a fetch serves one remote partition, and before 4.0 a search takes them one after another.
	remote := slices.ContainsFunc(topic.tasks, T.remote)
	served := topic.tasks[:min(topic.perRequest, len(topic.tasks))]
	result := p.send(ctx, served, p.requestTimeout())
	if remote || result.slow {
		p.broker.spentOnSlow[p.method] += result.took
		topic.perRequest = 1
	} else {
		topic.perRequest = 2 * len(served)
	}
	if result.stall != nil && len(served) == 1 {
		served = topic.tasks
		failAll(served, result.stall)
	}
	for _, t := range served {
		p.memoryOf(t).servedAt = p.time
	}
}

func (p *pacer[T]) send(ctx context.Context, tasks []T, timeout time.Duration) outcome {
	began := time.Now()
	bytes, stall := p.request(ctx, tasks, timeout)
	took := time.Since(began)

	// A far or busy broker is slow for every topic, and so is a large answer on a thin link.
	const perByteOnAThinLink = time.Microsecond
	usual := p.options.Timeout/25 + 2*p.broker.boundsTook + time.Duration(bytes)*perByteOnAThinLink
	return outcome{took: took, slow: stall != nil || took > usual, stall: stall}
}

// requestTimeout is short for a monitor, whose next sweep must not be late. A single measurement has only this chance.
func (p *pacer[T]) requestTimeout() time.Duration {
	switch {
	case p.options.ReadBudget > 0:
		return p.options.Timeout / 2
	case p.method == byReading:
		return fetchTimeout(p.options.Timeout)
	default:
		return p.options.Timeout
	}
}

// slowAllowance is how long one sweep spends on a broker's slow topics, by each method.
func (p *pacer[T]) slowAllowance() time.Duration {
	if p.options.ReadBudget > 0 {
		return p.options.Timeout / 2
	}
	return 2 * p.options.Timeout
}

func (p *pacer[T]) expired(ctx context.Context) bool {
	return ctx.Err() != nil || !p.deadline.IsZero() && time.Now().After(p.deadline)
}

// paceMemory is what is remembered of how quickly one method works on one log.
type paceMemory struct {
	slowUntil time.Time
	servedAt  time.Time // the last sweep that gave it a turn among the slow ones
}

func (p *pacer[T]) memoryOf(t T) *paceMemory { return &t.partitionLog().memory.pace[p.method] }

func (p *pacer[T]) isSlow(t T) bool { return t.remote() || p.time.Before(p.memoryOf(t).slowUntil) }

func (p *pacer[T]) markSlow(tasks []T, result outcome) {
	p.broker.spentOnSlow[p.method] += result.took
	for _, t := range tasks {
		p.memoryOf(t).slowUntil = p.time.Add(slowLifetime)
	}
}

func failAll[T task](tasks []T, err error) {
	for _, t := range filter(tasks, T.active) {
		t.fail(err)
	}
}

// splitByTopic keeps the order of each topic's tasks, and orders the topics by their first.
func splitByTopic[T task](tasks []T) (topics [][]T) {
	places := map[string]int{}
	for _, t := range tasks {
		name := t.partitionLog().topic
		place, known := places[name]
		if !known {
			place = len(topics)
			places[name] = place
			topics = append(topics, nil)
		}
		topics[place] = append(topics[place], t)
	}
	return topics
}
