package testbed

import (
	"testing"
	"time"
)

const (
	pollInterval = 25 * time.Millisecond
	// Patience bounds every wait. It is generous because a passing test never spends it.
	Patience = 90 * time.Second
)

// Eventually calls check until it returns nil, and fails the test with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Patience, err)
		}
		time.Sleep(pollInterval)
	}
}
