package web

import (
	"slices"

	"github.com/keepup-kafka/keepup/internal/alert"
)

// coverageBody says whether anyone would hear of it if a group fell behind.
type coverageBody struct {
	Cluster          string           `json:"cluster"`
	Group            string           `json:"group"`
	LimitSeconds     float64          `json:"limit_seconds"`
	LimitConfigured  bool             `json:"limit_configured"`
	Alerts           bool             `json:"alerts"`
	Muted            bool             `json:"muted"`
	Receivers        []receiverStatus `json:"receivers"`
	DeadLetterTopics []string         `json:"dead_letter_topics"`
}

func (h *handler) coverage(r *request) (any, error) {
	view := h.monitor.View()
	g, err := locate(view, r)
	if err != nil {
		return nil, err
	}
	cluster, group := g.cluster.Name, g.Group.Name
	settings := view.Config.For(cluster, group)
	body := coverageBody{
		Cluster: cluster, Group: group, LimitSeconds: settings.Limit.Seconds(), LimitConfigured: settings.LimitGiven,
		Alerts: settings.Named || !g.Report.Inactive, Receivers: []receiverStatus{}, DeadLetterTopics: list(settings.DeadLetterTopics),
		Muted: slices.ContainsFunc(view.Mutes, func(m alert.Mute) bool { return covers(m.Cluster, cluster) && covers(m.Group, group) }),
	}
	hearing := view.Config.Notify.Hearing(cluster, group)
	for _, receiver := range view.Receivers {
		if slices.Contains(hearing, receiver.Name) {
			body.Receivers = append(body.Receivers, statusOfReceiver(receiver))
		}
	}
	return body, nil
}
