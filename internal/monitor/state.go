package monitor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/history"
)

// The keys in the history's state table. stateVersion rises with that of anything within them.
const (
	incidentsKey = "incidents"
	memoriesKey  = "groups"
	stateVersion = 1
)

// incidentState is one value, so that what has fired and who has been told can never disagree.
type incidentState struct {
	Version    int             `json:"version"`
	Alerts     alert.Engine    `json:"alerts"`
	Deliveries json.RawMessage `json:"deliveries"`
	Mutes      []alert.Mute    `json:"mutes"`
}

type memoryState struct {
	Version  int                          `json:"version"`
	Clusters map[string]map[string]memory `json:"clusters"`
}

func (m *Monitor) exportIncidents() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	deliveries, err := m.dispatcher.Export()
	if err != nil {
		return nil, err
	}
	return json.Marshal(incidentState{stateVersion, m.engine, deliveries, unexpired(m.mutes, time.Now())})
}

func (m *Monitor) exportMemories() ([]byte, error) {
	state := memoryState{stateVersion, map[string]map[string]memory{}}
	for name, c := range m.currentClusters() {
		state.Clusters[name] = c.tracker.memories()
	}
	return json.Marshal(state)
}

func (m *Monitor) currentClusters() map[string]*cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clusters // replaced, never changed
}

// restore takes up what an earlier run saved. Damaged state is dropped: a page repeated is better than no monitor.
func (m *Monitor) restore(left leftovers) error {
	for _, saved := range [][]byte{left.incidents, left.memories} {
		var header struct{ Version int }
		if json.Unmarshal(saved, &header) == nil && header.Version > stateVersion {
			return fmt.Errorf("the state in %s was %w: upgrade, or give another --data-dir", m.archive.dir, history.ErrNewer)
		}
	}
	if err := m.restoreMemories(left.memories); err != nil {
		m.log.Error("what was known of the groups is damaged, and is dropped", "error", err)
	}
	for name, c := range m.currentClusters() {
		c.tracker.remind(name, left.findings)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.restoreIncidents(left.incidents); err != nil {
		m.log.Error("the saved alerts and mutes are damaged, and are dropped", "error", err)
	}
	m.abandon(left.firing)
	m.endRemovedClusters()
	return nil
}

func (m *Monitor) restoreMemories(saved []byte) error {
	var state memoryState
	if len(saved) == 0 {
		return nil
	}
	if err := json.Unmarshal(saved, &state); err != nil {
		return err
	}
	for name, c := range m.currentClusters() {
		memories := state.Clusters[name]
		c.tracker.resume(memories)
		m.mu.Lock()
		if c.sweptUnder == nil { // so that a group is unknown, not absent, while its cluster is down
			c.view.Groups = nil
			for _, group := range slices.Sorted(maps.Keys(memories)) {
				if !memories[group].Gone {
					c.view.Groups = append(c.view.Groups, namedOnly(group, m.config.For(name, group).Limit))
				}
			}
		}
		m.mu.Unlock()
	}
	return nil
}

func (m *Monitor) restoreIncidents(saved []byte) error {
	var state incidentState
	if len(saved) == 0 {
		return nil
	}
	if err := json.Unmarshal(saved, &state); err != nil {
		return err
	}
	m.mutes = slices.Concat(state.Mutes, m.mutes)
	m.applyMutesLocked() // before the deliveries, whose silences would otherwise look left over
	if m.hasFired {
		return nil
	}
	if err := m.dispatcher.Import(state.Deliveries); err != nil {
		return err
	}
	m.engine = state.Alerts
	m.applyMutesLocked() // the config's mutes may have changed since the alerts were saved
	return nil
}

// abandon closes the incidents that the history has as firing and this run has not taken up. They would stay open for ever.
func (m *Monitor) abandon(firing []alert.Alert) {
	known := map[string]bool{}
	for _, a := range m.engine.Alerts() {
		known[a.ID] = true
	}
	for _, a := range firing {
		if !known[a.ID] {
			m.log.Warn("an incident from before the restart could not be taken up: close it by hand at its receivers",
				"cluster", a.Cluster, "group", a.Group, "id", a.ID)
			m.archive.add(batch{alerts: []alert.Alert{a.End(time.Now(), alert.Unwatched, "The monitor restarted without this incident's state.")}})
		}
	}
}
