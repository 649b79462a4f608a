package cli

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	progressAfter       = 2 * time.Second
	progressOnTerminal  = 200 * time.Millisecond
	progressInLog       = 5 * time.Second
	clearLine, clearAll = "\r\x1b[K", "\x1b[H\x1b[2J"
)

// progress tells stderr how far a long sweep has come.
type progress struct {
	done, total atomic.Int64
}

func (p *progress) update(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}

func (p *progress) String() string {
	if p.total.Load() == 0 {
		return "keepup: asking the brokers for groups and commits"
	}
	return fmt.Sprintf("keepup: measured %s of %s", show.Number(p.done.Load()), show.Count(p.total.Load(), "partition"))
}

// progressFunc is any other long step's report.
type progressFunc func() string

func (f progressFunc) String() string { return f() }

func progressBar(done, total int64) string {
	const width = 24
	filled := int(min(width, width*done/max(1, total)))
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", width-filled) + "]"
}

// showProgress reports until the returned func is called. A quick step prints nothing.
func (a *app) showProgress(p fmt.Stringer) (stop func()) {
	_, terminal := a.terminalOf(a.Stderr)
	stopped := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for wait := progressAfter; ; {
			select {
			case <-stopped:
				if terminal && wait != progressAfter {
					fmt.Fprint(a.Stderr, clearLine)
				}
				return
			case <-time.After(wait):
			}
			if terminal {
				fmt.Fprint(a.Stderr, clearLine, p)
				wait = progressOnTerminal
			} else {
				fmt.Fprintln(a.Stderr, p)
				wait = progressInLog
			}
		}
	})
	return func() {
		close(stopped)
		reporting.Wait()
	}
}
