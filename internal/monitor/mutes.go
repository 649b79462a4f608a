package monitor

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

const maxMutes = 1000

// AddMute gives the mute an id, and applies it at once. It needs a reason and an end.
// It works on a failing disk too, which is when someone may need it; the mute is then saved later.
func (m *Monitor) AddMute(ctx context.Context, mute alert.Mute) (alert.Mute, error) {
	now := time.Now()
	mute.ID = strings.ToLower(rand.Text()[:12])
	mute.FromConfig = false
	mute.Reason = strings.TrimSpace(mute.Reason)
	mute.Until = mute.Until.UTC()
	if err := checkTexts("reason", mute.Reason, mute.Cluster, mute.Group); err != nil {
		return alert.Mute{}, err
	}
	if !mute.Until.After(now) || mute.Until.After(now.AddDate(1, 0, 0)) {
		return alert.Mute{}, refuse(ErrInvalid, "a mute must end in the future, and within a year: put a longer one in the config file")
	}
	view := m.View()
	mute, err := view.tidyMute(mute)
	if err != nil {
		return alert.Mute{}, err
	}
	err = m.changeMutes(ctx, func(mutes []alert.Mute) ([]alert.Mute, error) {
		if len(mutes) >= maxMutes {
			return nil, refuse(ErrInvalid, "there are %d mutes already: remove some, or use a pattern", maxMutes)
		}
		_, err := m.clustersMatching(mute.Cluster)
		return append(mutes, mute), err
	})
	if err != nil {
		return alert.Mute{}, err
	}
	m.log.Info("added a mute", "id", mute.ID, "cluster", mute.Cluster, "group", mute.Group, "until", mute.Until, "reason", mute.Reason)
	return mute, nil
}

// RemoveMute ends a mute that AddMute made.
func (m *Monitor) RemoveMute(ctx context.Context, id string) error {
	err := m.changeMutes(ctx, func(mutes []alert.Mute) ([]alert.Mute, error) {
		switch {
		case slices.ContainsFunc(m.config.Mutes, hasID(id)):
			return nil, refuse(ErrInvalid, "mute %s is from the config file: remove it there, and reload", id)
		case !slices.ContainsFunc(mutes, hasID(id)):
			return nil, refuse(ErrNotFound, "there is no mute %q: it may have expired", id)
		}
		return slices.DeleteFunc(mutes, hasID(id)), nil
	})
	if err == nil {
		m.log.Info("removed a mute", "id", id)
	}
	return err
}

func hasID(id string) func(alert.Mute) bool {
	return func(mute alert.Mute) bool { return mute.ID == id }
}

func (m *Monitor) changeMutes(ctx context.Context, change func([]alert.Mute) ([]alert.Mute, error)) error {
	m.mu.Lock()
	mutes, err := change(unexpired(m.mutes, time.Now()))
	if err == nil {
		m.mutes = mutes
		m.applyMutesLocked()
	}
	m.mu.Unlock()
	if err == nil {
		_ = m.archive.save(ctx, batch{incidents: true}) // the view reports a failure
	}
	return err
}

// applyMutesLocked makes a change to the mutes count at once, and not only from the next sweep.
func (m *Monitor) applyMutesLocked() {
	now := time.Now()
	mutes := m.activeMutes(now)
	m.dispatcher.SetMutes(mutes, m.config.ClusterNames())
	changed := m.engine.ApplyMutes(now, mutes)
	m.recordChangesLocked(changed)
	for _, a := range changed {
		c := m.clusters[a.Cluster]
		if !a.Muted && c != nil && c.started {
			signal(c.wake) // receivers hear again as soon as a sweep finds that the trouble goes on
		}
	}
}

func (m *Monitor) activeMutes(now time.Time) []alert.Mute {
	return unexpired(slices.Concat(m.config.Mutes, m.mutes), now)
}

// unexpired returns a copy.
func unexpired(mutes []alert.Mute, now time.Time) []alert.Mute {
	return slices.DeleteFunc(append([]alert.Mute{}, mutes...), func(mute alert.Mute) bool { return mute.Expired(now) })
}
