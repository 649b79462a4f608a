// Package monitor sweeps clusters, and feeds what it finds to diagnosis, alerts, notifications and history.
//
// Each cluster has its own loop, and only the archive touches the disk, so neither a dead cluster nor a
// dead disk holds up the rest. Locks are taken in this order, and none is held across I/O:
// a cluster's tracker, the monitor, then the dispatcher or the archive.
package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/notify"
)

// Options are what a reload cannot change.
type Options struct {
	DataDir string
	Logger  *slog.Logger
}

// Monitor is running until it is closed. It is safe for concurrent use.
type Monitor struct {
	log        *slog.Logger
	first      *config.Config
	newSource  func(*slog.Logger) source
	dispatcher *notify.Dispatcher
	archive    *archive

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	mu             sync.Mutex
	config         *config.Config
	configError    string
	checkedEntries bool // whether this config's group entries have been held against the groups
	clusters       map[string]*cluster
	engine         alert.Engine
	hasFired       bool         // since the start
	mutes          []alert.Mute // from the API; replaced, never changed
}

// Start restores the saved state and begins to sweep. It waits for no cluster, and only briefly for the disk.
// It fails when the data directory belongs to another monitor or to a newer version.
func Start(c *config.Config, options Options) (*Monitor, error) {
	return start(c, options, newKafkaSource)
}

func start(c *config.Config, options Options, newSource func(*slog.Logger) source) (*Monitor, error) {
	log := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	m := &Monitor{log: log, first: c, newSource: newSource, dispatcher: notify.New(log), clusters: map[string]*cluster{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.archive = newArchive(options.DataDir, history.Options{Retention: c.Retention}, m, log)
	if err := m.adopt(c); err != nil {
		return nil, err
	}
	if err := m.archive.start(); err != nil {
		return nil, err
	}
	m.running.Go(func() { m.dispatcher.Run(m.ctx) })
	m.running.Go(m.saveDeliveries)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.startClusters()
	return m, nil
}

// Close stops sweeping and saves the state. It gives up on a disk that does not answer.
func (m *Monitor) Close() {
	m.mu.Lock()
	m.stop() // under the lock, so that no reload starts a loop after it
	m.mu.Unlock()
	m.running.Wait()
	m.archive.close()
}

// History returns the store, for queries. Old data can often be read while new data cannot be written.
func (m *Monitor) History() (*history.Store, error) {
	if store := m.archive.store.Load(); store != nil {
		return store, nil
	}
	return nil, refuse(ErrUnavailable, "the history is not open: %s", m.archive.health.problem())
}

// Reload switches to the config that load gives, or keeps the old one and reports why.
// A cluster that keeps its name keeps all that is known of it.
func (m *Monitor) Reload(load func() (*config.Config, error)) {
	c, err := load()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	if err == nil {
		err = m.adopt(c)
	}
	if err != nil {
		m.configError = err.Error()
		m.log.Error("the new config is refused, and the old one stays", "error", err)
		return
	}
	m.startClusters()
	if c.Retention != m.first.Retention {
		m.log.Warn("a change needs a restart", "setting", "history.retention")
	}
	if c.Notify.ExternalURL != m.first.Notify.ExternalURL {
		m.log.Warn("a change needs a restart, except in the links of notifications", "setting", "external_url")
	}
	m.log.Info("reloaded the config", "clusters", c.ClusterNames())
}

func (m *Monitor) adopt(c *config.Config) error {
	if err := m.dispatcher.Configure(c.Notify); err != nil {
		return err
	}
	m.config = c
	m.configError = ""
	m.checkedEntries = false
	for _, warning := range c.Warnings {
		m.log.Warn(warning)
	}
	clusters := map[string]*cluster{}
	for _, name := range c.ClusterNames() {
		if clusters[name] = m.clusters[name]; clusters[name] == nil {
			clusters[name] = m.newCluster(name)
		}
	}
	for name, old := range m.clusters {
		if clusters[name] == nil {
			old.stop()
		}
	}
	m.clusters = clusters
	m.applyMutesLocked()
	return nil
}

// startClusters has every cluster swept at once under the current config.
func (m *Monitor) startClusters() {
	m.endRemovedClusters()
	for _, c := range m.clusters {
		if c.started {
			signal(c.wake)
		} else {
			c.started = true
			m.running.Go(c.run)
		}
	}
}

func (m *Monitor) endRemovedClusters() {
	for _, result := range m.engine.KeepOnly(time.Now(), m.config.ClusterNames()) {
		m.announce(result)
	}
}

// announce passes on a result of the alert engine. The caller holds the lock, which keeps the results in order.
func (m *Monitor) announce(result alert.Result) {
	m.dispatcher.Notify(result)
	m.recordChangesLocked(result.Changed)
	if len(result.Changed) > 0 {
		m.hasFired = true
	}
}

// recordChangesLocked writes alerts that have changed to the log and the history.
func (m *Monitor) recordChangesLocked(changed []alert.Alert) {
	for _, a := range changed {
		level := slog.LevelWarn
		if a.State == alert.Resolved {
			level = slog.LevelInfo
		}
		m.log.Log(m.ctx, level, "alert "+string(a.State), "cluster", a.Cluster, "group", a.Group, "id", a.ID,
			"severity", a.Severity, "muted", a.Muted, "summary", a.Public().Summary)
	}
	if len(changed) > 0 {
		m.archive.add(batch{alerts: changed, incidents: true})
	}
}

func (m *Monitor) saveDeliveries() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.dispatcher.Changed():
			m.archive.add(batch{incidents: true})
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
