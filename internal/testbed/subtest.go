package testbed

import "testing"

// For returns a subtest's handle on the same brokers. Its failures and its clients are the subtest's own.
func (c *Cluster) For(t testing.TB) *Cluster {
	handle := *c
	handle.t = t
	return &handle
}
