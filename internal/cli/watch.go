package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

const quickestSweep, slowestSweep = 200 * time.Millisecond, 5 * time.Second

// groupWatch is a short run of sweeps of one group.
type groupWatch struct {
	collector *collect.Collector
	group     string
	length    time.Duration
	sweeps    int // about so many
	onEvents  func([]diagnose.Event)
}

// watchGroup returns what it has seen when ctx ends early, and the group as it last was.
func (a *app) watchGroup(ctx context.Context, w groupWatch) (*diagnose.Window, *lag.Group, error) {
	now, g, err := sweepVisibleGroup(ctx, w.collector, w.group)
	if err != nil {
		return nil, nil, err
	}
	fmt.Fprintf(a.Stderr, "keepup: watching %s for %s\n", show.Shorten(show.Line(w.group)), show.Seconds(w.length.Seconds()))

	var window diagnose.Window
	var last *lag.Group
	interval, end := min(max(w.length/time.Duration(w.sweeps), quickestSweep), slowestSweep), time.Now().Add(w.length)
	for first := true; first || ctx.Err() == nil; first = false {
		w.onEvents(window.Observe(now, g))
		if last = g; !first && !time.Now().Before(end) { // a rate takes two sweeps
			break
		}
		select {
		case <-time.After(min(interval, time.Until(end))):
		case <-ctx.Done():
		}
		if now, g, err = sweepGroup(ctx, w.collector, w.group); err != nil { // the last values must not pass for current
			now, g = time.Now().UTC(), &lag.Group{Name: w.group, Reason: err.Error()}
		}
	}
	return &window, last, nil
}

func sweepVisibleGroup(ctx context.Context, collector *collect.Collector, group string) (time.Time, *lag.Group, error) {
	now, g, err := sweepGroup(ctx, collector, group)
	if err == nil && len(g.Partitions) == 0 && g.Detail == nil {
		err = fmt.Errorf("group %q: %s", group, g.Reason)
	}
	return now, g, err
}

func sweepGroup(ctx context.Context, collector *collect.Collector, group string) (time.Time, *lag.Group, error) {
	snapshot, err := collector.Sweep(ctx)
	switch {
	case err != nil:
		return time.Time{}, nil, err
	case len(snapshot.Groups) > 0:
		return snapshot.Time, &snapshot.Groups[0], nil
	case len(snapshot.Errors) > 0:
		return time.Time{}, nil, errors.New(errorText(snapshot.Errors[0]))
	default:
		return time.Time{}, nil, fmt.Errorf("group %q is not visible: run keepup access", group)
	}
}
