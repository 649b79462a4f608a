//go:build linux

package bench

import (
	"sync"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// An optimized broker serves a backlog faster, but its compiler takes a core for minutes under small requests.
const optimized, quickToWarm = true, false

func startBroker(b *testing.B, fullCompiler bool) *testbed.Cluster {
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Heap: "1g", Optimized: fullCompiler})
	// The first commit creates the offsets topic, which no contender should wait for.
	kafka.Commit(testbed.Name("group"), kafka.Topic(1), 0)
	return kafka
}

// entry is a contender's place in a contest.
type entry struct {
	contender string
	rounds    int
	backlog   func() backlog
}

// lazyBacklog fills a topic only if a selected contender needs it.
func lazyBacklog(b *testing.B, kafka *testbed.Cluster, records int, draw keyDraw) func() backlog {
	return sync.OnceValue(func() backlog { return newBacklog(b, kafka, scaled(b, records), smallRecord, draw) })
}

// standing is a contender's outcomes, one a round.
type standing struct {
	contender string
	outcomes  []outcome
}

// contest runs the entries in turn, round after round, so that a drift in the machine's speed falls on all.
func contest(b *testing.B, entries []entry, play func(entry) outcome) []standing {
	var chosen []entry
	var standings []standing
	rounds := 0
	for _, e := range entries {
		if selected(b, e.contender) {
			chosen, standings = append(chosen, e), append(standings, standing{contender: e.contender})
			rounds = max(rounds, e.rounds)
		}
	}
	if len(chosen) == 0 {
		b.Skipf("%s names none of its contenders", onlyVariable)
	}
	for round := range rounds {
		for i, e := range chosen {
			if round < e.rounds {
				standings[i].outcomes = append(standings[i].outcomes, play(e))
			}
		}
	}
	return standings
}
