package staging

import (
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// The live pass shows that the scenarios, the collector and the diagnosis still fit together. A busy
// machine bends its timing, so it asks only that a cause be found at some sweep, and forgives a few.
const (
	liveGrace   = 20 * time.Second
	livePercent = 85
)

func watchUntilFound(r *run) {
	end := r.recording.Deadline
	if !r.recording.healthy() {
		end = end.Add(liveGrace)
	}
	for time.Now().Before(end) && !everFound(r.soFar()) {
		time.Sleep(sweepInterval)
	}
}

func everFound(r *recording) bool {
	return !r.healthy() && slices.ContainsFunc(everySweep.replay(r), func(m moment) bool {
		missing := func(cause diagnose.Cause) bool {
			return !slices.ContainsFunc(m.report.Findings, func(f diagnose.Finding) bool { return f.Cause == cause })
		}
		return m.Time.After(r.Onset) && !slices.ContainsFunc(r.Causes, missing)
	})
}

func judgeLive(t *testing.T, recordings []*recording) {
	var incidents, found int
	for _, r := range recordings {
		if stalled(r) {
			t.Logf("%s is not judged, as the machine stalled", r.name())
			continue
		}
		o := everySweep.judge(r)
		switch {
		case o.paged:
			t.Errorf("PAGED %s\n  at %s", r.describe(), o.describe(r))
		case everFound(r):
			found++
		case !r.healthy():
			t.Logf("MISS %s\n  at %s", r.describe(), o.describe(r))
		}
		incidents += one(!r.healthy())
	}
	t.Logf("%d of %d incidents found", found, incidents)
	if 100*found < livePercent*incidents {
		t.Errorf("want at least %d%%", livePercent)
	}
}
