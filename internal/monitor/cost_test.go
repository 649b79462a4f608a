package monitor

import (
	"math"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
)

func TestALateMarkGetsItsCostFromTheHistory(t *testing.T) {
	for name, test := range map[string]struct{ lasts, thenWait time.Duration }{
		"just before a restart": {2 * time.Minute, time.Minute},
		"long ago":              {2 * time.Minute, 2 * time.Hour},
		"slow to recover":       {90 * time.Minute, 20 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, "clusters: [{name: eu, brokers: unused}]\ninterval: 30s", func(w *world) {
				w.restart()
				pass(5*time.Minute + time.Second)
				deployed := time.Now()
				w.after(test.lasts, late(100, "shipping"))
				w.after(test.thenWait, late(0, "shipping"))
				w.restart()
				must(w.Mark(w.t.Context(), Mark{Text: "v2", Time: deployed}))
				must(w.Mark(w.t.Context(), Mark{Text: "v1", Time: deployed.Add(-time.Hour)}))
				pass(time.Minute)

				events := must(must(w.History()).Events(w.t.Context(), history.Filter{}, diagnose.Deployed)).Events
				const slack = 60 // the next sweep, and its place in a step
				if cost := events[0].Cost; *cost.PeakLagSeconds != 100 || math.Abs(*cost.RecoverSeconds-test.lasts.Seconds()) > slack {
					w.t.Errorf("a peak of %vs, recovered in %vs", *cost.PeakLagSeconds, *cost.RecoverSeconds)
				}
				if *events[1].Cost != (diagnose.Cost{}) {
					w.t.Errorf("a deploy that nobody watched cost %+v", events[1].Cost)
				}
			})
		})
	}
}
