package collect

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// noteLifetime is several times the interval at which a member on our library rewrites its notes.
const noteLifetime = time.Minute

// Reader is a group that reads a topic, or will when it runs again.
type Reader struct {
	Group   string `json:"group"`
	Members int    `json:"members"`
	// OnLibrary says that the group skips records replayed for another.
	OnLibrary bool `json:"on_library"`
}

// Readers returns the groups that read each topic, and in sentences why some may be missing.
func Readers(ctx context.Context, client *kgo.Client, timeout time.Duration) (byTopic map[string][]Reader, doubts []string, err error) {
	s := New(client, Options{Timeout: timeout}).newSweep()
	groups, err := s.loadGroups(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range s.errors {
		doubts = append(doubts, e.Message)
	}
	byTopic = map[string][]Reader{}
	for _, g := range groups {
		if err := g.err(); err != nil {
			doubts = append(doubts, fmt.Sprintf("group %s: %s", g.name, explain(err)))
		}
		for _, topic := range g.topicsRead() {
			byTopic[topic] = append(byTopic[topic], Reader{g.name, len(g.roster), g.onLibrary(topic, s.time)})
		}
	}
	return byTopic, doubts, ctx.Err()
}

// onLibrary asks for a note on every commit, as a group may be halfway through a move from another client.
func (g *group) onLibrary(topic string, now time.Time) (noted bool) {
	for tp, c := range g.commits {
		if tp.topic != topic {
			continue
		}
		if note := c.position.Note; note == nil || len(g.roster) > 0 && now.Sub(note.WrittenAt) > noteLifetime {
			return false
		}
		noted = true
	}
	return noted
}
