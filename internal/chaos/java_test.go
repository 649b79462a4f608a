//go:build unix

package chaos_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Java offers the range assignor, then cooperative-sticky. So a member with the library's
// default turns the group to the second, and one with a range balancer keeps it on the first.
func TestRollingMoveFromJava(t *testing.T) {
	const members = 2
	tr := newTraffic(t, testbed.Dedicated(t, testbed.ApacheOptions{}), 1)
	groups := []*group{newGroup(tr, classicMember), newGroup(tr, rangeMember)}
	each := func(step func(*group)) {
		for _, g := range groups {
			step(g)
		}
		for _, g := range groups {
			g.awaitHealthy()
		}
	}

	tr.flow(500, allOrdinary)
	each(func(g *group) {
		for range members {
			g.start(javaMember)
		}
	})
	for range members {
		each(func(g *group) { g.start(g.program) })
		each(func(g *group) { g.stop(g.members[0]) })
	}

	source := tr.finish()
	for _, g := range groups {
		report := g.check(source)
		t.Logf("to %s members: %d records, %d duplicates", g.program, report.Records, report.Duplicates)
		if err := report.Err(); err != nil || report.DeadLetters > 0 {
			t.Errorf("to %s members: %d dead letters; %v", g.program, report.DeadLetters, err)
		}
	}
}
