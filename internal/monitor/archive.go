package monitor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/history"
)

const (
	// diskPatience is how long the start and the end wait for the disk, and how long a write may take unreported.
	diskPatience = 5 * time.Second
	// callPatience is how long an API call waits, as its write may queue behind others.
	callPatience   = 3 * diskPatience
	retryEvery     = time.Second
	maintainEvery  = time.Minute
	saveStateEvery = time.Minute
)

var errSlowDisk = errors.New("the disk is not answering")

// keeper has the state that must survive a restart.
type keeper interface {
	exportIncidents() ([]byte, error)
	exportMemories() ([]byte, error)
	restore(leftovers) error
}

// leftovers are what an earlier run left in the history.
type leftovers struct {
	incidents, memories []byte
	firing              []alert.Alert
	findings            []history.FindingSpan // the recent ones
}

// archive does all the writing to the history, on its own goroutines. A system
// call on a hung disk cannot be cancelled, so nothing waits for them without a limit.
type archive struct {
	dir     string
	options history.Options
	keeper  keeper
	health  health
	store   atomic.Pointer[history.Store] // nil until it is open
	saved   map[string][]byte             // the state on disk; only run uses it

	wake, closing, closed chan struct{}

	mu      sync.Mutex
	pending batch
	waiters []chan error
}

func newArchive(dir string, options history.Options, keeper keeper, log *slog.Logger) *archive {
	return &archive{
		dir: dir, options: options, keeper: keeper, health: health{log: log}, saved: map[string][]byte{},
		wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}),
	}
}

// start returns only the errors that waiting will not mend, and that make it wrong to run.
func (a *archive) start() error {
	opened := make(chan error, 1)
	go a.run(opened)
	select {
	case err := <-opened:
		if errors.Is(err, history.ErrLocked) || errors.Is(err, history.ErrNewer) {
			a.close()
			return err
		}
	case <-time.After(diskPatience):
	}
	a.health.announce()
	return nil
}

func (a *archive) close() {
	close(a.closing)
	select {
	case <-a.closed:
	case <-time.After(diskPatience):
		a.health.log.Error("stopping without saving the latest state", "error", errSlowDisk)
	}
}

// add never waits.
func (a *archive) add(b batch, waiters ...chan error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pending.join(b) {
		a.health.report(recording, errors.New("the disk is not keeping up, so sweeps are left out of the history"))
	}
	a.waiters = append(a.waiters, waiters...)
	signal(a.wake)
}

// save is add that waits for the write. After an error the batch is still to be written.
func (a *archive) save(ctx context.Context, b batch) error {
	written := make(chan error, 1)
	a.add(b, written)
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(callPatience):
		return errSlowDisk
	}
}

func (a *archive) run(opened chan<- error) {
	defer close(a.closed)
	err := a.open()
	opened <- err
	for retry := time.Tick(retryEvery); err != nil; {
		select {
		case <-a.closing:
			return
		case <-a.wake:
			a.flush(func(b batch) (batch, error) { return b, err })
		case <-retry:
			err = a.open()
		}
	}

	store := a.store.Load()
	defer store.Close()
	ctx, stopMaintaining := context.WithCancel(context.Background())
	var maintaining sync.WaitGroup
	maintaining.Go(func() { a.maintain(ctx, store) })
	defer maintaining.Wait()
	for periodic := time.Tick(saveStateEvery); ; {
		a.flush(a.write)
		select {
		case <-a.wake: // every sweep wakes it, so what failed is tried again
		case <-periodic:
			a.add(batch{incidents: true, memories: true})
		case <-a.closing:
			stopMaintaining()
			a.add(batch{incidents: true, memories: true})
			a.flush(a.write)
			return
		}
	}
}

// open hands out the store only once the saved state is restored, so that it is never overwritten unread.
func (a *archive) open() error {
	return a.health.watch(opening, func() error {
		store, err := history.Open(a.dir, a.options)
		if err != nil {
			return err
		}
		for _, key := range []string{incidentsKey, memoriesKey} {
			if err == nil {
				a.saved[key], err = store.LoadState(context.Background(), key)
			}
		}
		if err == nil {
			err = a.keeper.restore(a.leftovers(store))
		}
		if err != nil {
			return errors.Join(err, store.Close())
		}
		a.store.Store(store)
		return nil
	})
}

// leftovers does without a list that cannot be read, as the state matters more.
func (a *archive) leftovers(store *history.Store) leftovers {
	ctx, left := context.Background(), leftovers{incidents: a.saved[incidentsKey], memories: a.saved[memoriesKey]}
	unended := history.Filter{From: time.Now().AddDate(1000, 0, 0), Limit: history.MaxLimit}
	if list, err := store.Alerts(ctx, unended); err == nil {
		left.firing = list.Alerts
	}
	if list, err := store.Findings(ctx, history.Filter{From: time.Now().Add(-earlierMattersFor), Limit: history.MaxLimit}); err == nil {
		left.findings = list.Findings
	}
	return left
}

// flush writes what is pending, and puts back what is left.
func (a *archive) flush(write func(batch) (left batch, err error)) {
	a.mu.Lock()
	taken, waiters := a.pending, a.waiters
	a.pending, a.waiters = batch{}, nil
	a.mu.Unlock()

	left, err := write(taken)

	a.mu.Lock()
	left.join(a.pending)
	a.pending = left
	a.mu.Unlock()
	for _, waiter := range waiters {
		waiter <- err
	}
}

func (a *archive) maintain(ctx context.Context, store *history.Store) {
	for {
		err := store.Maintain(ctx, time.Now())
		if ctx.Err() != nil {
			return
		}
		a.health.report(maintaining, err)
		pause := maintainEvery
		if err != nil {
			pause = diskPatience
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
