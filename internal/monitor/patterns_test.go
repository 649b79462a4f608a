package monitor

import (
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

func TestAMutesPatternIsTrimmedRefusedOrFlagged(t *testing.T) {
	simulate(t, twoClusters, func(w *world) {
		w.scripts["eu"] = late(0, "shipping", "job[1]", "padded ")
		w.restart()
		add := func(cluster, group string) (alert.Mute, error) {
			return w.AddMute(w.t.Context(), alert.Mute{Cluster: cluster, Group: group, Reason: "planned", Until: time.Now().Add(time.Hour)})
		}
		for given, want := range map[string]string{
			"shipping ": "shipping", "\u200bship*\n": "ship*", " * ": "*", "padded ": "padded ", "job[1]": "job[1]", "job[1] ": "job[1]",
		} {
			if got := must(add(" eu ", given)); got.Cluster != "eu" || got.Group != want || w.View().MuteWarning(got) != "" {
				w.t.Errorf("%q gave %+v", given, got)
			}
		}
		for _, slip := range [][2]string{{"", "^ship.*"}, {"", "shipping,billing"}, {"", "“shipping”"}, {"", " "}, {" ", ""}, {"eu|us", ""}} {
			_, err := add(slip[0], slip[1])
			wantRefusals(w.t, ErrInvalid, err)
		}
		for _, idle := range [][2]string{{"", "shippnig"}, {"us", "shipping"}} {
			if got := must(add(idle[0], idle[1])); !strings.Contains(w.View().MuteWarning(got), "no watched group") {
				w.t.Errorf("got %+v", got)
			}
		}
		if got := w.View().MuteWarning(alert.Mute{Group: "shipping "}); !strings.Contains(got, "a space") {
			w.t.Errorf("a mute that was stored with its space has the warning %q", got)
		}
	})
}
