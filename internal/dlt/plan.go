package dlt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

// DefaultMaxReplays ends the round trips of a record that keeps failing.
const DefaultMaxReplays = 3

// NoPartitioner says that a topic's keys do not decide their partitions.
const NoPartitioner placement.Partitioner = "none"

// maxNames bounds the topics, and the groups of each, that one replay's headers may name.
const maxNames = 1000

// ReplayOptions say what to replay, where, and at what risk.
type ReplayOptions struct {
	Filter Filter
	// To replaces each record's original topic.
	To string
	// ForGroup replaces the group that each record failed in.
	ForGroup   string
	MaxReplays int
	// Partitioner is what the destination's producers use. If it is empty, their records are asked.
	Partitioner placement.Partitioner

	AllowCompacted, AlsoOtherGroups, Repartition, AllowUnseenGroup, AllowNewerOrigin bool

	// Rate is in records a second. Zero is as fast as Kafka takes them.
	Rate        float64
	AtLeastOnce bool
	// TransactionalID is by default the ledger's name.
	TransactionalID string
	// By goes into the ledger.
	By string
}

// Plan is what a replay would do. The JSON names are a public contract.
type Plan struct {
	Topic        string         `json:"topic"`
	Records      int64          `json:"records"`
	Destinations []*Destination `json:"destinations"`
	// AtCap and NoOrigin count the dead letters that were picked and must stay.
	AtCap    int64 `json:"at_cap"`
	NoOrigin int64 `json:"no_origin"`
	// NoRecord counts share groups' dead letters that must stay, as their records cannot be taken from their origin.
	NoRecord        int64   `json:"no_record"`
	NoRecordReasons []Count `json:"no_record_reasons,omitempty"`
	// UnreadableRecords counts the offsets that must stay as their batches cannot be read. Unreadable names the first of those.
	UnreadableRecords int64        `json:"unreadable_records"`
	Unreadable        []Unreadable `json:"unreadable,omitempty"`
	// PassedOver counts the lines of a file that the filters pick but for their status.
	PassedOver map[ledger.Status]int64 `json:"passed_over,omitempty"`
	// Refusals must all be lifted before the plan can be executed.
	Refusals []Refusal `json:"refusals"`
	Notes    []string  `json:"notes"`

	topic   *Topic
	source  Source
	options ReplayOptions
	origins *Origins
	absent  Absences
	topics  map[string]*logs.Topic // described so far
	byName  map[string]*Destination
	readers map[string][]collect.Reader
	doubts  []string // about the readers
}

// Refusal is a reason not to replay, with the flag that lifts it.
type Refusal struct {
	Flag    string `json:"flag"`
	Message string `json:"message"`
}

// PlanReplay goes through the source, which is the topic or an export of it, and writes nothing.
func (t *Topic) PlanReplay(ctx context.Context, source Source, options ReplayOptions) (*Plan, error) {
	if err := t.CheckLedger(ctx); err != nil {
		return nil, err
	}
	if status := options.Filter.status(); status != ledger.Outstanding && status != ledger.Discarded {
		return nil, fmt.Errorf("no record is replayed twice, so --status must be %s or %s", ledger.Outstanding, ledger.Discarded)
	}
	options.Filter.allowNewerOrigin = options.AllowNewerOrigin
	p := &Plan{
		Topic: t.Name, Destinations: []*Destination{}, Refusals: []Refusal{}, Notes: []string{},
		topic: t, source: source, options: options, topics: map[string]*logs.Topic{}, byName: map[string]*Destination{},
	}
	p.origins = t.Origins()
	p.origins.AllowNewer = options.AllowNewerOrigin
	var unreadable Unreadables
	if err := source.Each(ctx, options.Filter, func(l *Letter) error { return p.add(ctx, l) }, unreadable.Add); err != nil {
		return nil, err
	}
	p.UnreadableRecords = unreadable.Records
	p.Unreadable = unreadable.First
	p.NoRecordReasons = p.absent.Missing.Top()
	for _, copied := range p.absent.Copied.Top() {
		p.note("For %s the copy of the key and value is sent, without the record's own headers: %s.", show.Count(copied.Records, "dead letter"), copied.Name)
	}
	if file, ok := source.(*File); ok {
		p.PassedOver = file.passedOver
	}
	if log := t.ledgerLog; log != nil && log.Partitions[ledger.Partition].Start > 0 {
		p.note("The oldest entries of %s were deleted, so some of these records may have been replayed or discarded before.", log.Name)
	}
	if p.NoOrigin > 0 && p.Records == 0 {
		p.refuse("--to", "The dead letters do not say which topic they came from.")
	}
	slices.SortFunc(p.Destinations, func(a, b *Destination) int { return cmp.Compare(a.Topic, b.Topic) })
	for _, d := range p.Destinations {
		p.checkSettings(ctx, d)
		p.checkGroups(d)
		p.checkPartitions(ctx, d)
	}
	return p, ctx.Err()
}

