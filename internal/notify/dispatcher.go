// Package notify delivers alerts to Alertmanager, Slack, PagerDuty and webhooks, and sends the heartbeat.
//
// It works from where the alerts stand rather than from events: each receiver has a list of what it is
// owed and what it has been told, so handing over the same alert twice sends nothing twice.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// Dispatcher sends notifications. Any goroutine may call it, and only Run waits for the network.
type Dispatcher struct {
	log     *slog.Logger
	client  *http.Client
	changed chan struct{}
	added   chan struct{} // a mailbox needs a worker

	mu        sync.Mutex // guards all below and all that it points to; never held during a request
	config    Config
	mailboxes []*mailbox // in the order of the config
	heartbeat heartbeat
	mutes     []alert.Mute // replaced, never changed
	muteSet   alert.MuteSet
	clusters  []string
}

// Status is how notifications to one receiver are faring. It converts to monitor.ReceiverView.
type Status struct {
	Name         string
	Sent, Failed int64 // attempts
	Waiting      int
	// Error is that of the last attempt, if it failed. It holds no secret.
	Error string
}

// New returns a dispatcher with no receivers. Call Configure, SetMutes and Import, in that order, then Run.
func New(log *slog.Logger) *Dispatcher {
	return &Dispatcher{
		log: log, client: newClient(), changed: make(chan struct{}, 1), added: make(chan struct{}, 1),
		heartbeat: heartbeat{due: make(chan struct{}, 1), status: Status{Name: heartbeatName}},
	}
}

// Configure replaces the config, unless it is invalid. A receiver that keeps its name and kind is told
// nothing again. A new one hears of what is firing at the next Notify.
func (d *Dispatcher) Configure(config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var mailboxes []*mailbox
	for _, r := range config.Receivers {
		m := d.mailbox(r.Name, r.Kind)
		if m == nil {
			m = newMailbox()
		}
		m.configure(r)
		mailboxes = append(mailboxes, m)
	}
	for _, m := range d.mailboxes {
		if !slices.Contains(mailboxes, m) {
			close(m.removed)
			d.warnRemoved(m.receiver.Name, len(m.queue))
			d.warnOfSilencesLeft(m.receiver.Name, m.alertmanager.silences)
			signal(d.changed)
		}
	}
	d.config = config
	d.mailboxes = mailboxes
	signal(d.added)
	return nil
}

func (d *Dispatcher) mailbox(name string, kind Kind) *mailbox {
	for _, m := range d.mailboxes {
		if m.receiver.Name == name && m.receiver.Kind == kind {
			return m
		}
	}
	return nil
}

func (d *Dispatcher) warnRemoved(receiver string, incidents int) {
	if incidents > 0 {
		d.log.Warn("a receiver left the config and will not hear its incidents end: close them by hand",
			"receiver", receiver, "incidents", incidents)
	}
}

// Notify takes every result of the alert engine, changed or not, in the order that it gave them.
func (d *Dispatcher) Notify(result alert.Result) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	for _, m := range d.mailboxes {
		if !m.take(result, d.muteSet, now) {
			continue
		}
		m.dropMutedPast(d.muteSet, now)
		if dropped := m.trim(); dropped > 0 {
			d.log.Error("a receiver is too far behind, and will not hear of some incidents that are over",
				"receiver", m.receiver.Name, "incidents", dropped)
		}
		signal(m.wake)
		signal(d.changed)
	}
}

// SetMutes silences at once what the mutes cover, queued or sent. Call it whenever the mutes or the names of
// the watched clusters change. An incident whose mute has gone is announced again at the next Notify.
func (d *Dispatcher) SetMutes(mutes []alert.Mute, clusters []string) {
	set := alert.NewMuteSet(mutes)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mutes = mutes
	d.muteSet = set
	d.clusters = clusters
	for _, m := range d.mailboxes {
		m.applyMutes(set, time.Now())
		m.repeatEndsOfOthers(clusters)
	}
}

// Changed yields when the state that Export gives should be saved again.
func (d *Dispatcher) Changed() <-chan struct{} { return d.changed }

// Status lists the receivers in the order of the config, and then the heartbeat if there is one.
func (d *Dispatcher) Status() []Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	statuses := []Status{}
	for _, m := range d.mailboxes {
		status := m.status
		status.Waiting = m.waiting()
		status.Error = cmp.Or(status.Error, m.alertmanager.silenceError)
		statuses = append(statuses, status)
	}
	if !d.config.HeartbeatURL.IsZero() {
		statuses = append(statuses, d.heartbeat.status)
	}
	return statuses
}

// Run delivers until ctx ends. A request under way then has two seconds to finish,
// so that it is not repeated after a restart: Export once more when Run has returned.
func (d *Dispatcher) Run(ctx context.Context) {
	defer d.client.CloseIdleConnections()
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { d.sendHeartbeats(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.added:
		}
		d.mu.Lock()
		for _, m := range d.mailboxes {
			if !m.served {
				m.served = true
				workers.Go(func() { d.serve(ctx, m) })
			}
		}
		d.mu.Unlock()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
