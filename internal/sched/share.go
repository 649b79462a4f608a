package sched

// Routes share one limit on calls. A call cannot be taken back once it hangs, so a busy route
// leaves some of the limit free for the routes that have little running.

// callsPerFreeCall is how many calls a route may run for each one that it leaves free.
// One route alone can so use three quarters of the limit.
const callsPerFreeCall = 3

// Calls returns how many of the route's calls are running.
func (r *Route[R]) Calls() int { return r.calls }

// AtLimit reports whether the route may start no call until one ends.
func (r *Route[R]) AtLimit() bool {
	if r.policy.MaxCalls > 0 {
		return r.calls >= r.policy.MaxCalls
	}
	s := r.scheduler
	if s.limits.Calls == 0 {
		return false
	}
	free := s.limits.Calls - s.calls
	toLeaveFree := (r.calls + callsPerFreeCall - 1) / callsPerFreeCall
	if free > toLeaveFree {
		return false
	}
	for _, other := range s.routes {
		if other.calls < min(other.share(), r.calls) {
			return true
		}
	}
	return free <= 0
}

// share is how many calls a route must have running before the others stop leaving room for it.
func (r *Route[R]) share() int {
	share := max(1, r.scheduler.limits.Calls/(callsPerFreeCall+1))
	if r.policy.MaxCalls > 0 {
		return min(share, r.policy.MaxCalls)
	}
	return share
}