// Staying counts the dead letters that were picked, or may have been, and cannot be replayed.
func (p *Plan) Staying() int64 { return p.AtCap + p.NoOrigin + p.NoRecord + p.UnreadableRecords }

// destinationOf is empty for a dead letter that must stay.
func (p *Plan) destinationOf(l *Letter) string {
	if l.About.Replays >= p.options.MaxReplays {
		return ""
	}
	return cmp.Or(p.options.To, l.About.Topic)
}

func (p *Plan) add(ctx context.Context, l *Letter) error {
	absence, err := p.origins.Complete(ctx, l)
	if err != nil {
		return err
	}
	p.absent.Add(absence)
	name := p.destinationOf(l)
	switch {
	case absence != nil && !absence.Copied:
		p.NoRecord++
		return nil
	case l.About.Replays >= p.options.MaxReplays:
		p.AtCap++
		return nil
	case name == "":
		p.NoOrigin++
		return nil
	}
	d := p.byName[name]
	if d == nil {
		if d, err = p.addDestination(ctx, name); err != nil {
			return err
		}
	}
	if l.About.Topic != "" && l.About.Topic != name {
		p.describe(ctx, l.About.Topic) // its id is part of the record's identity
	}
	p.Records++
	if d.add(l, p.groupFor(l, d)); len(p.topics) > maxNames || len(d.meantFor) > maxNames {
		return fmt.Errorf("the dead letters name over %d topics or groups: pick some with --origin-topic or --group", maxNames)
	}
	return nil
}

func (p *Plan) describe(ctx context.Context, name string) *logs.Topic {
	if p.topics[name] == nil {
		topic, err := p.topic.cluster.Topic(ctx, name)
		p.topics[name] = cmp.Or(topic, &logs.Topic{Name: name, Err: err})
	}
	return p.topics[name]
}

func (p *Plan) addDestination(ctx context.Context, name string) (_ *Destination, err error) {
	if name == p.Topic || ledger.IsTopic(name) {
		return nil, fmt.Errorf("cannot replay into %q, which is the dead-letter topic or a ledger: name another with --to", name)
	}
	log := p.describe(ctx, name)
	if log.Err != nil {
		return nil, fmt.Errorf("cannot replay to %w\nName another with --to, or pick other dead letters with --origin-topic", log.Err)
	}
	if cluster := p.topic.cluster; p.readers == nil {
		if p.readers, p.doubts, err = collect.Readers(ctx, cluster.Client, cluster.Timeout); err != nil {
			return nil, err
		}
	}
	d := newDestination(log, p.readers[name])
	p.byName[name], p.Destinations = d, append(p.Destinations, d)
	return d, nil
}

func (p *Plan) refuse(flag, format string, args ...any) {
	p.Refusals = append(p.Refusals, Refusal{flag, fmt.Sprintf(format, args...)})
}

// risk is a refusal until its flag is given, and then a note.
func (p *Plan) risk(accepted bool, flag, format string, args ...any) {
	if accepted {
		p.note(format, args...)
	} else {
		p.refuse(flag, format, args...)
	}
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}
