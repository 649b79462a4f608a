// Package docs holds the part of the manual that is built into the keepup command. Programs that use the library do not need it.
package docs

import _ "embed" // for Runbook

// Runbook is runbook.md.
//
//go:embed runbook.md
var Runbook string
