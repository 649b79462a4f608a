package web

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
)

// compatWriters give our measurements under other exporters' names and labels.
var compatWriters = map[string]func(*exposition, *monitor.View){
	KafkaExporter:    writeKafkaExporter,
	KafkaLagExporter: writeKafkaLagExporter,
}

func writeKafkaExporter(e *exposition, view *monitor.View) {
	// kafka_exporter watches one cluster and has no label for it. Several would collide without one.
	sample := func(v value, cluster string, labels ...string) {
		if len(view.Clusters) > 1 {
			labels = append(append(make([]string, 0, 8), "cluster", cluster), labels...)
		}
		e.sample(v, labels...)
	}
	for _, family := range []struct {
		name, help string
		read       func(*lag.Partition) value
	}{
		{"kafka_consumergroup_current_offset", "The group's commit", commitOf},
		{"kafka_consumergroup_lag", "Offsets left to read", offsetsLeft},
	} {
		e.gauge(family.name, family.help+": -1 with no commit.")
		for cluster, g := range groupsOf(view) {
			for i := range g.Group.Partitions {
				p := &g.Group.Partitions[i]
				sample(orUncommitted(p, family.read, -1), cluster, "consumergroup", g.Group.Name, "topic", p.Topic, "partition", numberOf(p))
			}
		}
		// promtool refuses a gauge whose name ends in _sum. Prometheus stores the two types alike.
		e.declare("untyped", family.name+"_sum", family.help+", summed over the topic.")
		for cluster, g := range groupsOf(view) {
			for partitions := range byTopic(g.Group) {
				sample(sumCommitted(partitions, family.read), cluster, "consumergroup", g.Group.Name, "topic", partitions[0].Topic)
			}
		}
	}
	e.gauge("kafka_consumergroup_members", "The group's members.")
	for cluster, g := range groupsOf(view) {
		sample(ifKnown(g.Group.Members), cluster, "consumergroup", g.Group.Name)
	}

	logs := writeBounds(e, view, "kafka_topic_partition_oldest_offset", "kafka_topic_partition_current_offset",
		func(v value, cluster string, p *lag.Partition) {
			sample(v, cluster, "topic", p.Topic, "partition", numberOf(p))
		})
	e.gauge("kafka_topic_partitions", "The topic's partitions, up to the highest that a watched group reads.")
	for i, c := range view.Clusters {
		counts := map[string]int{}
		for _, p := range logs[i] {
			counts[p.Topic] = max(counts[p.Topic], int(p.Partition)+1)
		}
		for _, topic := range slices.Sorted(maps.Keys(counts)) {
			sample(known(counts[topic]), c.Name, "topic", topic)
		}
	}
}

func writeKafkaLagExporter(e *exposition, view *monitor.View) {
	eachPartition := func(name, help string, read func(*lag.Partition) value) {
		e.gauge(name, help+": NaN with no commit.")
		for cluster, g := range groupsOf(view) {
			for i := range g.Group.Partitions {
				p, host, member, client := &g.Group.Partitions[i], "unknown", "unknown", "unknown"
				if p.Owner != nil {
					host, member, client = "/"+p.Owner.Host, p.Owner.MemberID, p.Owner.ClientID // Kafka's own form of the host
				}
				if !p.Abandoned {
					e.sample(orUncommitted(p, read, math.NaN()), "cluster_name", cluster, "group", g.Group.Name, "topic", p.Topic,
						"partition", numberOf(p), "member_host", host, "consumer_id", member, "client_id", client)
				}
			}
		}
	}
	eachPartition("kafka_consumergroup_group_offset", "The group's commit", commitOf)
	eachPartition("kafka_consumergroup_group_lag", "Offsets left to read", offsetsLeft)
	eachPartition("kafka_consumergroup_group_lag_seconds", "How long the oldest uncommitted record has waited",
		func(p *lag.Partition) value { return ifKnown(p.LagSeconds) })

	eachGroup := func(name, help string, read func(*lag.Group) value) {
		e.gauge(name, help)
		for cluster, g := range groupsOf(view) {
			e.sample(read(g.Group), "cluster_name", cluster, "group", g.Group.Name)
		}
	}
	eachGroup("kafka_consumergroup_group_sum_lag", "Offsets left to read, summed over the partitions with a commit.",
		func(g *lag.Group) value {
			return total(g, func(p *lag.Partition) value { return orUncommitted(p, offsetsLeft, 0) })
		})
	// Alerts hang on these two, so a partition that is unknown must not hide another that is late.
	eachGroup("kafka_consumergroup_group_max_lag", "Offsets left to read in the worst partition that is known.", mostOffsetsLeft)
	eachGroup("kafka_consumergroup_group_max_lag_seconds", "The lag of the worst partition that is known.",
		func(g *lag.Group) value { return ifKnown(g.LagSeconds) })
	e.gauge("kafka_consumergroup_group_topic_sum_lag", "Offsets left to read, summed over the topic.")
	for cluster, g := range groupsOf(view) {
		for partitions := range byTopic(g.Group) {
			if first := partitions[0]; !first.Abandoned {
				e.sample(sumCommitted(partitions, offsetsLeft), "cluster_name", cluster, "group", g.Group.Name, "topic", first.Topic)
			}
		}
	}
	writeBounds(e, view, "kafka_partition_earliest_offset", "kafka_partition_latest_offset", func(v value, cluster string, p *lag.Partition) {
		e.sample(v, "cluster_name", cluster, "topic", p.Topic, "partition", numberOf(p))
	})
}

// writeBounds writes where each log starts and ends, and returns each cluster's logs.
func writeBounds(e *exposition, view *monitor.View, start, end string, sample func(value, string, *lag.Partition)) (logs [][]*lag.Partition) {
	e.gauge(start, "The offset of the oldest record kept.")
	for i, c := range view.Clusters {
		logs = append(logs, logsOf(c))
		for _, p := range logs[i] {
			sample(ifKnown(p.Start), c.Name, p)
		}
	}
	e.gauge(end, "The offset that the next record will get.")
	for i, c := range view.Clusters {
		for _, p := range logs[i] {
			sample(ifKnown(p.End), c.Name, p)
		}
	}
	return logs
}

func commitOf(p *lag.Partition) value { return ifKnown(p.Committed) }

func mostOffsetsLeft(g *lag.Group) (most value) {
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if left := offsetsLeft(p); left.known && !p.Abandoned && !uncommitted(p) {
			most = known(max(most.number, left.number))
		}
	}
	return most
}

// uncommitted tells a commit that is known not to exist from one that could not be read.
func uncommitted(p *lag.Partition) bool { return p.Committed == nil && p.End != nil }

func orUncommitted(p *lag.Partition, read func(*lag.Partition) value, placeholder float64) value {
	if uncommitted(p) {
		return known(placeholder)
	}
	return read(p)
}

// sumCommitted adds up the partitions that have a commit. It is unknown if one of them is, or if there are none.
func sumCommitted(partitions []lag.Partition, read func(*lag.Partition) value) (sum value) {
	for i := range partitions {
		if p := &partitions[i]; !uncommitted(p) {
			part := read(p)
			if !part.known {
				return value{}
			}
			sum = known(sum.number + part.number)
		}
	}
	return sum
}

// byTopic relies on a group's partitions being in order.
func byTopic(g *lag.Group) iter.Seq[[]lag.Partition] {
	return func(yield func([]lag.Partition) bool) {
		for rest := g.Partitions; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Topic == rest[0].Topic {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
