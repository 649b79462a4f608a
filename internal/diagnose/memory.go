package diagnose

import (
	"time"
)

// Memory is the little that a window must keep across a restart. It is stored as JSON.
type Memory struct {
	// LastCommit tells a group that has stopped from one that was abandoned long ago.
	LastCommit time.Time `json:"last_commit,omitzero"`
	// HadMembers does the same on a quiet topic, where no commit moves.
	HadMembers bool `json:"had_members,omitempty"`
	// MemberlessSince tells when Kafka will delete the group's commits.
	MemberlessSince time.Time `json:"memberless_since,omitzero"`
	// Versions lets a deploy that happens during the restart get its marker.
	Versions []string `json:"versions,omitempty"`
	// Deploys are those whose cost is still being counted.
	Deploys []deploy `json:"deploys,omitempty"`
}

// Memory returns what Resume needs.
func (w *Window) Memory() Memory {
	m := Memory{LastCommit: w.lastCommit, HadMembers: w.hadMembers, MemberlessSince: w.memberlessSince, Versions: sortedKeys(w.versions)}
	for _, d := range w.deploys {
		m.Deploys = append(m.Deploys, *d)
	}
	return m
}

// Active reports whether the group has ever been seen to have members or to commit.
func (w *Window) Active() bool { return w.hadMembers || !w.lastCommit.IsZero() }

// Resume returns an empty window that remembers what an earlier one knew.
func Resume(m Memory) *Window {
	w := &Window{lastCommit: m.LastCommit, hadMembers: m.HadMembers, memberlessSince: m.MemberlessSince, versions: map[string]float64{}}
	for _, version := range m.Versions {
		w.versions[version] = 0
	}
	for _, d := range m.Deploys {
		w.deploys = append(w.deploys, &d)
	}
	return w
}
