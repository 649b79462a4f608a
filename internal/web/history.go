package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
)

const (
	defaultRange    = time.Hour
	historyPatience = 30 * time.Second
)

var eventKinds = []diagnose.EventKind{
	diagnose.Rebalanced, diagnose.MemberJoined, diagnose.MemberLeft, diagnose.OffsetsReset, diagnose.PartitionsAdded, diagnose.Deployed,
}

// reader is one of the store's queries.
type reader[Query, Answer any] func(*history.Store, context.Context, Query) (*Answer, error)

func ask[Query, Answer any](ctx context.Context, h *handler, read reader[Query, Answer], query Query) (*Answer, error) {
	store, err := h.monitor.History()
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	answer, err := read(store, ctx, query)
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, history.ErrQuery):
		return nil, badRequest("%v", err)
	default:
		return nil, refuse(http.StatusServiceUnavailable, "the history could not be read (%v): see /api/v1/status, or ask for a shorter range", err)
	}
}

// graphRange defaults to the hour before to, which defaults to now.
func (r *request) graphRange() (from, to time.Time, err error) {
	now := time.Now()
	to, toErr := r.instant("to", now, now)
	from, err = r.instant("from", now, to.Add(-defaultRange))
	return from, to, cmp.Or(err, toErr)
}

func (h *handler) series(r *request) (any, error) {
	from, to, rangeErr := r.graphRange()
	points, pointsErr := r.integer("points", history.DefaultPoints, 1, history.MaxPoints)
	partitions, partitionsErr := r.integer("partitions", history.DefaultPartitions, 1, history.MaxPartitions)
	if err := cmp.Or(rangeErr, pointsErr, partitionsErr); err != nil {
		return nil, err
	}
	query := history.SeriesQuery{From: from, To: to, Points: points, Partitions: partitions}
	view := h.monitor.View()
	g, absence := locate(view, r)
	if absence == nil {
		query.Cluster, query.Group = g.cluster.Name, g.Group.Name
		return ask(r.Context(), h, (*history.Store).Series, query)
	}
	// A group that Kafka no longer shows may still have a past.
	if clusters, _ := chooseClusters(view, r); len(clusters) == 1 && r.query.Has("group") {
		query.Cluster, query.Group = clusters[0].Name, r.query.Get("group")
		if series, err := ask(r.Context(), h, (*history.Store).Series, query); err != nil || series.Found {
			return series, err
		}
	}
	return nil, absence
}

func (h *handler) sparklines(r *request) (any, error) {
	clusters, clusterErr := chooseClusters(h.monitor.View(), r)
	from, to, rangeErr := r.graphRange()
	points, pointsErr := r.integer("points", history.DefaultSparklinePoints, 1, history.MaxSparklinePoints)
	if err := cmp.Or(clusterErr, rangeErr, pointsErr); err != nil {
		return nil, err
	}
	if len(clusters) != 1 {
		return nil, badRequest("this server watches several clusters: add ?cluster=NAME")
	}
	return ask(r.Context(), h, (*history.Store).Sparklines, history.SparklineQuery{Cluster: clusters[0].Name, From: from, To: to, Points: points})
}

// listed answers with the latest items that pass the request's filter.
func listed[List any](h *handler, read reader[history.Filter, List]) func(*request) (any, error) {
	return func(r *request) (any, error) {
		now := time.Now()
		_, clusterErr := chooseClusters(h.monitor.View(), r)
		from, fromErr := r.instant("from", now, time.Time{})
		to, toErr := r.instant("to", now, time.Time{})
		limit, limitErr := r.integer("limit", history.DefaultLimit, 1, history.MaxLimit)
		if err := cmp.Or(clusterErr, fromErr, toErr, limitErr); err != nil {
			return nil, err
		}
		return ask(r.Context(), h, read, history.Filter{Cluster: r.query.Get("cluster"), Group: r.query.Get("group"), From: from, To: to, Limit: limit})
	}
}

func (h *handler) events(r *request) (any, error) {
	var kinds []diagnose.EventKind
	if r.query.Has("kind") {
		for kind := range strings.SplitSeq(r.query.Get("kind"), ",") {
			if !slices.Contains(eventKinds, diagnose.EventKind(kind)) {
				return nil, badRequest("no event is of kind %q: choose from %s, with commas between", kind, eventKinds)
			}
			kinds = append(kinds, diagnose.EventKind(kind))
		}
	}
	return listed(h, eventsOf(kinds...))(r)
}

func eventsOf(kinds ...diagnose.EventKind) reader[history.Filter, history.EventList] {
	return func(store *history.Store, ctx context.Context, filter history.Filter) (*history.EventList, error) {
		return store.Events(ctx, filter, kinds...)
	}
}
