//go:build !linux

package testbed

import "os/exec"

// Only Linux can tie a child's life to its parent's; elsewhere test clean-up ends it.
func dieWithParent(*exec.Cmd) {}
