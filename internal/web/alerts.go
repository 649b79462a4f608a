package web

import (
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

func (h *handler) alerts(r *request) (any, error) {
	view := h.monitor.View()
	if _, err := chooseClusters(view, r); err != nil {
		return nil, err
	}
	cluster, group, alerts := r.query.Get("cluster"), r.query.Get("group"), []alert.Alert{}
	for _, a := range view.Alerts {
		concernsAll := a.Group == "" && len(a.Groups) == 0
		if (cluster == "" || a.Cluster == cluster) && (group == "" || concernsAll || a.Group == group || slices.Contains(a.Groups, group)) {
			alerts = append(alerts, a)
		}
	}
	return map[string]any{"alerts": alerts}, nil
}

type muteBody struct {
	alert.Mute
	// Warning says why the mute silences nothing just now.
	Warning string `json:"warning,omitempty"`
}

func (h *handler) mutes(r *request) (any, error) {
	view := h.monitor.View()
	if _, err := chooseClusters(view, r); err != nil {
		return nil, err
	}
	mutes := []muteBody{}
	for _, m := range view.Mutes {
		if covers(m.Cluster, r.query.Get("cluster")) && covers(m.Group, r.query.Get("group")) {
			mutes = append(mutes, muteBody{m, view.MuteWarning(m)})
		}
	}
	return map[string]any{"mutes": mutes}, nil
}

// covers reports whether a mute's pattern matches a name. Either is empty for all.
func covers(pattern, name string) bool {
	return name == "" || pattern == "" || lag.Select(pattern).Matches(name)
}

func (h *handler) addMute(r *request) (any, error) {
	var mute alert.Mute
	var until, lasts string
	err := r.decode(map[string]*string{"cluster": &mute.Cluster, "group": &mute.Group, "reason": &mute.Reason, "until": &until, "for": &lasts})
	if err != nil {
		return nil, err
	}
	if mute.Cluster == "" && mute.Group == "" {
		return nil, badRequest(`say what to mute: give a group, a cluster, or "cluster": "*" for everything`)
	}
	if mute.Until, err = expiry(until, lasts); err != nil {
		return nil, err
	}
	mute, err = h.monitor.AddMute(r.Context(), mute)
	if err != nil {
		return nil, err
	}
	return muteBody{mute, h.monitor.View().MuteWarning(mute)}, nil
}

func expiry(until, lasts string) (time.Time, error) {
	if (until == "") == (lasts == "") {
		return time.Time{}, badRequest(`a mute must expire: give either "for": "2h" or "until": "2027-01-05T10:00:00Z"`)
	}
	if until != "" {
		return parseTime("until", until)
	}
	duration, err := show.ParseDuration(lasts)
	if err != nil || duration <= 0 {
		return time.Time{}, badRequest("for is %q: give a duration such as 90m or 2d", lasts)
	}
	return time.Now().Add(duration).UTC(), nil
}

func (h *handler) removeMute(r *request) (any, error) {
	return nil, h.monitor.RemoveMute(r.Context(), r.PathValue("id"))
}
