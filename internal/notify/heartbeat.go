package notify

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

const (
	heartbeatName            = "heartbeat"
	defaultHeartbeatInterval = 30 * time.Second
)

type heartbeat struct {
	due    chan struct{}
	last   time.Time
	status Status
}

// Beat says that the monitor has just swept. Nothing else causes a heartbeat, not even a retry,
// so heartbeats stop when sweeps do.
func (d *Dispatcher) Beat() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.heartbeat.last) >= cmp.Or(d.config.HeartbeatInterval, defaultHeartbeatInterval) {
		d.heartbeat.last = time.Now()
		signal(d.heartbeat.due)
	}
}

func (d *Dispatcher) sendHeartbeats(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.heartbeat.due:
		}
		d.mu.Lock()
		to := Receiver{URL: d.config.HeartbeatURL}
		d.mu.Unlock()
		if to.URL.IsZero() {
			continue
		}
		_, failed := d.request(ctx, to, call{method: http.MethodGet})
		if ctx.Err() != nil {
			return
		}
		d.mu.Lock()
		d.count(&d.heartbeat.status, failed)
		d.mu.Unlock()
	}
}
