package monitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

func TestAMuteCountsAtOnceAndNotFromTheNextSweep(t *testing.T) {
	const settings = twoClusters + "interval: 1m\n"
	simulate(t, settings, func(w *world) {
		w.restart()
		w.after(5*time.Minute, late(3600, "shipping"))
		wantMuted := func(want bool) {
			w.t.Helper()
			if got := w.wantFiring("eu/shipping")[0]; got.Muted != want {
				w.t.Fatalf("got %+v", got)
			}
		}
		mute := must(w.AddMute(w.t.Context(), alert.Mute{Group: "shipping", Reason: "planned", Until: time.Now().Add(time.Hour)}))
		wantMuted(true)

		sweeps := w.View().Clusters[0].Sweeps
		check(w.t, w.RemoveMute(w.t.Context(), mute.ID))
		wantMuted(false)
		synctest.Wait()
		if got := w.View().Clusters[0].Sweeps; got != sweeps+1 {
			w.t.Errorf("%d sweeps follow the end of the mute, want 1", got-sweeps)
		}

		w.after(0, hung)
		w.text = settings + "mutes: [{group: shipping}]"
		w.restart()
		wantMuted(true)
		w.reload(settings)
		wantMuted(false)
	})
}
