package notify

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func withKeyAndError(a alert.Alert) alert.Alert {
	a.Findings = []diagnose.Finding{{
		Cause: diagnose.HotPartition, Severity: critical, Summary: `orders/4 is hot because of key "jane".`,
		Explanation: `The last error was "no address for jane".`, Advice: "Split that key.",
		Evidence: diagnose.Evidence{"key": "jane", "error": "no address for jane", "key_share": 0.9},
	}}
	return a
}

func TestKeysAndErrorTextGoOnlyToAReceiverThatAsks(t *testing.T) {
	for _, kind := range kinds {
		for externalURL, pointer := range map[string]string{"": "on the page /group?cluster=prod", "https://keepup.example": "at https://keepup.example/group?cluster=prod"} {
			inWorld(t, func(t *testing.T, w *world) {
				w.settings.ExternalURL = externalURL
				plain, asking := w.kind(kind), w.add(Receiver{Name: "asking", Kind: kind, IncludeKeysAndErrors: true})
				a := withKeyAndError(firing("a", critical))
				w.tell(a)
				w.tell(ended(a))
				for _, text := range []string{"orders/4 is hot", "Split that key.", pointer} {
					if !plain.wasTold(text) {
						t.Errorf("%s was not told %q: %s", kind, text, plain.bodies)
					}
				}
				if plain.wasTold("jane") || !asking.wasTold("no address for jane") || asking.wasTold("withheld") {
					t.Errorf("%s got %s and, when it asked, %s", kind, plain.bodies, asking.bodies)
				}
			})
		}
	}
}

// A stored delivery holds the alert as the dashboard shows it.
func TestNeitherSummariesNorStoredDeliveriesLeak(t *testing.T) {
	for _, kind := range kinds {
		inWorld(t, func(t *testing.T, w *world) {
			s, storm := w.kind(kind), changeEach(manyFiring(60), withKeyAndError)
			s.fail(status(http.StatusServiceUnavailable))
			w.tell(storm...)
			w.tell(slices.Concat(storm[:30], changeEach(storm[30:], ended))...)
			w.restart()
			s.fail(takes(time.Second))
			w.sweepFor(2*time.Minute, alert.Confirmed, storm[:30]...)
			w.tell(changeEach(storm[:30], ended)...)
			pass(2 * time.Minute)
			sent := string(bytes.Join(s.accepted(), nil))
			if strings.Contains(sent+w.logged.String(), "jane") || !strings.Contains(sent, "is hot") || !strings.Contains(sent, "group-0059") {
				t.Errorf("%s got %.2000s", kind, sent)
			}
		})
	}
}
