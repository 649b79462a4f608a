package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// longestWait is how long a request waits for its turn before it is refused.
	longestWait = 5 * time.Second
	// longestStall is how long a client may take none of its answer while others wait for the memory.
	longestStall = 2 * time.Second
	// stallCheckInterval is how often a waiting request looks for stalled clients.
	stallCheckInterval = 100 * time.Millisecond
)

// laneLimits bound the memory that one kind of request can take.
type laneLimits struct {
	name string // of the requests, in the plural
	// building is how many answers may be built at once.
	building int
	// waiting is how many requests may wait for a turn.
	waiting int
	// unsentMiB stops new turns while so much has been built and not yet sent.
	unsentMiB int
}

// lane gives requests of one kind their turns. Lanes share nothing, so a flood of one kind leaves the others alone.
//
// The latest request to arrive gets the next turn. After a burst from clients that hang, a person who opens the
// dashboard is then served first, and not after the whole burst.
type lane struct {
	laneLimits

	mu          sync.Mutex
	queue       []*turn // the oldest first
	builders    int
	senders     map[*turn]bool
	unsentBytes int
}

// turn is one request's passage through a lane: it waits, builds its answer, and sends it.
// Its fields are guarded by the lane's lock.
type turn struct {
	lane *lane
	// admitted receives once: true when the request may build its answer, and false when it is pushed out of the queue.
	admitted chan bool
	// disconnect makes the sending of the answer fail.
	disconnect func()

	isBuilding  bool
	unsentBytes int
	lastSent    time.Time
}

func newLane(limits laneLimits) *lane {
	return &lane{laneLimits: limits, senders: map[*turn]bool{}}
}

// enter waits for a turn. The caller must end the turn that it is given.
func (l *lane) enter(ctx context.Context, disconnect func()) (*turn, error) {
	t := &turn{lane: l, admitted: make(chan bool, 1), disconnect: disconnect}
	l.join(t)
	if t.awaitAdmission(ctx) {
		return t, nil
	}
	t.end()
	return nil, refuse(http.StatusServiceUnavailable,
		"the server is busy with other %s: try again in a few seconds, send fewer at once, and read each answer to its end", l.name)
}

func (l *lane) join(t *turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, t)
	l.admitLocked()
	if len(l.queue) > l.waiting {
		l.queue[0].admitted <- false
		l.queue = slices.Delete(l.queue, 0, 1)
	}
}

func (t *turn) awaitAdmission(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	for {
		select {
		case admitted := <-t.admitted:
			return admitted
		case <-ctx.Done():
			return false
		case <-time.After(stallCheckInterval):
			for _, stalled := range t.lane.dropStalled() {
				stalled.disconnect()
			}
		}
	}
}

func (l *lane) isFullLocked() bool { return l.unsentBytes >= l.unsentMiB<<20 }

func (l *lane) admitLocked() {
	for len(l.queue) > 0 && l.builders < l.building && !l.isFullLocked() {
		last := len(l.queue) - 1
		t := l.queue[last]
		l.queue = slices.Delete(l.queue, last, last+1)
		t.isBuilding = true
		l.builders++
		t.admitted <- true
	}
}

// dropStalled makes room by giving up on the clients that have stalled for longest. The caller disconnects them.
func (l *lane) dropStalled() []*turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	var dropped []*turn
	for l.isFullLocked() {
		var stalest *turn
		for t := range l.senders {
			if stalest == nil || t.lastSent.Before(stalest.lastSent) {
				stalest = t
			}
		}
		if time.Since(stalest.lastSent) < longestStall {
			break
		}
		stalest.releaseLocked()
		dropped = append(dropped, stalest)
	}
	l.admitLocked()
	return dropped
}

// startSending lets the next request build, and counts this answer as unsent.
func (t *turn) startSending(bytes int) {
	l := t.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	t.releaseLocked()
	t.unsentBytes = bytes
	t.lastSent = time.Now()
	l.senders[t] = true
	l.unsentBytes += bytes
	l.admitLocked()
}

// sent notes that the client has taken a part of its answer.
func (t *turn) sent(bytes int) {
	l := t.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.senders[t] {
		return
	}
	t.unsentBytes -= bytes
	t.lastSent = time.Now()
	l.unsentBytes -= bytes
	l.admitLocked()
}

// end gives back whatever the turn holds. It may be called more than once.
func (t *turn) end() {
	l := t.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = slices.DeleteFunc(l.queue, func(waiting *turn) bool { return waiting == t })
	t.releaseLocked()
	l.admitLocked()
}

func (t *turn) releaseLocked() {
	l := t.lane
	if t.isBuilding {
		t.isBuilding = false
		l.builders--
	}
	l.unsentBytes -= t.unsentBytes
	t.unsentBytes = 0
	delete(l.senders, t)
}
