package web

import (
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

func writeDeadLetters(e *exposition, view *monitor.View) {
	each := func(name, help string, read func(*lag.Outstanding) value) {
		e.gauge(name, help)
		for cluster, g := range groupsOf(view) {
			if g.Group.Detail == nil {
				continue
			}
			for _, d := range g.Group.Detail.DeadLetters {
				e.sample(read(d.Outstanding), "cluster", cluster, "group", g.Group.Name, "topic", d.Topic)
			}
		}
	}
	each("keepup_group_dead_letters_outstanding", "Dead letters that are, or may be, the group's, and were neither replayed nor discarded.",
		func(o *lag.Outstanding) value { return value{float64(o.Count()), o.Complete() || o.Count() > 0} })
	each("keepup_group_dead_letters_complete", "0 while keepup_group_dead_letters_outstanding is missing, or is only a lower bound.",
		func(o *lag.Outstanding) value { return truth(o.Complete()) })
	each("keepup_group_dead_letters_oldest_seconds", "The age of the oldest outstanding dead letter.",
		func(o *lag.Outstanding) value {
			if o == nil {
				return value{}
			}
			return ifKnown(o.OldestSeconds)
		})
}
