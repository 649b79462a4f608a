package alert

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const stateVersion = 1

type state struct {
	Version  int                 `json:"version"`
	Clusters map[string]*cluster `json:"clusters"`
}

// MarshalJSON gives all that must survive a restart.
func (e Engine) MarshalJSON() ([]byte, error) {
	return json.Marshal(state{Version: stateVersion, Clusters: e.clusters})
}

// UnmarshalJSON restores what MarshalJSON gave. After an error the engine is as it was.
func (e *Engine) UnmarshalJSON(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("the alert state is damaged: %w", err)
	}
	if s.Version != stateVersion {
		return fmt.Errorf("the alert state has version %d, and this keepup reads version %d: run the keepup that wrote it", s.Version, stateVersion)
	}
	for name, c := range s.Clusters {
		if !c.whole() {
			return fmt.Errorf("the alert state is damaged: part of cluster %q is missing", name)
		}
	}
	e.clusters = s.Clusters
	return nil
}

func (c *cluster) whole() bool {
	if c == nil || c.Incidents == nil || c.Struck == nil {
		return false
	}
	if slices.Contains(c.Later, nil) || slices.Contains(slices.Collect(maps.Values(c.Sightings)), nil) {
		return false
	}
	return c.Incidents.whole() && c.Letters.whole()
}

func (all incidents) whole() bool {
	for _, i := range all {
		if i == nil || i.TrueSince == nil {
			return false
		}
	}
	return true
}
