package outbox

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (c *RelayConfig) partitionerFor(topic string) kgo.TopicPartitioner {
	if chosen := c.TopicPartitioners[topic]; chosen != nil {
		return chosen.ForTopic(topic)
	}
	return c.Partitioner.ForTopic(topic)
}

// placer picks partitions for one wave's records of one topic.
type placer struct {
	partitioner kgo.TopicPartitioner
	all         []int32
	// usable are the partitions for a record that may go anywhere. They are all of them when none works.
	usable []int32
}

func (p *producer) newPlacer(name string) *placer {
	known := p.topics[name]
	pl := &placer{partitioner: known.partitioner}
	for index, leader := range known.leaders {
		pl.all = append(pl.all, int32(index))
		if leader != noLeader && p.closures.current(partitionName{name, int32(index)}) == nil {
			pl.usable = append(pl.usable, int32(index))
		}
	}
	if len(pl.usable) == 0 {
		pl.usable = pl.all
	}
	if sticky, ok := pl.partitioner.(kgo.TopicPartitionerOnNewBatch); ok {
		sticky.OnNewBatch()
	}
	return pl
}

func (pl *placer) place(record *kgo.Record) (int32, error) {
	choices := pl.usable
	if pl.partitioner.RequiresConsistency(record) {
		choices = pl.all
	}
	var pick int
	if byBackup, ok := pl.partitioner.(kgo.TopicBackupPartitioner); ok {
		pick = byBackup.PartitionByBackup(record, len(choices), new(noBackup(len(choices))))
	} else {
		pick = pl.partitioner.Partition(record, len(choices))
	}
	if pick < 0 || pick >= len(choices) {
		return 0, fmt.Errorf("the partitioner chose %d of %d partitions", pick, len(choices))
	}
	return choices[pick], nil
}

// noBackup counts down the partitions and says that none has records waiting, which is so between waves.
type noBackup int

func (n *noBackup) Rem() int { return int(*n) }

func (n *noBackup) Next() (index int, waiting int64) {
	*n--
	return int(*n), 0
}
