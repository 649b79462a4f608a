package dlt

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// So many keys, from the dead letters and from the end of some of the destination's partitions, show its partitioner.
const (
	sampledLetters    = 64
	sampledPartitions = 8
	sampledOffsets    = 32
	maxSampledKey     = 1024
)

// keyEvidence is what a destination's dead letters say of its partitions.
type keyEvidence struct {
	keyed, placeless int64 // records with a key, and of those the ones that did not come from one of its partitions
	earlierCount     int32 // that a header gives, if it is not the present one
	vanished         bool  // a record's partition is no longer there
	strayed          bool  // one that is not placed by key has no partition here to go back to

	// Only our library writes the count down. For other writers, a key that has moved is the sign.
	seen      placement.Sightings
	misplaced [len(placement.Known)]int64
	uncounted bool
}

// isHome reports whether a dead letter knows its partition in this topic.
func (d *Destination) isHome(l *Letter) bool {
	return l.About.Topic == d.Topic && l.About.Partition >= 0
}

func (e *keyEvidence) add(l *Letter, d *Destination) {
	home, about := d.isHome(l), &l.About
	if l.Key != nil {
		if e.keyed++; !home {
			e.placeless++
		}
	}
	if l.Key == nil && (!home || about.Partition >= d.Partitions) {
		e.strayed = true
	}
	if !home {
		return
	}
	e.vanished = e.vanished || about.Partition >= d.Partitions
	if about.Partitions > 0 && about.Partitions != d.Partitions {
		e.earlierCount = about.Partitions
	}
	if len(l.Key) == 0 {
		return
	}
	e.uncounted = e.uncounted || about.Partitions == 0
	if len(e.seen) < sampledLetters && len(l.Key) <= maxSampledKey {
		e.seen[placement.Sighting{Key: string(l.Key), Partition: about.Partition}] = struct{}{}
	}
	for i, partitioner := range placement.Known {
		if partitioner.Partition(l.Key, d.Partitions) != about.Partition {
			e.misplaced[i]++
		}
	}
}

func (p *Plan) checkPartitions(ctx context.Context, d *Destination) {
	e := &d.keys
	if d.Partitioner = p.options.Partitioner; d.Partitioner == "" {
		d.Partitioner = p.detectPartitioner(ctx, d)
	}
	var moved int64
	if i := slices.Index(placement.Known[:], d.Partitioner); i >= 0 {
		moved = e.misplaced[i]
	}
	const flag, harm = "--repartition", "In its old partition, a record would be apart from its key's later ones; the flag places it by key."
	now := show.Count(d.Partitions, "partition")
	d.Repartitioned = true
	switch accepted := p.options.Repartition; {
	case e.earlierCount == 0 && !e.vanished && moved == 0:
		d.Repartitioned = false
		if e.uncounted && d.Partitioner == placement.Unknown && slices.Min(e.misplaced[:]) > 0 && !accepted {
			p.note("It cannot be told whether %s had %s when these records were written: their keys follow no known partitioner, or are too few.", d.Topic, now)
		}
	case accepted:
	case e.earlierCount > 0:
		p.refuse(flag, "%s has %s, and had %d when some of these records failed. %s", d.Topic, now, e.earlierCount, harm)
	case e.vanished:
		p.refuse(flag, "%s has %s, which is fewer than when some of these records failed. The flag places them by key.", d.Topic, now)
	default:
		p.refuse(flag, "%s has %s, and seems to have had fewer: its producers' %s now puts the keys of %s elsewhere. %s",
			d.Topic, now, d.Partitioner, show.Count(moved, "record"), harm)
	}
	if d.ByKey = e.placeless; p.options.Repartition {
		d.ByKey = e.keyed
	}
	if d.Partitioner == NoPartitioner {
		d.ByKey, e.strayed = 0, e.strayed || e.placeless > 0 || e.vanished
	}
	if d.ByKey > 0 && d.Partitions > 1 && d.Partitioner == placement.Unknown {
		p.note("The partitioner of %s cannot be told from its records, so Java's %s is taken. --partitioner names another.", d.Topic, placement.Murmur2)
	}
}

func (p *Plan) detectPartitioner(ctx context.Context, d *Destination) placement.Partitioner {
	if d.keys.keyed == 0 || d.Partitions == 1 {
		return placement.Unknown
	}
	latest := p.latestKeys(ctx, d)
	both := maps.Clone(latest)
	maps.Copy(both, d.keys.seen)
	for _, seen := range []placement.Sightings{latest, both, d.keys.seen} {
		if found := placement.Detect(seen, d.Partitions); found != placement.Unknown {
			return found
		}
	}
	return placement.Unknown
}

// latestKeys returns what can be read, which without the right to Read is nothing.
func (p *Plan) latestKeys(ctx context.Context, d *Destination) placement.Sightings {
	cluster, seen := p.topic.cluster, placement.Sightings{}
	log, err := cluster.Measured(ctx, d.Topic)
	ctx, cancel := context.WithTimeout(ctx, 2*cluster.Timeout)
	defer cancel()
	for number, sampled := d.Partitions-1, 0; err == nil && number >= 0 && sampled < sampledPartitions; number-- {
		if int(number) >= len(log.Partitions) || log.Partitions[number].Start == log.Partitions[number].Stable {
			continue
		}
		bounds := log.Partitions[number]
		err = cluster.Reader(log, number).Each(ctx, max(bounds.Start, bounds.Stable-sampledOffsets), bounds.Stable, func(record *kgo.Record) error {
			// A replayed record shows what was chosen here, and not what the producers do.
			if len(record.Key) > 0 && len(record.Key) <= maxSampledKey && wire.ReplayCount(record.Headers) == 0 {
				seen[placement.Sighting{Key: string(record.Key), Partition: number}] = struct{}{}
			}
			return nil
		})
		sampled++
	}
	return seen
}

func (p *Plan) partitionFor(l *Letter, d *Destination) int32 {
	switch {
	case l.Key != nil && d.Partitioner != NoPartitioner && (!d.isHome(l) || p.options.Repartition):
		return d.Partitioner.Partition(l.Key, d.Partitions)
	case l.About.Partition >= 0:
		return l.About.Partition % d.Partitions
	default:
		return l.Partition % d.Partitions
	}
}
