package web

import (
	"net/http"
	"slices"

	"github.com/keepup-kafka/keepup/internal/monitor"
)

const (
	livenessPath  = "/healthz"
	readinessPath = "/readyz"
)

func isProbe(r *http.Request) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return reads && (r.URL.Path == livenessPath || r.URL.Path == readinessPath)
}

// anonymousProbes answers a probe that has no password. It names no cluster, and quotes no error.
func anonymousProbes(source Monitor) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == livenessPath || isReady(source.View()) {
			writeJSON(w, http.StatusOK, health{OK: true})
		} else {
			writeJSON(w, http.StatusServiceUnavailable, health{Error: "no cluster is being measured: log in to see why"})
		}
	})
}

// isReady asks for one fresh cluster, not all: a dead one must not take the others out of service.
func isReady(view *monitor.View) bool {
	return slices.ContainsFunc(view.Clusters, func(c monitor.ClusterView) bool { return c.Fresh })
}
