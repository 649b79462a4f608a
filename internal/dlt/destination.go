package dlt

import (
	"context"
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/placement"
)

// usualMessageBytes is under Kafka's default for max.message.bytes.
const usualMessageBytes = 1_000_000

// Destination is a topic that a replay writes to.
type Destination struct {
	Topic      string `json:"topic"`
	Records    int64  `json:"records"`
	Partitions int32  `json:"partitions"`
	// MeantFor counts the records by group, where "" is every group.
	MeantFor []Count `json:"meant_for"`
	// OtherGroups would process records that are not meant for them. SkippingGroups would pass over those.
	OtherGroups    []string `json:"other_groups"`
	SkippingGroups []string `json:"skipping_groups"`
	// Compacted is nil if it could not be told.
	Compacted *bool `json:"compacted"`
	// Repartitioned says that the count of partitions is known to have changed since some record was written.
	Repartitioned bool `json:"repartitioned"`
	// ByKey counts the records that go where Partitioner puts their key, and not to the partition that they came from.
	ByKey       int64                 `json:"by_key"`
	Partitioner placement.Partitioner `json:"partitioner"`

	log      *logs.Topic
	readers  []collect.Reader
	meantFor Tally
	// redirected counts by group the records that failed in one of its readers, and are meant for another.
	redirected Tally
	keys       keyEvidence

	largest, messageBytes int64
}

func newDestination(log *logs.Topic, readers []collect.Reader) *Destination {
	return &Destination{
		Topic: log.Name, Partitions: int32(len(log.Partitions)), OtherGroups: []string{}, SkippingGroups: []string{},
		log: log, readers: readers, keys: keyEvidence{seen: placement.Sightings{}},
	}
}

func (d *Destination) add(l *Letter, group string) {
	d.Records++
	d.meantFor.add(group)
	if failedIn := l.About.Group; group != failedIn && d.isReadBy(failedIn) {
		d.redirected.add(failedIn)
	}
	d.largest = max(d.largest, sizeOf(l.Record))
	d.keys.add(l, d)
}

// KeepsPartitions reports whether every record that is not placed by key came from one of its partitions.
func (d *Destination) KeepsPartitions() bool { return !d.keys.strayed }

func (p *Plan) checkSettings(ctx context.Context, d *Destination) {
	const flag, harm = "--allow-compacted", "a replayed record overwrites any newer value of its key"
	settings, err := p.topic.cluster.Configs(ctx, d.Topic)
	if d.messageBytes, _ = strconv.ParseInt(settings["max.message.bytes"], 10, 32); d.messageBytes <= 0 {
		d.messageBytes = usualMessageBytes
	}
	if err != nil {
		p.risk(p.options.AllowCompacted, flag, "%s may be compacted, in which case %s. It cannot be told: %v.", d.Topic, harm, err)
	} else if d.Compacted = new(strings.Contains(settings["cleanup.policy"], "compact")); *d.Compacted {
		p.risk(p.options.AllowCompacted, flag, "%s is compacted: %s.", d.Topic, harm)
	}
}
