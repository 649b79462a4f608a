package keepup

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// contextsPerAllocation spreads one allocation over many calls. A context cannot be reused, as a handler may keep it.
const contextsPerAllocation = 32

// call is one run of a handler. Each worker has one, and reuses it.
type call struct {
	tasks     []*task
	partition *partition
	ownership *ownership
	started   sched.Time

	errs     []error // by task
	shared   bool    // one error failed several records
	results  []sched.Result
	product  *product      // of a Transform
	contexts []callContext // not yet used
}

var errGoexit = errors.New("the handler called runtime.Goexit")

// run calls the handler and fills in errs. If the handler ends its goroutine, so does run, with errs filled in.
func (c *call) run() {
	n := len(c.tasks)
	c.errs = slices.Grow(c.errs[:0], n)[:n]
	clear(c.errs)
	c.shared = false
	if len(c.contexts) == 0 {
		c.contexts = make([]callContext, contextsPerAllocation)
	}
	ctx := &c.contexts[0]
	c.contexts = c.contexts[1:]
	ctx.ownership, ctx.deadline = c.ownership, c.started+c.partition.route.Timeout

	returned := false
	defer func() {
		ctx.end()
		if returned {
			return
		}
		err := errGoexit
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
		c.shared = n > 1
		for i := range c.errs {
			if c.errs[i] == nil {
				c.errs[i] = err
			}
		}
	}()
	c.partition.route.Handler.call(ctx, c)
	returned = true
}

// judge turns errs into results, and reports whether any is not a success.
func (c *call) judge() (failed bool) {
	c.results = c.results[:0]
	for _, err := range c.errs {
		if err == nil {
			c.results = append(c.results, sched.Result{})
		} else {
			result := resultOf(err)
			result.Shared = c.shared && result.Outcome != sched.Undecodable && result.Outcome != sched.HandedOff
			c.results, failed = append(c.results, result), true
		}
	}
	return failed
}
