package web

import (
	"context"
	_ "embed"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/dashboard"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

// Monitor is what the server needs of *monitor.Monitor.
type Monitor interface {
	View() *monitor.View
	History() (*history.Store, error)
	Mark(context.Context, monitor.Mark) ([]monitor.Marked, error)
	AddMute(context.Context, alert.Mute) (alert.Mute, error)
	RemoveMute(ctx context.Context, id string) error
}

//go:embed openapi.yaml
var openAPI string

type handler struct {
	monitor Monitor
	options Options
	process prometheus.Gatherer
}

// route is one operation. A test holds openapi.yaml to the list of them.
type route struct {
	method, path string
	parameters   []string
	serve        http.HandlerFunc
}

func (h *handler) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "/metrics", nil, h.metrics},
		{get, livenessPath, nil, h.healthz},
		{get, readinessPath, nil, h.readyz},
		{get, "/api/v1/openapi.yaml", nil, document("application/yaml", openAPI)},
		api(get, "/status", http.StatusOK, h.status),
		api(get, "/groups", http.StatusOK, h.groups, "cluster", "search", "limit", "offset"),
		api(get, "/why", http.StatusOK, h.why, "group", "cluster"),
		api(get, "/lag", http.StatusOK, h.lag, "group", "cluster"),
		api(get, "/coverage", http.StatusOK, h.coverage, "group", "cluster"),
		api(get, "/history/series", http.StatusOK, h.series, "group", "cluster", "from", "to", "points", "partitions"),
		api(get, "/history/sparklines", http.StatusOK, h.sparklines, "cluster", "from", "to", "points"),
		api(get, "/history/events", http.StatusOK, h.events, "group", "cluster", "from", "to", "limit", "kind"),
		api(get, "/history/findings", http.StatusOK, listed(h, (*history.Store).Findings), "group", "cluster", "from", "to", "limit"),
		api(get, "/history/alerts", http.StatusOK, listed(h, (*history.Store).Alerts), "group", "cluster", "from", "to", "limit"),
		api(get, "/alerts", http.StatusOK, h.alerts, "group", "cluster"),
		api(get, "/mutes", http.StatusOK, h.mutes, "group", "cluster"),
		api(post, "/mutes", http.StatusCreated, h.addMute),
		api(http.MethodDelete, "/mutes/{id}", http.StatusNoContent, h.removeMute),
		api(post, "/marks", http.StatusCreated, h.addMark),
	}
}

func newHandler(source Monitor, options Options) http.Handler {
	h := &handler{source, options, newProcessRegistry()}
	mux, methods := http.NewServeMux(), map[string][]string{}
	routes := h.routes()
	for path, serve := range dashboard.Routes() {
		routes = append(routes, route{http.MethodGet, path, nil, serve})
	}
	for _, r := range routes {
		pattern := r.path
		if pattern == "/" {
			pattern = "/{$}"
		}
		mux.Handle(r.method+" "+pattern, r.serve)
		methods[pattern] = append(methods[pattern], r.method)
	}
	for pattern, allowed := range methods {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			writeError(w, refuse(http.StatusMethodNotAllowed, "%q does not take %s: use %s", r.URL.Path, r.Method, strings.Join(allowed, " or ")))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, refuse(http.StatusNotFound, "there is no route %q: /api/v1/openapi.yaml lists them", r.URL.Path))
	})
	return gzhttp.GzipHandler(mux)
}

func document(contentType, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		_, _ = io.WriteString(w, text) // it fails only when the client has gone
	}
}

// api makes a route that takes only these parameters, and answers in JSON.
func api(method, path string, success int, answer func(*request) (any, error), parameters ...string) route {
	return route{method, "/api/v1" + path, parameters, func(w http.ResponseWriter, raw *http.Request) {
		var body any
		r, err := newRequest(raw, parameters)
		if err == nil {
			body, err = answer(r)
		}
		switch {
		case err != nil:
			writeError(w, err)
		case success == http.StatusNoContent:
			w.WriteHeader(success)
		default:
			writeJSON(w, success, body)
		}
	}}
}
