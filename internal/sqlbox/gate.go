package sqlbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"weak"
)

// Gate keeps handlers from taking the last connection of a pool. They hold theirs for as long
// as they run, and the relay's lease, the metrics and pruning each need one for a moment.
type Gate struct {
	usage  PoolUsage
	places *places
}

// PoolUsage returns a pool's connections in use, and its size. A size of 0 is no limit.
type PoolUsage func() (inUse, size int)

// places holds a token for each handler that is inside the gate.
type places struct {
	mu     sync.Mutex
	tokens chan struct{}
}

// placesByPool lets every inbox and outbox on one pool count together. Its keys are weak pointers.
var placesByPool sync.Map

// NewGate returns a gate that shares its count with every other gate of the same pool.
func NewGate[Pool any](pool *Pool, usage PoolUsage) *Gate {
	key := weak.Make(pool)
	shared, existed := placesByPool.LoadOrStore(key, new(places))
	if !existed {
		runtime.AddCleanup(pool, placesByPool.Delete, any(key))
	}
	return &Gate{usage: usage, places: shared.(*places)}
}

// resize returns the tokens for a limit. A database/sql pool can change its size at any time.
func (p *places) resize(limit int) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cap(p.tokens) != limit {
		p.tokens = make(chan struct{}, limit)
	}
	return p.tokens
}

func (g *Gate) enter(ctx context.Context) (leave func(), err error) {
	_, size := g.usage()
	if size <= 1 { // it has no limit, or nothing to spare
		return func() {}, nil
	}
	tokens := g.places.resize(size - 1)
	select {
	case tokens <- struct{}{}:
		return func() { <-tokens }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for one of the pool's %d connections: %w: make the pool larger than Concurrency", size, ctx.Err())
	}
}

// Explain adds the likely cause to a time-out that came while the pool had no connection free.
func (g *Gate) Explain(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if inUse, size := g.usage(); size > 0 && inUse >= size {
		return fmt.Errorf("%w: the pool has all its connections in use (%d): make it larger", err, size)
	}
	return err
}
