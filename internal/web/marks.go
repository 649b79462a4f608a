package web

import "github.com/keepup-kafka/keepup/internal/monitor"

func (h *handler) addMark(r *request) (any, error) {
	var mark monitor.Mark
	var at string
	err := r.decode(map[string]*string{"text": &mark.Text, "cluster": &mark.Cluster, "group": &mark.Group, "time": &at})
	if err == nil && at != "" {
		mark.Time, err = parseTime("time", at)
	}
	if err != nil {
		return nil, err
	}
	marked, err := h.monitor.Mark(r.Context(), mark)
	return map[string]any{"events": list(marked)}, err
}
