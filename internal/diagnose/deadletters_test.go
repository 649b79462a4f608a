package diagnose_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func TestUncountedDeadLettersAreMentionedAndNoFault(t *testing.T) {
	m := newModel(t, 2, 1)
	letters := lag.DeadLetters{Topic: "orders-dlt", OutstandingReason: "Read is denied"}
	m.edit = func(g *lag.Group) { g.Detail.DeadLetters = []lag.DeadLetters{letters} }
	mentions(t, m.expect(m.run(60)), "outstanding in orders-dlt is unknown", "Read is denied", "keepup dlt list orders-dlt")

	letters.Outstanding, letters.OutstandingReason = &lag.Outstanding{Unread: 9}, ""
	mentions(t, m.expect(m.run(10)), "has not been read yet")
	letters.Outstanding = &lag.Outstanding{}
	if r := m.run(10); len(r.Findings) > 0 {
		t.Errorf("got %+v", r.Findings)
	}
}
