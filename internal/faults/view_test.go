//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// view is all that the monitor shows. Its parts may come from different sweeps.
type view struct {
	asked   time.Time
	metrics series
	list    struct {
		Clusters []struct {
			Fresh     bool
			LastSweep time.Time `json:"last_sweep"`
			Errors    []lag.Error
		}
		Groups []summary
	}
	open    struct{ Alerts []alert.Alert }
	details map[string]*detail
}

type summary struct {
	Group, Status, Reason string
	Complete              bool
	LagSeconds            *float64 `json:"lag_seconds"`
}

type detail struct {
	Time       time.Time
	Partitions []lag.Partition
}

func (s *server) look(groups ...string) (*view, error) {
	v := &view{asked: time.Now(), details: map[string]*detail{}}
	var err error
	v.metrics, err = s.scrape()
	err = errors.Join(err, s.api("/groups", &v.list), s.api("/alerts", &v.open))
	for _, group := range groups {
		v.details[group] = &detail{}
		err = errors.Join(err, s.api("/lag?group="+group, v.details[group]))
	}
	return v, err
}

func (v *view) group(name string) summary {
	for _, g := range v.list.Groups {
		if g.Group == name {
			return g
		}
	}
	return summary{Group: name, Status: "missing"}
}

func (v *view) cluster(name string) float64 {
	return v.metrics["keepup_cluster_"+name+`{cluster="main"}`]
}

func (v *view) sweptAt() time.Time {
	return time.UnixMilli(int64(v.cluster("last_sweep_timestamp_seconds") * 1000))
}

// ofGroup names a group's series. More labels start with a comma.
func ofGroup(name, group, more string) string {
	return fmt.Sprintf(`keepup_%s{cluster="main",group=%q%s}`, name, group, more)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
