package diagnose_test

import (
	"math"
	"testing"
)

func TestCapacityShowsOnlyAtFullStretch(t *testing.T) {
	m := newModel(t, 4, 2) // each member can do 40 a second
	if r := m.run(120); r.MemberCapacity != nil {
		t.Errorf("members with time to spare show a capacity of %v", *r.MemberCapacity)
	}
	m.setInput(30)
	if r := m.run(300); r.MemberCapacity == nil || math.Abs(*r.MemberCapacity-40) > 1 {
		t.Fatalf("got %+v", r)
	}
	m.join("worker-2", 40)
	if r := m.run(10); r.MemberCapacity != nil {
		t.Errorf("rates from before a rebalance show a capacity of %v", *r.MemberCapacity)
	}

	m = newModel(t, 4, 1)
	m.run(60)
	m.logs[0].stuck = true
	if r := m.run(300); r.MemberCapacity != nil {
		t.Errorf("a stuck partition shows a capacity of %v", *r.MemberCapacity)
	}
}
