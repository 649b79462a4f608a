package keepup

import (
	"net/http"
	"path"
)

// Probes returns a handler for liveness and readiness probes, which can be mounted under any prefix.
// A path that ends in /livez or /healthz answers for Health().Live, and one that ends in /readyz for
// Health().Ready, with 200 or 503.
//
// Probes carry no password, so the answers leave out Health().Problems, which can quote a handler's errors.
func (c *Consumer) Probes() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "livez", "healthz":
			answerProbe(w, c.Health().Live, "live")
		case "readyz":
			answerProbe(w, c.Health().Ready, "ready")
		default:
			http.Error(w, "ask for /livez or /readyz", http.StatusNotFound)
		}
	})
}

func answerProbe(w http.ResponseWriter, passed bool, state string) {
	if !passed {
		http.Error(w, "not "+state, http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte(state + "\n")) // A prober that has hung up needs no answer.
}
