package web

import (
	"context"
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	latestEvents = 20
	// eventsPatience is short, since the diagnosis matters more than the events beside it.
	eventsPatience = 2 * time.Second
)

type whyBody struct {
	Cluster string `json:"cluster"`
	diagnose.Report
	Events      []history.Event `json:"events"`
	EventsError string          `json:"events_error,omitempty"`
}

func (h *handler) why(r *request) (any, error) {
	g, err := locate(h.monitor.View(), r)
	if err != nil {
		return nil, err
	}
	body := whyBody{Cluster: g.cluster.Name, Report: *g.Report}
	body.Findings, body.TooShortToTell, body.Partitions = list(body.Findings), list(body.TooShortToTell), list(body.Partitions)

	ctx, cancel := context.WithTimeout(r.Context(), eventsPatience)
	defer cancel()
	events, err := h.notableEvents(ctx, g)
	if body.Events = list(events); err != nil {
		body.EventsError = err.Error()
	}
	return body, nil
}

// notableEvents adds the latest deploy and offset reset, which the joins and departures around them may have pushed out.
func (h *handler) notableEvents(ctx context.Context, g located) ([]history.Event, error) {
	filter := history.Filter{Cluster: g.cluster.Name, Group: g.Group.Name, Limit: latestEvents}
	latest, err := ask(ctx, h, eventsOf(), filter)
	if err != nil {
		return nil, err
	}
	events := latest.Events
	filter.Limit = 1
	for _, kind := range []diagnose.EventKind{diagnose.Deployed, diagnose.OffsetsReset} {
		if !latest.Truncated || slices.ContainsFunc(events, func(e history.Event) bool { return e.Kind == kind }) {
			continue
		}
		earlier, err := ask(ctx, h, eventsOf(kind), filter)
		if err != nil {
			return nil, err
		}
		events = append(events, earlier.Events...)
	}
	slices.SortStableFunc(events, func(a, b history.Event) int { return b.Time.Compare(a.Time) })
	return events, nil
}

type lagBody struct {
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
	lag.Group
	// MemberList is nil when the group could not be described.
	MemberList  []lag.Owner       `json:"member_list"`
	Assignor    string            `json:"assignor,omitempty"`
	DeadLetters []lag.DeadLetters `json:"dead_letters"`
	// KeySamples has the partitions that are behind and have more input than their siblings.
	KeySamples []keySample `json:"key_samples"`
}

type keySample struct {
	diagnose.Partition
	Time         time.Time `json:"time"`
	Records      int       `json:"records"`
	Keyless      int       `json:"keyless"`
	DistinctKeys int       `json:"distinct_keys"`
	// TopKeys are empty texts when keys are redacted.
	TopKeys []lag.KeyCount `json:"top_keys"`
}

func keySamples(g *lag.Group) []keySample {
	samples := []keySample{}
	for _, p := range g.Partitions {
		if p.Detail == nil || p.Detail.Keys == nil {
			continue
		}
		k := p.Detail.Keys
		sample := keySample{diagnose.Partition{Topic: p.Topic, Number: p.Partition}, k.Time, k.Records, k.Keyless, k.Distinct, []lag.KeyCount{}}
		if k.TopRecords > 0 {
			sample.TopKeys = append(append(sample.TopKeys, lag.KeyCount{Key: k.TopKey, Records: k.TopRecords}), k.RunnersUp...)
		}
		samples = append(samples, sample)
	}
	return samples
}

func (h *handler) lag(r *request) (any, error) {
	g, err := locate(h.monitor.View(), r)
	if err != nil {
		return nil, err
	}
	body := lagBody{Cluster: g.cluster.Name, Time: g.Report.Time, Group: *g.Group, KeySamples: keySamples(g.Group)}
	if detail := g.Group.Detail; detail != nil {
		body.MemberList, body.Assignor, body.DeadLetters = list(detail.Members), detail.Assignor, list(detail.DeadLetters)
	}
	// The details are the diagnosis's raw material, and no contract. The view is shared, so they are taken from a copy.
	body.Detail, body.Partitions = nil, append([]lag.Partition{}, body.Partitions...)
	for i := range body.Partitions {
		body.Partitions[i].Detail = nil
	}
	return body, nil
}
