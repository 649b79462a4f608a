package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/show"
)

// located is a group with its cluster.
type located struct {
	cluster *monitor.ClusterView
	monitor.GroupView
}

// chooseClusters returns the cluster that the request names, or all.
func chooseClusters(view *monitor.View, r *request) ([]monitor.ClusterView, error) {
	wanted := r.query.Get("cluster")
	if wanted == "" {
		return view.Clusters, nil
	}
	var names []string
	for i, c := range view.Clusters {
		if c.Name == wanted {
			return view.Clusters[i : i+1], nil
		}
		names = append(names, c.Name)
	}
	return nil, refuse(http.StatusNotFound, "no cluster is called %q: this server watches %s", wanted, show.List(names))
}

// locate finds the one group that the request names.
func locate(view *monitor.View, r *request) (located, error) {
	if !r.query.Has("group") {
		return located{}, badRequest("the group is missing: add ?group=NAME")
	}
	clusters, err := chooseClusters(view, r)
	if err != nil {
		return located{}, err
	}
	name := r.query.Get("group")
	var found located
	var holders []string
	for i := range clusters {
		if g, ok := findGroup(clusters[i].Groups, name); ok {
			found, holders = located{&clusters[i], g}, append(holders, clusters[i].Name)
		}
	}
	switch len(holders) {
	case 0:
		return located{}, explainAbsence(clusters, name)
	case 1:
		return found, nil
	default:
		return located{}, badRequest("group %q is in several clusters (%s): say which cluster", name, show.List(holders))
	}
}

func findGroup(groups []monitor.GroupView, name string) (monitor.GroupView, bool) {
	i, ok := slices.BinarySearchFunc(groups, name, func(g monitor.GroupView, name string) int { return strings.Compare(g.Group.Name, name) })
	if !ok && strings.Contains(name, "\ufffd") {
		// JSON shows each byte that is not UTF-8 as U+FFFD, and a client can only ask for what it was shown.
		i = slices.IndexFunc(groups, func(g monitor.GroupView) bool { return string([]rune(g.Group.Name)) == name })
		ok = i >= 0
	}
	if !ok {
		return monitor.GroupView{}, false
	}
	return groups[i], true
}

// explainAbsence says that there is no such group only when every place where it could be was seen.
func explainAbsence(clusters []monitor.ClusterView, name string) error {
	advice := "check its name against /api/v1/groups, that the server is set to watch it, and that it may Describe it"
	for _, c := range clusters {
		if !c.Fresh {
			return refuse(http.StatusServiceUnavailable, "group %q may be in cluster %s, which is not being measured: %s", name, c.Name, c.Error)
		}
		for _, e := range c.Errors {
			if e.Group == "" && !e.Unmatched {
				return refuse(http.StatusServiceUnavailable, "group %q may be in cluster %s, which is not seen in full: %s", name, c.Name, e.Message)
			} else if e.Group != "" && e.Group == name {
				advice = e.Message
			}
		}
	}
	return refuse(http.StatusNotFound, "group %q is not known to this server: %s", name, advice)
}
