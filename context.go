package keepup

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// callContext is context.WithDeadline put off until someone needs it. Many calls
// never wait on their context, and a timer would cost more than all the rest of a call.
type callContext struct {
	ownership *ownership
	deadline  sched.Time
	real      atomic.Pointer[realContext]
}

type realContext struct {
	context.Context
	cancel context.CancelFunc
}

// ended stands in for the context of every call that returned without needing one.
var ended = func() *realContext {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return &realContext{ctx, cancel}
}()

func (c *callContext) Deadline() (time.Time, bool) { return c.ownership.clock.wall(c.deadline), true }

func (c *callContext) Done() <-chan struct{} { return c.realize().Done() }

func (c *callContext) Err() error {
	if c.real.Load() == nil && c.ownership.ctx.Err() == nil && c.ownership.clock.now() < c.deadline {
		return nil
	}
	return c.realize().Err()
}

// Value goes through the real context once there is one. The context package asks
// for Done and then for a value to find it, and so derives children with no goroutine.
func (c *callContext) Value(key any) any {
	if made := c.real.Load(); made != nil && made != ended {
		return made.Value(key)
	}
	return c.ownership.values.Value(key)
}

func (c *callContext) realize() *realContext {
	if made := c.real.Load(); made != nil {
		return made
	}
	ctx, cancel := context.WithDeadline(c.ownership.ctx, c.ownership.clock.wall(c.deadline))
	if !c.real.CompareAndSwap(nil, &realContext{ctx, cancel}) {
		cancel()
	}
	return c.real.Load()
}

func (c *callContext) end() {
	if !c.real.CompareAndSwap(nil, ended) {
		c.real.Load().cancel()
	}
}

// clock reads the monotonic clock alone, at half the cost of time.Now.
type clock struct{ origin time.Time }

func (c clock) now() sched.Time              { return time.Since(c.origin) }
func (c clock) wall(at sched.Time) time.Time { return c.origin.Add(at) }
