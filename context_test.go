package keepup

import (
	"context"
	"errors"
	"testing"
	"time"
)

func newCallContext(t *testing.T, timeout time.Duration) (*callContext, context.CancelFunc) {
	owned, cancel := context.WithCancel(t.Context())
	return &callContext{ownership: &ownership{ctx: owned, values: context.Background(), clock: clock{time.Now()}}, deadline: timeout}, cancel
}

func TestCallContextEndsAsARealOneWould(t *testing.T) {
	for name, c := range map[string]struct {
		timeout time.Duration
		end     func(*callContext, context.CancelFunc)
		want    error
	}{
		"time-out":        {20 * time.Millisecond, func(*callContext, context.CancelFunc) { time.Sleep(20 * time.Millisecond) }, context.DeadlineExceeded},
		"partition gone":  {time.Hour, func(_ *callContext, disown context.CancelFunc) { disown() }, context.Canceled},
		"the call's over": {time.Hour, func(ctx *callContext, _ context.CancelFunc) { ctx.end() }, context.Canceled},
	} {
		for _, watchedBefore := range []bool{false, true} {
			ctx, disown := newCallContext(t, c.timeout)
			child, cancelChild := context.Context(ctx), func() {}
			if watchedBefore {
				child, cancelChild = context.WithCancel(ctx)
			}
			c.end(ctx, disown)
			<-child.Done()
			if !errors.Is(ctx.Err(), c.want) || !errors.Is(child.Err(), c.want) || !errors.Is(context.Cause(ctx), c.want) {
				t.Errorf("%s, watched %v: got %v, child %v, cause %v", name, watchedBefore, ctx.Err(), child.Err(), context.Cause(ctx))
			}
			cancelChild()
			disown()
		}
	}
}

func TestCallThatNeverWaitsGetsNoTimer(t *testing.T) {
	ctx, disown := newCallContext(t, time.Hour)
	defer disown()
	if deadline, _ := ctx.Deadline(); ctx.Err() != nil || ctx.Value("key") != nil || time.Until(deadline) < 50*time.Minute || ctx.real.Load() != nil {
		t.Errorf("deadline %s, error %v, real context %v", deadline, ctx.Err(), ctx.real.Load())
	}
}
