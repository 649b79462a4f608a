package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/history"
)

// largeSeriesCells is a little over the most that the dashboard asks for, in points times partitions.
const largeSeriesCells = 150_000

// lanes has a lane for each kind of request. docs/api.md lists their limits.
// Those that read the history must leave one of its history.MaxReaders connections for the events in /why.
type lanes struct {
	largeSeries, graphs, lists, scrapes, present, mutes, marks, probes, pages *lane
}

func newLanes() *lanes {
	return &lanes{
		largeSeries: newLane(laneLimits{name: "requests for large series", building: 1, waiting: 16, unsentMiB: 16}),
		graphs:      newLane(laneLimits{name: "requests for graphs", building: 2, waiting: 64, unsentMiB: 16}),
		lists:       newLane(laneLimits{name: "requests for lists from the history", building: 2, waiting: 128, unsentMiB: 8}),
		scrapes:     newLane(laneLimits{name: "scrapes", building: 2, waiting: 128, unsentMiB: 16}),
		present:     newLane(laneLimits{name: "requests about groups and alerts", building: 4, waiting: 256, unsentMiB: 16}),
		mutes:       newLane(laneLimits{name: "changes to mutes", building: 16, waiting: 256, unsentMiB: 1}),
		marks:       newLane(laneLimits{name: "deploy marks", building: 4, waiting: 256, unsentMiB: 8}),
		probes:      newLane(laneLimits{name: "probes", building: 2, waiting: 256, unsentMiB: 1}),
		pages:       newLane(laneLimits{name: "requests for pages", building: 4, waiting: 256, unsentMiB: 4}),
	}
}

// of returns a request's lane. A route that is new under /api/v1 is bounded without being named here.
func (l *lanes) of(r *http.Request) *lane {
	path := r.URL.Path
	switch {
	case path == "/metrics":
		return l.scrapes
	case isProbe(r):
		return l.probes
	case path == "/api/v1/history/series" && asksForLargeSeries(r):
		return l.largeSeries
	case path == "/api/v1/history/series", path == "/api/v1/history/sparklines":
		return l.graphs
	case strings.HasPrefix(path, "/api/v1/history/"):
		return l.lists
	case strings.HasPrefix(path, "/api/v1/mutes") && (r.Method == http.MethodPost || r.Method == http.MethodDelete):
		return l.mutes
	case path == "/api/v1/marks":
		return l.marks
	case strings.HasPrefix(path, "/api/v1/"):
		return l.present
	default:
		return l.pages
	}
}

// asksForLargeSeries takes a number that cannot be read for its default. The route refuses it later.
func asksForLargeSeries(r *http.Request) bool {
	query := r.URL.Query()
	points, _ := strconv.Atoi(query.Get("points"))
	partitions, _ := strconv.Atoi(query.Get("partitions"))
	return cmp.Or(points, history.DefaultPoints)*cmp.Or(partitions, history.DefaultPartitions) > largeSeriesCells
}
